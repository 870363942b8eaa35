"""Launch files and their buffers."""

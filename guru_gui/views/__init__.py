"""One file a view. Each knows the workspace, and no other view."""

"""Each chart as data, and the renderer for papers."""

"""What the window shows, with no widgets."""

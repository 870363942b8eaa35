"""What a simulation records for the timeline."""

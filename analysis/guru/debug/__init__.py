"""Moving through a simulation by cycle and by instruction."""

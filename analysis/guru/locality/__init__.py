"""Which bytes each thread block reads and writes."""

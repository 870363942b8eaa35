"""The timing model: GPU profiles, dispatch, compute units, caches and DRAM."""

"""Machine code from Python: records that Numba and NumPy share, vectors, and the code cache."""

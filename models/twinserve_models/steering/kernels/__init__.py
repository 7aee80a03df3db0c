"""The CPU's hot loops, which numba compiles for the machine at hand."""

"""What the CPU's hot loops are built from. numba compiles them for the machine at hand."""

"""The CPU's hot loops in steered generation."""

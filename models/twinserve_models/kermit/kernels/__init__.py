"""KERMIT's compiled CPU kernels."""

"""Parity and speed on a GPU, in one process, with no web stack and no need for a network."""

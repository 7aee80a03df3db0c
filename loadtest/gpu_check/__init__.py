"""Parity and speed on a GPU, from a checkout that is not installed and with no network."""

"""Parity and speed on a GPU, from a checkout that needs neither installing nor a network."""

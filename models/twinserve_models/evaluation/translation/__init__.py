"""Measuring a translator, always through the path that serves requests."""

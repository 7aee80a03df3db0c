"""The few rewrites of a sentence or of its translation."""

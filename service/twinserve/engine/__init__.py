"""Continuous batching of any Decoder: admission, scheduling, deadlines and the worker thread."""

"""Corpus readers and the trainers of both model families."""

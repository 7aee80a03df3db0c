"""A text's sentences, their languages, and their quotes and marks."""

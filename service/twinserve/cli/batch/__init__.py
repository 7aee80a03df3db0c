"""What `generate`, `translate` and `score` share: texts in, results beside them out."""

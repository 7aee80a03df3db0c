"""A program's message, in any catalogue: its plurals, its access key and its escapes."""

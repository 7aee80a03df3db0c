"""Apps' catalogues: messages that a program finds by their keys."""

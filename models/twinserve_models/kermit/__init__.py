"""Multilingual KERMIT: an insertion transformer that writes several languages at once."""

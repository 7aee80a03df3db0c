"""What happens to a text, whichever network translates it. Nothing here needs torch."""

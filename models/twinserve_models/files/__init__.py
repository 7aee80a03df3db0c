"""Reading the files that users bring: text and tables."""

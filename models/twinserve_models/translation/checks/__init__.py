"""What marks a translation as doubtful."""

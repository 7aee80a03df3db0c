"""What is known of each language, and the names that people give it."""

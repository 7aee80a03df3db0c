"""Several translators side by side, and the way that each pair of languages takes through them."""

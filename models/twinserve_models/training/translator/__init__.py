"""Training of the KERMIT translator."""

"""The decoder, and the state of the jobs in it."""

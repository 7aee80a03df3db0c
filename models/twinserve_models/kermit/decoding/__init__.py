"""Writing sentences by rounds of insertions."""

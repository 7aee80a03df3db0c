"""Bringing a translation up to date: pairing it with its source and record, and editing it."""

"""Prose with inline parts, such as placeholders and tags, from a format down to a translator."""

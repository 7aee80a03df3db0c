"""The parts of a string that are not prose: placeholders, tags and plurals."""

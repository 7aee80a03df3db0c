"""From a request to the drafts that answer it, and from those to its result."""

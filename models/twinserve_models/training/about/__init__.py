"""Training the head that steers by description. It needs no data: the backbone writes its own."""

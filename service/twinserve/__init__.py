"""The twinserve server and command line."""

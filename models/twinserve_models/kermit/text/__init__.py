"""Text on its way to the network and back. Nothing here needs torch."""

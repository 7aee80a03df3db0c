"""The network, what it reads, its checkpoint and the precisions that it runs in."""

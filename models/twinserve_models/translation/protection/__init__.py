"""What is hidden from a network, and how it is put back."""

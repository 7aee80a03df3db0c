"""The frozen language model: loading it, and running it over a KV cache."""

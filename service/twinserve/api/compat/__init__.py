"""Other products' protocols, as thin mappings onto the same jobs."""

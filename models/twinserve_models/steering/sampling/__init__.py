"""From logits to the next token: penalties, and a sampler for each device."""

"""The discriminator heads, their checkpoints and the attributes that they give."""

"""Training Gemini heads on the cached hidden states of a frozen backbone."""

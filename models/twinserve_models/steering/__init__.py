"""Text generation steered by Gemini discriminator heads, and scoring with the same heads."""

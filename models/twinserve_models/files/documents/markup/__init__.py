"""The syntax that HTML, Markdown and MDX share, and what site generators add to it."""

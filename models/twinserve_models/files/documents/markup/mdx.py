"""MDX: Markdown with JSX, imports and expressions, and with no indented code."""

from twinserve_models.files.documents.markup.markdown import Markdown


class Mdx(Markdown):
    is_always_mdx = True

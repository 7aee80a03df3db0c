"""The language that something is being written in, and the way into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from twinserve_models.files.inline.lines import Line, segments
from twinserve_models.files.inline.parts import Part, joined
from twinserve_models.files.inline.plurals import Form


@dataclass(frozen=True)
class Target:
    language: str
    source: str
    translate_line: Callable[[Line], Sequence[Part]]
    # A reviewed translation of a whole message, if there is one.
    recall: Callable[[str, Form | None], str | None] = lambda message, form: None

    @property
    def tag(self) -> str:
        """As BCP 47 spells it."""
        return self.language.replace("_", "-")

    def translate(self, parts: Sequence[Part]) -> list[Part]:
        """Raises UnusableError if the translation fails a check."""
        return joined(
            part
            for segment in segments(parts)
            for part in (self.translate_line(segment) if isinstance(segment, Line) else [segment])
        )


def unchanged(source: str = "", language: str = "") -> Target:
    """The target that gives every line back as it is."""
    return Target(language, source, lambda line: line.parts)

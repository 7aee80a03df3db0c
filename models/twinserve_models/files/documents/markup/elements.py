"""The elements that are open at a place in a page, and so whether its text is translated."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from twinserve_models.files.documents.markup.tags import Tag


class _Open(NamedTuple):
    name: str
    is_translated: bool
    language: str | None


def _words(text: str) -> list[str]:
    return text.split()


# The end tags that the standard implies: what a start tag ends, and what shields that from it.
_CELL = _words("td th caption table template object")
_IMPLIED = {
    "li": (["li"], ["ul", "ol", "menu", *_CELL]),
    "option": (["option"], ["select", "datalist"]),
    "optgroup": (["optgroup", "option"], ["select"]),
    "tr": (_words("tr td th caption"), ["table"]),
    "body": (["head"], []),
    **dict.fromkeys(("dd", "dt"), (["dd", "dt"], ["dl", *_CELL])),
    **dict.fromkeys(("rt", "rp"), (["rt", "rp"], ["ruby"])),
    **dict.fromkeys(("td", "th"), (["td", "th"], ["table"])),
    **dict.fromkeys(("tbody", "tfoot"), (_words("thead tbody tr td th caption"), ["table"])),
}
_ENDS_A_PARAGRAPH = frozenset(
    _words(
        "address article aside blockquote center dd details dialog div dl dt fieldset figcaption "
        "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search "
        "section summary table ul"
    )
)


class OpenElements:
    def __init__(self) -> None:
        self._open = [_Open("", True, None)]
        self._depths: dict[str, list[int]] = defaultdict(list)

    @property
    def depth(self) -> int:
        return len(self._open)

    @property
    def is_translated(self) -> bool:
        return self._open[-1].is_translated

    @property
    def language(self) -> str | None:
        return self._open[-1].language

    def close_for(self, tag: Tag) -> None:
        """Ends what this tag ends, or implies the end of."""
        if tag.is_end:
            self._close([tag.name], [])
            return
        if tag.name in _IMPLIED:
            self._close(*_IMPLIED[tag.name])
        if tag.name in _ENDS_A_PARAGRAPH:
            self._close(["p"], ["button", *_CELL])

    def open(self, tag: Tag) -> None:
        if not (tag.is_end or tag.is_empty):
            is_translated = not tag.hides_content and (tag.translates or self.is_translated)
            self._depths[tag.name].append(self.depth)
            self._open.append(_Open(tag.name, is_translated, tag.language or self.language))

    def pass_over(self, tags: Iterable[Tag]) -> None:
        for tag in tags:
            self.close_for(tag)
            self.open(tag)

    def _close(self, names: Iterable[str], shields: Iterable[str]) -> None:
        if found := self._innermost(names):
            floor = max(self._innermost(shields), default=0)
            depth = min((each for each in found if each > floor), default=self.depth)
            while self.depth > depth:
                self._depths[self._open.pop().name].pop()

    def _innermost(self, names: Iterable[str]) -> list[int]:
        return [depths[-1] for name in names if (depths := self._depths.get(name))]

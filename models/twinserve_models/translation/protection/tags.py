"""Taking paired inline tags out of a text, so that the network reads whole words and sentences."""

from collections.abc import Sequence

from twinserve_models.files.inline.parts import partners
from twinserve_models.translation.protection.verbatim import Verbatim
from twinserve_models.translation.sentences.pairs import Mark


def take_out_pairs(text: str, spans: Sequence[Verbatim]) -> tuple[str, list[Mark]]:
    """The text without them, and where they were. A pair that encloses nothing stays."""
    parts, marks, position, length = [], [], 0, 0
    for index, partner in sorted(partners([span.code for span in spans]).items()):
        if spans[min(index, partner)].end == spans[max(index, partner)].start:
            continue
        start, end, opens = spans[index].start, spans[index].end, index < partner
        if between := text[position:start]:
            parts.append(between)
            length += len(between)
        marks.append(Mark(length, text[start:end], opens))
        position = end
        # <a>One</a><a>Two</a> are two words.
        if parts and parts[-1][-1].islower() and text[end : end + 1].isupper():
            parts.append(" ")
            length += 1
            marks[-1] = marks[-1]._replace(offset=length) if opens else marks[-1]
    return "".join(parts) + text[position:], marks

"""Where the cues of an SRT or WebVTT file are."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import Document

MAX_CUE_CHARACTERS = 2_000

_TIME = r"((?:\d{1,4}:)?\d\d?:\d\d?[.,]\d{1,3})"
_TIMING = re.compile(rf"(?m)^[ \t]*+{_TIME}[ \t]*+-->[ \t]*+{_TIME}.*\n?")
_BLOCK = re.compile(r"\S.*(?:\n[ \t]*+\S.*)*+")
_NOT_A_CUE = re.compile(r"WEBVTT|NOTE\b|STYLE\b|REGION\b")
_END_OF_PAYLOAD = re.compile(r"(?m)^(?:$|[ \t]++\n(?=NOTE\b))")
_BROKEN_CUE = re.compile(r"(?m)(?<=\n\n)\d++[ \t]*+$|^[ \t]*+\d++:\d\d[\d:.,]*+[ \t]*+-+ ?>")
_FIRST_LINE = re.compile(r"(?m)^[ \t]*+\S")


class Cue(NamedTuple):
    start: int  # with its number and times
    words: int  # where its text starts
    end: int
    shown: str = ""  # the times
    hidden: str = ""


def cues_in(document: Document, is_vtt: bool) -> Iterator[Cue]:
    """WebVTT's header and notes come too, with no times."""
    text, timings = document.text, list(_TIMING.finditer(document.text))
    ends = [0, *(timing.end() for timing in timings)]
    starts = [
        *(_start_of(text, t.start(), end) for t, end in zip(timings, ends, strict=False)),
        len(text),
    ]
    yield from _notes(document, 0, starts[0], is_vtt)
    for timing, start, stop in zip(timings, starts, starts[1:], strict=False):
        # An empty line ends a cue of WebVTT's, but SRT's players read on.
        blank = _END_OF_PAYLOAD.search(text, timing.end(), stop) if is_vtt else None
        rest = blank.start() if blank else stop
        if broken := _BROKEN_CUE.search(text, timing.end(), rest):
            raise _lacks_times(document, broken.start())
        end = start + len(text[start:rest].rstrip())
        first = _FIRST_LINE.search(text, timing.end(), end)
        if first and end - first.start() > MAX_CUE_CHARACTERS:
            problem = f"a cue may have {MAX_CUE_CHARACTERS:,} characters"
            raise document.fault(document.line_at(start), problem)
        yield Cue(start, first.start() if first else end, end, timing[1], timing[2])
        yield from _notes(document, rest, stop, is_vtt)


def reads_as_times(line: str) -> bool:
    return bool(_BROKEN_CUE.search(line))


def seconds(time: str) -> float:
    units = reversed(time.replace(",", ".").split(":"))
    return sum(float(unit) * 60.0**power for power, unit in enumerate(units))


def _start_of(text: str, timing: int, earliest: int) -> int:
    """The line above its times is its name if that is a number, or stands apart from all before."""
    above = max(text.rfind("\n", earliest, timing - 1) + 1, earliest) if timing else 0
    name, before = text[above:timing].strip(), text[earliest:above]
    is_apart = not before[:-1].rpartition("\n")[2].strip() and bool(before or not earliest)
    is_name = name.isdigit() or (name and is_apart and not name.startswith("WEBVTT"))
    return above if is_name else timing


def _notes(document: Document, start: int, end: int, is_vtt: bool) -> Iterator[Cue]:
    for block in _BLOCK.finditer(document.text, start, end):
        if not (is_vtt and _NOT_A_CUE.match(block[0])):
            raise _lacks_times(document, block.start())
        yield Cue(block.start(), block.start(), block.start() + len(block[0].rstrip()))


def _lacks_times(document: Document, offset: int) -> DataError:
    problem = "a cue needs its times, as in 00:00:01,000 --> 00:00:02,500"
    return document.fault(document.line_at(offset), problem)

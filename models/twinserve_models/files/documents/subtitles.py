"""SRT and WebVTT. A sentence is translated whole, and shared out among its cues and lines."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, count

from twinserve_models.files.documents.document import Document, Page
from twinserve_models.files.documents.nodes import Block
from twinserve_models.files.documents.record import digest
from twinserve_models.files.inline.parts import (
    Code,
    Part,
    Role,
    UnusableError,
    has_role,
    joined,
    partners,
    spell,
)
from twinserve_models.files.inline.target import Target

MAX_CUE_CHARACTERS = 2_000

_MAX_PAUSE_SECONDS = 2.0
_MAX_CUES = 8  # of one sentence, so that captions with no full stops stay near their times

_BLOCK = re.compile(r"(?m)(?:^[ \t]*+[^\n]+\n?)+")
_TIME = r"((?:\d{1,4}:)?\d\d?:\d\d?[.,]\d{1,3})"
_TIMING = re.compile(rf"(?:(?!.*-->).*\n)?[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}.*\n?")
_NUMBER = re.compile(r"(?m)^\d+(?=[ \t]*\n.*-->)")
_NOT_A_CUE = re.compile(r"WEBVTT|NOTE\b|STYLE\b|REGION\b")
_TAG = re.compile(r"(<(/?)([a-zA-Z]*)[^<>\n]{0,200}>|\{\\[^{}\n]{0,200}\})")
_OPENING = r"(?:<[a-zA-Z][^<>\n]{0,200}>|\{\\[^{}\n]{0,200}\})*"
_SPEAKER = rf"{_OPENING}(?:(?:[-–—]|>>|&gt;&gt;) ?|<v[ .]|[A-ZÀ-Ž]{{2,}}(?: [A-ZÀ-Ž]+)?: |[\[(♪])"
_ENDS = re.compile(r"""[.!?…:♪\])。！？]["'”“»]?$""")
_LAST_SENTENCE = re.compile(r"(?s)(.*(?:[!?]|[^\W\d_A-Z]{3}\.)) (?=[A-ZÀ-Ž])")


@dataclass
class _Share:
    """What one cue shows of a sentence, or of several that it holds whole."""

    parts: list[Part]
    sentence: list["_Share"] = field(default_factory=list)


@dataclass
class _Turn:
    """One speaker's lines in a cue."""

    before: list[Part]  # tags around all of it
    shares: list[_Share]
    after: list[Part]
    lines: int


class Subtitles(Page):
    is_timed = True

    def finish(self, text: str, language: str, output: Document | None) -> str:
        """Numbers the cues again, if some have come or gone."""
        numbers = _NUMBER.findall(text)
        if output is None or numbers == _NUMBER.findall(output.text):
            return text
        counter = count(1)
        return _NUMBER.sub(lambda _: str(next(counter)), text)

    def _read(self) -> None:
        cues: list[tuple[Block, list[_Turn]]] = []
        self._is_vtt = self.text.lstrip().startswith("WEBVTT")
        running: list[_Share] = []  # the sentence that the last cue left unfinished
        last_end = 0.0
        for block in _BLOCK.finditer(self.text):
            if self._is_vtt and _NOT_A_CUE.match(block[0]) and "-->" not in block[0]:
                self.add("note", (block.start(), block.start() + len(block[0].rstrip())))
                continue
            line = self.line_at(block.start())
            if (timing := _TIMING.match(block[0])) is None:
                raise self.fault(line, "a cue needs its times, as in 00:00:01,000 --> 00:00:02,500")
            text = block[0][timing.end() :].rstrip()
            if "-->" in text:
                raise self.fault(line, "this cue needs a blank line before the next one")
            if len(text) > MAX_CUE_CHARACTERS:
                raise self.fault(line, f"a cue may have {MAX_CUE_CHARACTERS:,} characters")
            if _seconds(timing[1]) - last_end > _MAX_PAUSE_SECONDS:
                running = []
            last_end, turns = _seconds(timing[2]), []
            for source in filter(None, re.split(rf"\n(?={_SPEAKER})", text)):
                is_new = bool(re.match(_SPEAKER, source)) or len(running) >= _MAX_CUES
                turn, running = self._turn(source, [] if is_new else running)
                turns.append(turn)
            start, end = block.start() + timing.end(), block.start() + len(block[0].rstrip())
            if not text:
                self.add("empty cue", (block.start(), end))
                continue
            write = partial(self._write, text, turns)
            cue = self.add("cue", (start, end), write, (block.start(), end))
            cue.frame = [_NUMBER.sub("", cue.lead).strip()]
            cues.append((cue, turns))
        for cue, turns in cues:  # a share of a sentence holds only for that sentence
            shares = [each for turn in turns for own in turn.shares for each in own.sentence]
            if len(shares) > sum(len(turn.shares) for turn in turns):
                cue.context = digest(" ".join(spell(each.parts) for each in shares))

    def _turn(self, source: str, running: list[_Share]) -> tuple[_Turn, list[_Share]]:
        """The turn, and the sentence that it leaves unfinished."""
        text = " ".join(re.sub(r"</(\w+)>\s*\n\s*<\1>", " ", source).split())
        before, parts, after = _unwrapped(joined(self._parts(text)))
        words = "".join(part for part in parts if isinstance(part, str))
        tags = sum(has_role(part, Role.OPEN, Role.CLOSE) for part in parts)
        is_balanced = tags == len(partners(parts))
        runs_on = is_balanced and not _ENDS.search(words)
        shares = [_Share(parts, running if is_balanced else [])]
        if runs_on and parts == [words] and (done := _LAST_SENTENCE.match(words)):
            shares = [_Share([done[1]], running), _Share([words[done.end() :]])]
        for share in shares:
            share.sentence.append(share)
        turn = _Turn(before, shares, after, source.count("\n") + 1)
        return turn, shares[-1].sentence if runs_on else []

    def _parts(self, text: str) -> Iterator[Part]:
        position = 0
        for tag in _TAG.finditer(text):
            yield self._unescape(text[position : tag.start()])
            role = Role.MARK if not tag[3] else Role.CLOSE if tag[2] else Role.OPEN
            yield Code(tag[0], role, (tag[3] or "").lower())
            position = tag.end()
        yield self._unescape(text[position:])

    def _unescape(self, text: str) -> str:
        return html.unescape(text) if self._is_vtt else text

    def _write(self, source: str, turns: Sequence[_Turn], target: Target) -> str:
        lines, has_changed = [], False
        for turn in turns:
            parts: list[Part] = []
            for share in turn.shares:
                translated = _translate(share, target)
                has_changed |= translated != share.parts
                parts += [" "] * bool(parts) + translated
            wrapped = _shared_out(joined(parts), [1] * turn.lines, may_cut_tags=True)
            parts = [part for line in wrapped if line for part in ("\n", *line)][1:]
            escape = partial(html.escape, quote=False) if self._is_vtt else str
            lines.append(spell([*turn.before, *parts, *turn.after], escape))
        if any("-->" in line for line in lines):
            raise UnusableError("the translation would read as a cue's times")
        return "\n".join(lines) if has_changed else source


def _translate(share: _Share, target: Target) -> list[Part]:
    whole = joined([part for each in share.sentence for part in (" ", *each.parts)][1:])
    if (translated := target.translate(whole)) == whole:
        return share.parts
    sizes = [len(spell(each.parts)) for each in share.sentence]
    index = next(n for n, each in enumerate(share.sentence) if each is share)
    # With fewer words than cues, the last words stay on the screen.
    return next(filter(None, _shared_out(translated, sizes)[index::-1]))


def _shared_out(
    parts: list[Part], sizes: Sequence[int], may_cut_tags: bool = False
) -> list[list[Part]]:
    """Cut at spaces into pieces of about these sizes, and by choice after punctuation."""
    words: list[list[Part]] = [[]]
    depth = 0
    for part in parts:
        depth += has_role(part, Role.OPEN) - has_role(part, Role.CLOSE)
        if isinstance(part, str) and (may_cut_tags or not depth):
            first, *others = re.split(r"(?<![-–—«♪]) (?![:;!?»♪])", part)
            words[-1].append(first)
            words += [[other] for other in others]
        else:
            words[-1].append(part)
    words = [word for word in map(joined, words) if word]
    ends = list(accumulate(len(spell(word)) + 1 for word in words))
    cuts = [0]
    for done, size in enumerate(accumulate(sizes[:-1]), 1):
        goal = ends[-1] * size / sum(sizes)
        latest = min(len(words), max(cuts[-1] + 1, len(words) - len(sizes) + done))
        costs = {
            cut: abs(ends[cut - 1] - goal) - 8 * spell(words[cut - 1]).endswith(tuple(",;:.!?"))
            for cut in range(cuts[-1] + 1, latest + 1)
        }
        cuts.append(min(costs, key=costs.__getitem__, default=len(words)))
    return [
        joined([part for word in words[start:end] for part in (" ", *word)][1:])
        for start, end in zip(cuts, [*cuts[1:], len(words)], strict=True)
    ]


def _unwrapped(parts: list[Part]) -> tuple[list[Part], list[Part], list[Part]]:
    """Parts the tags that hold for a whole turn, such as italics and a position, from its words."""
    paired, first, last = partners(parts), 0, len(parts)
    while first < last - 1 and isinstance(parts[first], Code):
        if paired.get(first, last - 1) != last - 1:
            break
        first, last = first + 1, last - (first in paired)
    return parts[:first], parts[first:last], parts[last:]


def _seconds(time: str) -> float:
    units = reversed(time.replace(",", ".").split(":"))
    return sum(float(unit) * 60.0**power for power, unit in enumerate(units))

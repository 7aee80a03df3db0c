"""SRT and WebVTT. A sentence is translated whole, and shared out among its cues and lines."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, count

from twinserve_models.files.documents.budget import require_awaited
from twinserve_models.files.documents.document import Document, Page
from twinserve_models.files.documents.nodes import Block
from twinserve_models.files.documents.subtitles.cues import Cue, cues_in, reads_as_times, seconds
from twinserve_models.files.documents.updates.record import digest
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

_MAX_PAUSE_SECONDS = 2.0
_MAX_CUES = 8  # of one sentence, so that captions with no full stops stay near their times

_NUMBER = re.compile(r"(?m)^\d+(?=[ \t]*\n.*-->)")
_LANGUAGE = re.compile(r"(?m)^(Language: ?)([\w-]+)")  # in the header that YouTube writes
_WORD_TIME = re.compile(r"<\d[\d:.]{8,14}>(?:<c>([^<>]*)</c>)?")
_TAG = re.compile(r"(<(/?)([a-zA-Z]*)[^<>\n]{0,200}>|\{\\[^{}\n]{0,200}\})")
_OPENING = r"(?:<[a-zA-Z][^<>\n]{0,200}>|\{\\[^{}\n]{0,200}\})*"
_SPEAKER = rf"{_OPENING}(?:(?:[-–—]|>>|&gt;&gt;) ?|<v[ .]|[A-ZÀ-Ž]{{2,}}(?: [A-ZÀ-Ž]+)?: |[\[(♪])"
_NEW_SPEAKER, _NEXT_TURN = re.compile(_SPEAKER), re.compile(rf"\n(?={_SPEAKER})")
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

    def declare(self, markup: str, language: str) -> str:
        is_header = markup.startswith("WEBVTT")
        return _LANGUAGE.sub(rf"\g<1>{language.replace('_', '-')}", markup) if is_header else markup

    def _read(self) -> None:
        self._is_vtt = self.text.lstrip().startswith("WEBVTT")
        self._cues: dict[Cue, Block] = {}
        for cue in cues_in(self, self._is_vtt):
            if not cue.shown or cue.words == cue.end:
                self.add("empty cue" if cue.shown else "note", (cue.start, cue.end))
                continue
            write = partial(self._write, self.text[cue.words : cue.end], cue)
            block = self.add("cue", (cue.words, cue.end), write, (cue.start, cue.end))
            block.frame, self._cues[cue] = [_NUMBER.sub("", block.lead).strip()], block
        for cue, turns in () if self.like else self._turns.items():
            shares = [each for turn in turns for own in turn.shares for each in own.sentence]
            if len(shares) > sum(len(turn.shares) for turn in turns):
                # A share of a sentence holds only for that sentence.
                self._cues[cue].context = digest(" ".join(spell(each.parts) for each in shares))

    @cached_property
    def _turns(self) -> dict[Cue, list[_Turn]]:
        """In automatic captions the lines roll: each cue shows the last one's last line again."""
        rolls = self._is_vtt and "><c>" in self.text
        turns: dict[Cue, list[_Turn]] = {}
        running: list[_Share] = []  # the sentence that the last cue left unfinished
        last_end, shown = 0.0, dict[str, _Turn]()
        for cue, block in self._cues.items():
            require_awaited()
            if running and seconds(cue.shown) - last_end > _MAX_PAUSE_SECONDS:
                running = []
            # The times of single words do not hold for other words in another order.
            text = _WORD_TIME.sub(r"\1", block.text) if self._is_vtt else block.text
            turns[cue] = []
            for source in filter(str.strip, text.split("\n") if rolls else _NEXT_TURN.split(text)):
                if (turn := shown.get(source.strip()) if not turns[cue] else None) is None:
                    is_new = bool(_NEW_SPEAKER.match(source)) or len(running) >= _MAX_CUES
                    turn, running = self._turn(source, [] if is_new else running)
                turns[cue].append(turn)
                shown = {source.strip(): turn} if rolls else {}
            last_end = seconds(cue.hidden) if running else 0.0
        return turns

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
        turn = _Turn(before, shares, after, sum(bool(line.strip()) for line in source.split("\n")))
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

    def _write(self, source: str, cue: Cue, target: Target) -> str:
        lines, has_changed = [], False
        for turn in self._turns[cue]:
            parts: list[Part] = []
            for share in turn.shares:
                translated = _translate(share, target)
                has_changed |= translated != share.parts
                parts += [" "] * bool(parts) + translated
            wrapped = _shared_out(joined(parts), [1] * turn.lines, may_cut_tags=True)
            parts = [part for line in wrapped if line for part in ("\n", *line)][1:]
            escape = partial(html.escape, quote=False) if self._is_vtt else str
            lines.append(spell([*turn.before, *parts, *turn.after], escape))
        if any(map(reads_as_times, lines)):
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

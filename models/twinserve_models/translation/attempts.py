"""The way up: from a network's output to a checked sentence with all its strings back in place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from string import ascii_lowercase

from twinserve_models.translation.checks.address import has_other_address, says_you
from twinserve_models.translation.checks.slurs import adds_slur
from twinserve_models.translation.languages.language import language
from twinserve_models.translation.languages.regions import respelt
from twinserve_models.translation.network import Order, Output
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence
from twinserve_models.translation.requests import Check
from twinserve_models.translation.rules.order import MENDS
from twinserve_models.translation.sentences.punctuation import (
    PAIRED,
    ellipses_like,
    enclose,
    end_like,
    pair_like,
    without_doubled_marks,
)
from twinserve_models.translation.sentences.spelling import WORD
from twinserve_models.translation.sentences.splitting import Sentence
from twinserve_models.translation.tools import Tools

FAILED_CHECK = 0.19  # what is left of the confidence of a sentence that fails a check

_MARKS = re.compile(f"((?: ?{PLACEHOLDER.pattern})+ ?)")


@dataclass(eq=False)
class Attempt:
    """One wording of one sentence. Without an `order`, no network wrote it, so it is trusted."""

    tools: Tools
    source: ProtectedSentence
    output: Output
    order: Order | None = None
    rules: list[str] = field(default_factory=list)  # those that have changed it

    @cached_property
    def text(self) -> str:
        """After the rules, and still with marks."""
        text, traits = self.output.text, self.tools.traits
        for name, mend in MENDS.items() if self.order else ():
            if name in traits.rules:
                before, text = text, mend(self.source, text, self.output.language, traits)
                if text != before:
                    self.rules.append(name)
        return text

    @cached_property
    def checks(self) -> list[Check]:
        """Those that it fails."""
        output = self.output
        if not self.order:
            return list(output.checks)
        if self._adds_slur(self.text):
            return ["slur"]
        given = sum(map(len, output.given.values()))
        found = self.tools.inspector(output.language).inspect(self.source, self.text, given)
        source, target = self.source, output.language
        wanted = self.order.addresses.get(target)
        if wanted and has_other_address(wanted, self.text, target, source.text, source.language):
            found.append("formality")
        return list(dict.fromkeys([*output.checks, *found]))

    def _adds_slur(self, text: str) -> bool:
        source = self.source
        return bool(self.order) and adds_slur(
            source.text, source.language, text, self.output.language
        )

    @property
    def is_doubtful(self) -> bool:
        """A repeated word is worth a warning, but people repeat words too."""
        return self.checks not in ([], ["repeated"])

    @property
    def confidence(self) -> float:
        if "slur" in self.checks:
            return 0.0
        return self.output.confidence * (FAILED_CHECK if self.is_doubtful else 1)

    def render(self, sentence: Sentence, locale: str, localises: bool, rounds: int | None) -> str:
        """As a user reads it in `locale`, or as it stood after so many `rounds`."""
        source, output, traits = self.source, self.output, self.tools.traits
        text = self.text if rounds is None or rounds >= len(output.trace) else output.trace[rounds]
        if "slur" in self.checks or (text != self.text and self._adds_slur(text)):
            return sentence.text
        if traits.reads_plain_spelling:
            is_finished = text == self.text
            is_fragment = sentence.continues or (
                sentence.text[0].islower() and source.text[0].isalpha()
            )
            if is_fragment and traits.lexicon and not source.is_shouted:
                text = self._continued(text, traits.lexicon)
            elif is_finished and source.text[0].isupper():
                text = text[:1].upper() + text[1:]
            text = self._punctuated(text, locale) if is_finished else text
            text = text.replace("...", "…") if "…" in sentence.text else text
            text = text.upper() if source.is_shouted else text
        text = without_doubled_marks(respelt(text, locale), output.given)
        return source.restore(text, output.given, locale if localises else None)

    def _continued(self, text: str, lexicon: Lexicon) -> str:
        """With the case that its first word has inside a sentence."""
        first, source, target = WORD.match(text), self.source, self.output.language
        if not first or first[0] in source.names:
            return text
        addresses = says_you(source.text, source.language)
        if addresses and re.fullmatch(language(target).polite_pronouns, first[0]):
            return text
        return lexicon.usual_case(target, first[0]) + text[first.end() :]

    def _punctuated(self, text: str, locale: str) -> str:
        """With the quotes, brackets and final mark of its source."""
        source, (before, after) = self.source.text, self.source.around
        if not any(map(PAIRED.search, self.output.given.values())):
            text = pair_like(source, text, locale, self.tools.likeness)
        last = self.source.hidden.get(source.rstrip(ascii_lowercase)[-1:])
        if not (last and last.ending and PLACEHOLDER.match(text[-2:])):  # the dot of `3.` for 3rd
            text = end_like(source, ellipses_like(source, text), locale)
        return enclose(before, text, after, locale)


def keeps_marks(order: Order, output: Output) -> bool:
    """Whether each comes back exactly once. A user's given words may hold one themselves."""
    return sorted(PLACEHOLDER.findall(output.text + output.carried)) == sorted(order.source.hidden)


class Pieces:
    """The last resort for a sentence that loses marks: the words between them, each run alone."""

    def __init__(self, order: Order, target: str) -> None:
        self.order, self._target = order, target
        self._parts = _MARKS.split(order.source.text)
        self.orders = {
            place: Order(
                ProtectedSentence(part.strip(), order.source.language, {}),
                [target],
                replace(order.request, n=1),
                order.seed,
                addresses=order.addresses,
            )
            for place, part in enumerate(self._parts)
            if WORD.search(part)
        }

    def joined(self, outputs: Sequence[Output]) -> Output:
        """From an output for each of `orders`."""
        parts = list(self._parts)
        for place, output in zip(self.orders, outputs, strict=True):
            text = PLACEHOLDER.sub("", output.text).strip()
            parts[place] = end_like(parts[place], text, self._target) if text else parts[place]
        confidence = fmean([output.confidence for output in outputs] or [1.0])
        return Output(self._target, "".join(parts), confidence, ["pieces"])

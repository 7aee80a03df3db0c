"""One way of writing one sentence in one language, and what is known of it once it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from twinserve_models.kermit.decoding.draft import Draft, Written
from twinserve_models.kermit.jobs.confidence import (
    FAILED_CHECK,
    Features,
    confidence,
    describe,
    describe_wording,
)
from twinserve_models.kermit.jobs.phrases import Phrase
from twinserve_models.kermit.jobs.rendering import spell
from twinserve_models.kermit.jobs.tools import TextTools
from twinserve_models.translation.checks.names import with_capitals_mended, with_names_mended
from twinserve_models.translation.protection.glossary import Term
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.requests import Check
from twinserve_models.translation.rules.ages import with_ages_mended
from twinserve_models.translation.rules.dates import with_dates_mended
from twinserve_models.translation.rules.doubles import without_doubles
from twinserve_models.translation.rules.elision import with_small_words_mended
from twinserve_models.translation.rules.endings import with_endings_mended
from twinserve_models.translation.rules.scales import with_scales_mended
from twinserve_models.translation.rules.units import without_extra_units
from twinserve_models.translation.sentences.spelling import words_of


@dataclass(eq=False)
class Candidate:
    tools: TextTools
    draft: Draft
    segment: int
    language: str
    source: ProtectedSentence
    phrases: list[Phrase]
    terms: Sequence[Term]
    may_repeat: bool  # the source repeats a word, so a given one may fairly come twice

    def features(self) -> Features:
        target = self.draft.targets[self.segment]
        source_tokens = len(self.draft.canvas[0].tokens)
        sureness = describe(
            self.source, source_tokens, target.token_logprobs, target.empty_logprobs
        )
        words = words_of(" ".join([self.text, *(phrase.text for phrase in self.phrases)]))
        wording = describe_wording(self.source, words, len(target.phrase))
        return sureness | wording | {"rating": target.rating}

    def text_after(self, rounds: int) -> str:
        """What the network had written by then, with placeholders for strings and phrases."""
        history = self.draft.history or ()
        return self.text if rounds >= len(history) else self._spell(history[rounds][self.segment])

    def _spell(self, written: Written) -> str:
        return spell(self.tools.model.vocabulary, written, self.phrases, self.may_repeat)

    @cached_property
    def text(self) -> str:
        source, language, lexicon = self.source, self.language, self.tools.model.lexicon
        text = self._spell(self.draft.written(self.segment))
        text = without_extra_units(source, text, language)
        if not self.phrases:  # a user's words may hold what it lacks
            for complete in (with_scales_mended, with_dates_mended):
                text = complete(source, text, language)
        text = with_ages_mended(source, with_endings_mended(source, text, language), language)
        text = without_doubles(source, text, language, lexicon, self.tools.likeness)
        for mend in (with_names_mended, with_capitals_mended):
            text = mend(source, text, language, lexicon)
        return with_small_words_mended(source, text, language)

    @cached_property
    def checks(self) -> list[Check]:
        """Those that it fails."""
        given = sum(len(phrase.text) for phrase in self.phrases)
        return self.tools.inspectors[self.language].inspect(self.source, self.text, given)

    @property
    def is_unusable(self) -> bool:
        """A repeated word is worth a warning, but people repeat words too."""
        return any(check != "repeated" for check in self.checks)

    @cached_property
    def confidence(self) -> float:
        weights = self.tools.model.confidence_weights.get("translation")
        return confidence(self.features(), weights) * (FAILED_CHECK if self.is_unusable else 1)

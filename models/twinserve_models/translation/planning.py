"""The way down: from a text's sentences to the orders that a network gets."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

from twinserve_models.translation.checks.address import has_other_address, wanted_addresses
from twinserve_models.translation.checks.losses import lost_words
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.network import Order, Output
from twinserve_models.translation.protection.glossary import Term, Termbase, find_terms
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.protection.verbatim import blank_out
from twinserve_models.translation.requests import LIMITS, TranslationRequest
from twinserve_models.translation.rules.order import PHRASEBOOK
from twinserve_models.translation.rules.phrasebook import look_up
from twinserve_models.translation.sentences.pairs import share_out
from twinserve_models.translation.sentences.punctuation import peel
from twinserve_models.translation.sentences.spelling import lower
from twinserve_models.translation.sentences.splitting import Document, Sentence
from twinserve_models.translation.tools import Tools
from twinserve_models.translation.validation import check_count, check_partial_is_used


class Plan:
    """`request` has been checked, and its languages resolved to the network's own tags.

    `regions` has the tag that was asked for, such as de-CH, where that names one.
    """

    def __init__(
        self,
        tools: Tools,
        request: TranslationRequest,
        document: Document,
        known: Mapping[str, Document],
        termbases: Sequence[Termbase],
        regions: Mapping[str, str],
        memory: Memory | None,
    ) -> None:
        self.tools, self.request, self.document = tools, request, document
        self._termbases = termbases
        self.regions = regions
        self._protected: dict[tuple[object, ...], ProtectedSentence] = {}
        self._seeds = random.Random(request.seed) if request.decoding == "sample" else None
        self._has_phrasebook = PHRASEBOOK in tools.traits.rules
        self.warnings: list[str] = []
        check_count(len(document.sentences), LIMITS.sentences, "sentences to write", "text")
        document.cut_to_fit(self._fits)
        self.sentences = sentences = document.sentences
        check_count(len(sentences) * request.n, LIMITS.sentences, "sentences to write", "text")
        self._known = self._aligned(known)
        languages = {sentence.language for sentence in sentences} or {request.source}
        # Those that need writing.
        self.targets = [t for t in request.targets or () if t not in known and languages != {t}]
        self._addresses = wanted_addresses(
            request, self.targets, tools.traits.addresses_in, tools.network.name
        )
        check_partial_is_used(request.partial, self.targets if sentences else [])
        self._partial = {
            language: share_out(tools.likeness, words.split(), [s.text for s in sentences])
            for language, words in request.partial.items()
        }
        # By target. A memory's text for several sentences stands at the first of them.
        self.recalled: dict[str, dict[int, str | None]] = {target: {} for target in self.targets}
        self.recalled_whole: dict[str, str] = {}
        for target in self.targets:
            if memory and not self._seeds and target not in request.partial:
                self._recall(memory, target)

    def can_write(self, sentence: Sentence, target: str) -> bool:
        return target in self.tools.network.pairs.get(sentence.language, ())

    def set_phrase(self, number: int, target: str) -> str | None:
        """The network writes samples, given words and a sense or form that the phrasebook lacks."""
        sentence = self.sentences[number]
        if not self._has_phrasebook or self._seeds or target in self._partial or sentence.continues:
            return None
        source = self.protect(sentence)
        phrase_in = partial(look_up, sentence, source)
        if not (phrase := phrase_in(target)) or target in self.terms(sentence):
            return None
        wanted = self._addresses.get(target)
        if wanted and has_other_address(wanted, phrase, target, source.text, source.language):
            return None
        known = ((tag, own[number].text.rstrip(" .,:!?")) for tag, own in self._known.items())
        agrees = all(lower(phrase_in(tag) or "") == lower(text) for tag, text in known)
        return phrase if agrees else None

    def orders(self, number: int, targets: Sequence[str]) -> Iterator[Order]:
        """Targets share an order, except those with a glossary term in the sentence."""
        sentence = self.sentences[number]
        terms = self.terms(sentence)
        groups: dict[str, list[str]] = defaultdict(list)
        for target in targets:
            groups[target if target in terms else ""].append(target)
        for owner, group in groups.items():
            yield self._order(number, self.protect(sentence, terms.get(owner, ())), group)

    def safer_order(self, number: int, failed: Output) -> Order:
        """That target alone, with its figures, its names and the words that were lost hidden."""
        sentence, target = self.sentences[number], failed.language
        words = blank_out(sentence.text, sentence.verbatim)
        lost = lost_words(words, sentence.language, failed.text, target)
        source = self.tools.protector(sentence.language).protect(
            sentence,
            self.terms(sentence).get(target, ()),
            strictly_for=target,
            lost=() if failed.given or self.terms(sentence) else list(lost),
        )
        return self._order(number, source, [target])

    def terms(self, sentence: Sentence) -> Mapping[str, Sequence[Term]]:
        """By target, the glossary's terms in the sentence."""
        if not self._termbases:
            return {}
        searched = blank_out(sentence.text, sentence.verbatim, "\0")
        return find_terms(searched, sentence.language, self._termbases)

    def protect(self, sentence: Sentence, terms: Sequence[Term] = ()) -> ProtectedSentence:
        if (key := (sentence.start, sentence.end, *terms)) not in self._protected:
            protector = self.tools.protector(sentence.language)
            self._protected[key] = protector.protect(
                sentence, terms, self.request.numbers == "keep"
            )
        return self._protected[key]

    def _recall(self, memory: Memory, target: str) -> None:
        """The whole text, or else each line, or else each sentence."""
        find = partial(memory.find, target=self.regions.get(target, target))
        numbers, recalled = range(len(self.sentences)), self.recalled[target]
        if whole := find(self.request.text, self.request.source):
            self.recalled_whole[target] = whole
            recalled |= dict.fromkeys(numbers)
        lines = [list(own) for _, own in groupby(numbers, self.document.line_of)]
        for run in [*(line for line in lines if line[1:]), *([n] for n in numbers)]:
            text, source = (
                self.document.plain_text(run[0], run[-1]),
                self.sentences[run[0]].language,
            )
            if run[0] not in recalled and source != target and (found := find(text, source)):
                recalled |= dict.fromkeys(run) | {run[0]: found}

    def _order(self, number: int, source: ProtectedSentence, targets: Sequence[str]) -> Order:
        terms: Sequence[Term] = ()
        if self.tools.traits.places_terms and len(targets) == 1:
            terms = find_terms(source.text, source.language, self._termbases).get(targets[0], ())
        known = {
            language: peel(source.mask(sentences[number].text, language))[1]
            for language, sentences in self._known.items()
            if language != source.language
        }
        given = {t: own[number] for t, own in self._partial.items() if own[number]}
        seed = self._seeds.getrandbits(63) if self._seeds else 0
        return Order(source, targets, self.request, seed, terms, known, given, self._addresses)

    def _fits(self, sentence: Sentence) -> bool:
        if sentence.language not in self.tools.network.pairs:
            return True
        source = self.protect(sentence)
        with_terms = (self.protect(sentence, terms) for terms in self.terms(sentence).values())
        overflows = any(each.overflows for each in (source, *with_terms))
        return not overflows and self.tools.network.fits(source.text)

    def _aligned(self, known: Mapping[str, Document]) -> dict[str, list[Sentence]]:
        aligned = {}
        for language, document in known.items():
            count, expected = len(document.sentences), len(self.sentences)
            if count == expected:
                aligned[language] = document.sentences
            else:
                self.warnings.append(
                    f"known.{language} was not used as a source: it has {count} sentences, "
                    f"and the text has {expected}"
                )
        return aligned

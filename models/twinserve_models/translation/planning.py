"""The way down: from a text's sentences to the orders that a network gets."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from twinserve_models.translation.network import Order
from twinserve_models.translation.protection.glossary import Term, Termbase, find_terms
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.protection.verbatim import blank_out
from twinserve_models.translation.requests import LIMITS, TranslationRequest
from twinserve_models.translation.rules.phrasebook import look_up, opens_like_a_letter
from twinserve_models.translation.rules.units import with_units
from twinserve_models.translation.sentences.pairs import share_out
from twinserve_models.translation.sentences.punctuation import peel
from twinserve_models.translation.sentences.splitting import Document, Sentence
from twinserve_models.translation.tools import Tools
from twinserve_models.translation.validation import check_count, check_partial_is_used


class Plan:
    """`request` has been checked, and its languages resolved to the network's own tags."""

    def __init__(
        self,
        tools: Tools,
        request: TranslationRequest,
        document: Document,
        known: Mapping[str, Document],
        termbases: Sequence[Termbase],
    ) -> None:
        self.tools, self.request, self.document = tools, request, document
        self._termbases = termbases
        self._protected: dict[tuple[object, ...], ProtectedSentence] = {}
        self._seeds = random.Random(request.seed) if request.decoding == "sample" else None
        self._has_phrasebook = "phrasebook" in tools.traits.rules
        self.warnings: list[str] = []
        check_count(len(document.sentences), LIMITS.sentences, "sentences to write", "text")
        if self._has_phrasebook and not known:  # their sentences would no longer line up
            document.cut_after_openings(self._is_salutation)
        document.cut_to_fit(self._fits)
        self.sentences = sentences = document.sentences
        check_count(len(sentences) * request.n, LIMITS.sentences, "sentences to write", "text")
        self._known = self._aligned(known)
        languages = {sentence.language for sentence in sentences} or {request.source}
        # Those that need writing.
        self.targets = [t for t in request.targets or () if t not in known and languages != {t}]
        check_partial_is_used(request.partial, self.targets if sentences else [])
        self._partial = {
            language: share_out(tools.likeness, words.split(), [s.text for s in sentences])
            for language, words in request.partial.items()
        }

    def can_write(self, sentence: Sentence, target: str) -> bool:
        return target in self.tools.network.pairs.get(sentence.language, ())

    def set_phrase(self, number: int, target: str) -> str | None:
        """The network writes samples, given words, and a sense that the phrasebook lacks."""
        sentence = self.sentences[number]
        if not self._has_phrasebook or self._seeds or target in self._partial or sentence.continues:
            return None
        source = self.protect(sentence)
        if not (phrase := look_up(sentence, source, target)) or target in self.terms(sentence):
            return None
        agrees = all(look_up(sentence, source, t) == s[number].text for t, s in self._known.items())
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

    def safer_order(self, number: int, target: str) -> Order:
        """That target alone, and with its figures and names hidden."""
        sentence = self.sentences[number]
        source = self.protect(sentence, self.terms(sentence).get(target, ()), strictly_for=target)
        return self._order(number, source, [target])

    def terms(self, sentence: Sentence) -> Mapping[str, Sequence[Term]]:
        """By target, the glossary's terms in the sentence."""
        if not self._termbases:
            return {}
        searched = blank_out(sentence.text, sentence.verbatim, "\0")
        return find_terms(searched, sentence.language, self._termbases)

    def protect(
        self, sentence: Sentence, terms: Sequence[Term] = (), strictly_for: str | None = None
    ) -> ProtectedSentence:
        key = sentence.start, sentence.end, strictly_for, *terms
        if key not in self._protected:
            self._protected[key] = self.tools.protector(sentence.language).protect(
                sentence, terms, strictly_for, self.request
            )
        return self._protected[key]

    def _order(self, number: int, source: ProtectedSentence, targets: Sequence[str]) -> Order:
        terms: Sequence[Term] = ()
        if self.tools.traits.places_terms and len(targets) == 1:
            terms = find_terms(source.text, source.language, self._termbases).get(targets[0], ())
        if "units" in self.tools.traits.rules and source.hidden and not terms:
            source = replace(source, text=with_units(source))
        known = {
            language: peel(source.mask(sentences[number].text, language))[1]
            for language, sentences in self._known.items()
            if language != source.language
        }
        partial = {t: own[number] for t, own in self._partial.items() if own[number]}
        seed = self._seeds.getrandbits(63) if self._seeds else 0
        return Order(source, targets, self.request, seed, terms, known, partial)

    def _is_salutation(self, sentence: Sentence) -> bool:
        return opens_like_a_letter(sentence) and all(
            look_up(sentence, self.protect(sentence), target)
            for target in self.request.targets or ()
        )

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

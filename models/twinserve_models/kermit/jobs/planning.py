"""From a request to the drafts that write it: which targets and given words share a canvas."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import torch

from twinserve_models.kermit.decoding.draft import Draft
from twinserve_models.kermit.jobs.candidates import Candidate
from twinserve_models.kermit.jobs.phrases import (
    Phrase,
    doubling_pieces,
    make_phrase,
    orders,
    partial_phrases,
    positional_phrases,
    share_out,
    with_terms,
)
from twinserve_models.kermit.jobs.tools import TextTools
from twinserve_models.kermit.network.canvas import LINKS, Segment, Token
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES
from twinserve_models.translation.protection.glossary import Termbase, find_terms
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.protection.verbatim import blank_out
from twinserve_models.translation.requests import LIMITS, UNDETERMINED, TranslationRequest
from twinserve_models.translation.rules.phrasebook import look_up, opens_like_a_letter
from twinserve_models.translation.rules.units import with_units
from twinserve_models.translation.sentences.punctuation import peel
from twinserve_models.translation.sentences.spelling import WORD
from twinserve_models.translation.sentences.splitting import Document, Sentence
from twinserve_models.translation.validation import check_count, check_given_tokens

_MAX_SEGMENTS = 4  # as in training
_MAX_KNOWN_TOKENS = 160


class _Source(NamedTuple):
    """A sentence as the network reads it."""

    protected: ProtectedSentence
    tokens: list[Token]


class DraftPlan:
    """It cuts the document's sentences to a length that the network has been trained on."""

    def __init__(
        self,
        tools: TextTools,
        request: TranslationRequest,
        document: Document,
        known: Mapping[str, Document],
        termbases: Sequence[Termbase],
    ) -> None:
        self._tools = tools
        self._model = tools.model
        self._request = request
        self._termbases = termbases
        self._sources: dict[tuple[object, ...], _Source] = {}
        self._seeds = random.Random(request.seed) if request.decoding == "sample" else None
        self.warnings: list[str] = []
        self.rare_words: dict[str, None] = {}
        check_count(len(document.sentences), LIMITS.sentences, "sentences to write", "text")
        if not known:  # their sentences would no longer line up
            document.cut_after_openings(self._is_salutation)
        document.cut_to_fit(self._fits)
        self._sentences = document.sentences
        check_count(
            len(self._sentences) * request.n, LIMITS.sentences, "sentences to write", "text"
        )
        self._known = self._aligned(known)
        languages = {sentence.language for sentence in self._sentences} or {request.source}
        targets = [t for t in request.targets or () if t not in known and languages != {t}]
        texts = [sentence.text for sentence in self._sentences]
        self._partial = {
            language: share_out(tools.likeness, words.split(), texts)
            for language, words in request.partial.items()
        }
        # By language and sentence. A sentence with none is not for the network.
        self.candidates: dict[str, list[list[Candidate]]] = {
            target: [[] for _ in texts] for target in targets
        }
        self.set_phrases: dict[tuple[str, int], str] = {}  # by language and the sentence's start
        self.drafts = [draft for number in range(len(texts)) for draft in self._plan(number)]

    def protected(self, sentence: Sentence) -> ProtectedSentence:
        return self._source(sentence).protected

    def plan_again(self, number: int, failed: Candidate) -> list[Draft]:
        """That target alone and with its names hidden, unless that is what was just tried."""
        sentence, language = self._sentences[number], failed.language
        source = self._source(sentence, self._exempt(sentence).get(language, ()), language)
        is_same = source.protected.text == failed.source.text and len(failed.draft.targets) == 1
        return (
            []
            if is_same or source.protected.overflows
            else self._drafts(number, source, [language])
        )

    def _is_salutation(self, sentence: Sentence) -> bool:
        return opens_like_a_letter(sentence) and all(
            look_up(sentence, self.protected(sentence), target)
            for target in self._request.targets or ()
        )

    def _fits(self, sentence: Sentence) -> bool:
        if sentence.language == UNDETERMINED:
            return True
        protected, tokens = self._source(sentence)
        return not protected.overflows and len(tokens) <= self._model.network.shape.sentence_tokens

    def _source(
        self, sentence: Sentence, exempt: Sequence[range] = (), strictly_for: str | None = None
    ) -> _Source:
        key = sentence.start, sentence.end, strictly_for, *exempt
        if key not in self._sources:
            protector = self._tools.protectors[sentence.language]
            # A user's words name countries and days themselves, so a placeholder would double them.
            with_named = not (self._request.partial or self._request.known)
            protected = protector.protect(sentence, exempt, strictly_for, with_named)
            tokens = self._model.vocabulary.encode(with_units(protected))
            self._sources[key] = _Source(protected, tokens)
        return self._sources[key]

    def _aligned(self, known: Mapping[str, Document]) -> dict[str, list[Sentence]]:
        aligned = {}
        for language, document in known.items():
            count, expected = len(document.sentences), len(self._sentences)
            if count == expected:
                aligned[language] = document.sentences
            else:
                self.warnings.append(
                    f"known.{language} was not used as a source: it has {count} sentences, "
                    f"and the text has {expected}"
                )
        return aligned

    def _exempt(self, sentence: Sentence) -> dict[str, tuple[range, ...]]:
        """By target, where the sentence has its glossary's terms, which must stay in sight."""
        if not self._termbases:
            return {}
        searched = blank_out(sentence.text, sentence.verbatim, "\0")
        found = find_terms(searched, sentence.language, self._termbases)
        return {target: tuple(term.offsets for term in terms) for target, terms in found.items()}

    def _plan(self, number: int) -> list[Draft]:
        """Targets share a canvas, except those with a glossary term in the sentence."""
        sentence = self._sentences[number]
        if sentence.language == UNDETERMINED:
            return []
        exempt = self._exempt(sentence)
        groups: dict[str, list[str]] = defaultdict(list)
        for language in self.candidates:
            if language == sentence.language:
                continue
            if language not in exempt and (phrase := self._set_phrase(number, language)):
                self.set_phrases[language, sentence.start] = phrase
            else:
                groups[language if language in exempt else ""].append(language)
        drafts = []
        room = _MAX_SEGMENTS - 1 - min(len(self._known), _MAX_SEGMENTS - 2)
        for owner, languages in groups.items():
            source = self._source(sentence, exempt.get(owner, ()))
            self.rare_words |= dict.fromkeys(source.protected.rare_words)
            if not (owner or WORD.search(source.protected.text)):  # nothing but a name, say
                languages = [
                    t for t in languages if t in self._partial and self._partial[t][number]
                ]
            for start in range(0, len(languages), room):
                drafts += self._drafts(number, source, languages[start : start + room])
        return drafts

    def _set_phrase(self, number: int, language: str) -> str | None:
        """The network writes samples, given words, and a sense that the phrasebook lacks."""
        sentence = self._sentences[number]
        if self._seeds or language in self._partial or sentence.continues:
            return None
        phrase_in = partial(look_up, sentence, self.protected(sentence))
        agrees = all(phrase_in(tag) == own[number].text for tag, own in self._known.items())
        return phrase_in(language) if agrees else None

    def _known_segments(self, number: int, source: ProtectedSentence) -> list[Segment]:
        model, segments = self._model, []
        for language, sentences in self._known.items():
            _, text, _ = peel(source.mask(sentences[number].text, language))
            tokens = model.vocabulary.encode(text)
            if len(tokens) <= _MAX_KNOWN_TOKENS and language != source.language:
                segments.append(Segment(model.languages.index(language), tokens, is_open=False))
        return segments[: _MAX_SEGMENTS - 2]

    def _drafts(self, number: int, source: _Source, languages: Sequence[str]) -> list[Draft]:
        model, request, (protected, tokens) = self._model, self._request, source
        termbases = self._termbases if len(languages) == 1 else ()
        terms = find_terms(protected.text, protected.language, termbases).get(languages[0], [])
        links = {term.offsets: index % LINKS + 1 for index, term in enumerate(terms)}
        phrases_of_terms = {
            term.offsets: make_phrase(model.vocabulary, term.translation, links[term.offsets])
            for term in terms
        }
        if terms:
            # A network that sees the source's term writes its own word for it beside the given one.
            linked = model.vocabulary.encode_linked(protected.text, links)
            tokens = with_terms(linked, (phrase.tokens for phrase in phrases_of_terms.values()))
        choices = [
            orders(self._tools.likeness, protected.text, phrases_of_terms, given)
            for given in (self._given(language, number, protected) for language in languages)
        ]
        if self._seeds:
            choices = [phrase_orders[:1] * request.n for phrase_orders in choices]
        placeholders = [token.piece for token in tokens if token.piece in PLACEHOLDER_PIECES]
        words = [word for word in protected.words if len(word) > 3]
        may_repeat = len(set(words)) < len(words)
        first = Segment(model.languages.index(protected.language), tokens, is_open=False)
        sources = [first, *self._known_segments(number, protected)]
        drafts = []
        for choice in zip_longest(*choices):
            draft = Draft([*sources], decoding=request.decoding, temperature=request.temperature)
            draft.history = [] if request.trace else None
            if model.spare_rounds is not None and request.decoding == "parallel":
                draft.max_rounds = len(tokens).bit_length() + model.spare_rounds
            if self._seeds:
                draft.generator = torch.Generator().manual_seed(self._seeds.getrandbits(63))
            given = len(tokens)
            for language, phrases in zip(languages, choice, strict=True):
                if phrases is None:
                    continue
                self.candidates[language][number].append(
                    Candidate(
                        self._tools,
                        draft,
                        len(draft.canvas),
                        language,
                        protected,
                        phrases,
                        terms,
                        may_repeat,
                    )
                )
                doubling = () if may_repeat else doubling_pieces(model.vocabulary, phrases)
                draft.add_target(
                    model.languages.index(language),
                    max_tokens=2 * len(tokens) + 10,
                    phrases=[phrase.tokens for phrase in phrases],
                    placeholders=placeholders,
                    banned_pieces=doubling,
                )
                given += sum(len(phrase.tokens) for phrase in phrases)
            check_given_tokens(given, "glossary" if terms else "partial")
            drafts.append(draft)
        return drafts

    def _given(self, language: str, number: int, source: ProtectedSentence) -> list[Phrase]:
        words = self._partial[language][number] if language in self._partial else ()
        if words:
            return partial_phrases(self._model.vocabulary, words, source)
        return positional_phrases(self._model.vocabulary, source)

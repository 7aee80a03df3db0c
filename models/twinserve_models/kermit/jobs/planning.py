"""From a request to the drafts that write it: which targets and given words share a canvas."""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import zip_longest

import torch

from twinserve_models.kermit.checks import check_given_tokens
from twinserve_models.kermit.decoding.draft import Draft
from twinserve_models.kermit.jobs.confidence import Features, describe
from twinserve_models.kermit.jobs.phrases import (
    Glossary,
    Phrase,
    doubling_pieces,
    make_phrase,
    orders,
    partial_phrases,
    share_out,
    with_terms,
)
from twinserve_models.kermit.network.canvas import LINKS, Segment
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES
from twinserve_models.kermit.requests import TranslationRequest
from twinserve_models.kermit.text.protection import ProtectedSentence, Protector
from twinserve_models.kermit.text.sentences import Document, Sentence
from twinserve_models.kermit.text.spelling import WORD, lower
from twinserve_models.kermit.text.verbatim import blank_out

_MAX_SEGMENTS = 4  # as in training
_MAX_KNOWN_TOKENS = 160


@dataclass(frozen=True)
class Candidate:
    """One way of writing one sentence in one language."""

    draft: Draft
    segment: int
    source: ProtectedSentence
    phrases: list[Phrase]
    may_repeat: bool  # the source repeats a word, so a given one may fairly come twice

    def features(self) -> Features:
        target = self.draft.targets[self.segment]
        source_tokens = len(self.draft.canvas[0].tokens)
        return describe(self.source, source_tokens, target.token_logprobs, target.empty_logprobs)


class DraftPlan:
    def __init__(
        self,
        model: Kermit,
        request: TranslationRequest,
        document: Document,
        known: Mapping[str, Document],
    ) -> None:
        self._model = model
        self._request = request
        self._document = document
        self.warnings: list[str] = []
        self.rare_words: dict[str, None] = {}
        self._seeds = random.Random(request.seed)
        self._known = self._aligned(known)
        targets = [t for t in request.targets or () if t != request.source and t not in known]
        self._glossaries = {t: Glossary(request.glossary.get(t, {}), request.text) for t in targets}
        texts = [sentence.text for sentence in document.sentences]
        self._partial = {
            t: share_out(model, request.partial.get(t, "").split(), texts) for t in targets
        }
        self.drafts: list[Draft] = []
        # By language and sentence.
        self.candidates: dict[str, list[list[Candidate]]] = {
            t: [[] for _ in texts] for t in targets
        }
        for number, sentence in enumerate(document.sentences):
            self._plan_sentence(number, sentence)

    def _aligned(self, known: Mapping[str, Document]) -> dict[str, list[Sentence]]:
        aligned = {}
        for language, document in known.items():
            count, expected = len(document.sentences), len(self._document.sentences)
            if count == expected:
                aligned[language] = document.sentences
            else:
                self.warnings.append(
                    f"known.{language} was not used as a source: it has {count} sentences, "
                    f"and the text has {expected}"
                )
        return aligned

    def _plan_sentence(self, number: int, sentence: Sentence) -> None:
        """Targets share a canvas, except those with a glossary term in the sentence."""
        searched = blank_out(sentence.text, sentence.verbatim, "\0")
        lexicon, characters = self._model.lexicon, self._model.vocabulary.characters
        protector = Protector(lexicon, characters, self._request.source)
        protect = cache(partial(protector.protect, sentence))
        groups: dict[tuple[tuple[range, ...], str], list[str]] = defaultdict(list)
        for language, glossary in self._glossaries.items():
            exempt = tuple(glossary.find(searched))
            # The plain spelling may hold terms that the text as written did not show.
            groups[exempt, language if glossary.find(protect(exempt).text) else ""].append(language)
        for (exempt, _), languages in groups.items():
            source = protect(exempt)
            self.rare_words |= dict.fromkeys(source.rare_words)
            known = self._known_segments(number, source)
            room = _MAX_SEGMENTS - 1 - len(known)
            for start in range(0, len(languages), room):
                self._plan_drafts(number, source, known, languages[start : start + room])

    def _known_segments(self, number: int, source: ProtectedSentence) -> list[Segment]:
        model = self._model
        segments = [
            Segment(model.languages.index(language), tokens, is_open=False)
            for language, sentences in self._known.items()
            if len(tokens := model.vocabulary.encode(source.mask(sentences[number].text)))
            <= _MAX_KNOWN_TOKENS
        ]
        return segments[: _MAX_SEGMENTS - 2]

    def _plan_drafts(
        self, number: int, source: ProtectedSentence, known: list[Segment], languages: list[str]
    ) -> None:
        model, request = self._model, self._request
        found = self._glossaries[languages[0]].find(source.text)
        links = {offsets: index % LINKS + 1 for index, offsets in enumerate(found)}
        terms = self._terms(languages[0], source, links)  # none where targets share the canvas
        tokens = model.vocabulary.encode_linked(source.text, links)
        # A network that sees the source's term writes its own word for it beside the given one.
        tokens = with_terms(tokens, (term.tokens for term in terms.values()))
        placeholders = [token.piece for token in tokens if token.piece in PLACEHOLDER_PIECES]
        choices = [self._phrase_orders(language, number, source, terms) for language in languages]
        if request.decoding == "sample":
            choices = [phrase_orders[:1] * request.n for phrase_orders in choices]
        words = [word for word in WORD.findall(lower(source.text)) if len(word) > 3]
        source_repeats = len(set(words)) < len(words)
        for choice in zip_longest(*choices):
            first = Segment(model.languages.index(request.source), tokens, is_open=False)
            draft = Draft(
                [first, *known], decoding=request.decoding, temperature=request.temperature
            )
            draft.history = [] if request.trace else None
            if request.decoding == "sample":
                draft.generator = torch.Generator().manual_seed(self._seeds.getrandbits(63))
            for language, phrases in zip(languages, choice, strict=True):
                if phrases is None:
                    continue
                candidate = Candidate(draft, len(draft.canvas), source, phrases, source_repeats)
                self.candidates[language][number].append(candidate)
                draft.add_target(
                    model.languages.index(language),
                    max_tokens=2 * len(tokens) + 10,
                    phrases=[phrase.tokens for phrase in phrases],
                    placeholders=placeholders,
                    banned_pieces=()
                    if source_repeats
                    else doubling_pieces(model.vocabulary, phrases),
                )
            given = len(tokens) + sum(len(draft.canvas[n].tokens) for n in draft.targets)
            check_given_tokens(given, "glossary" if links else "partial")
            self.drafts.append(draft)

    def _terms(
        self, language: str, source: ProtectedSentence, links: Mapping[range, int]
    ) -> dict[range, Phrase]:
        terms = {}
        for offsets, link in links.items():
            term, given = self._glossaries[language].entry(
                source.text[offsets.start : offsets.stop]
            )
            terms[offsets] = make_phrase(self._model.vocabulary, given, link, term)
        return terms

    def _phrase_orders(
        self, language: str, number: int, source: ProtectedSentence, terms: Mapping[range, Phrase]
    ) -> list[list[Phrase]]:
        words = partial_phrases(self._model.vocabulary, self._partial[language][number], source)
        return orders(self._model, source.text, terms, words)

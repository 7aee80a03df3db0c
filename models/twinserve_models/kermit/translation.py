"""The job of translating one text: its drafts, and the assembly of their results."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import torch

from twinserve_models.kermit.canvas import LINKS, Segment
from twinserve_models.kermit.confidence import Features, confidence, describe
from twinserve_models.kermit.draft import Draft
from twinserve_models.kermit.layout import Document, Sentence
from twinserve_models.kermit.model import Kermit
from twinserve_models.kermit.phrases import (
    Glossary,
    Phrase,
    doubling_pieces,
    make_phrase,
    orders,
    share_out,
)
from twinserve_models.kermit.protection import ProtectedSentence, Protector
from twinserve_models.kermit.rendering import render
from twinserve_models.kermit.requests import Translation, TranslationRequest, TranslationResult
from twinserve_models.kermit.spelling import WORD, lower
from twinserve_models.kermit.verbatim import blank_out
from twinserve_models.kermit.vocabulary import PLACEHOLDER_PIECES

_MAX_SEGMENTS = 4  # as in training
_MAX_KNOWN_TOKENS = 160
_MAX_WARNED_WORDS = 20


@dataclass(frozen=True)
class Candidate:
    """One way of writing one sentence in one language."""

    draft: Draft
    segment: int
    source: ProtectedSentence
    phrases: list[Phrase]

    def features(self) -> Features:
        target = self.draft.targets[self.segment]
        source_tokens = len(self.draft.canvas[0].tokens)
        return describe(self.source, source_tokens, target.token_logprobs, target.empty_logprobs)


class TranslationJob:
    """`request` has been checked, and its languages resolved to the model's own tags."""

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
        self._warnings: list[str] = []
        self._rare_words: dict[str, None] = {}
        self._seeds = random.Random(request.seed)
        self._known = self._aligned(known)
        targets = [t for t in request.targets or () if t != request.source and t not in known]
        self._glossaries = {t: Glossary(request.glossary.get(t, {}), request.text) for t in targets}
        texts = [sentence.text for sentence in document.sentences]
        self._partial = {
            t: share_out(model, request.partial.get(t, "").split(), texts) for t in targets
        }
        self.tasks: list[Draft] = []
        # By language and sentence.
        self.candidates: dict[str, list[list[Candidate]]] = {
            t: [[] for _ in texts] for t in targets
        }
        for number, sentence in enumerate(document.sentences):
            self._plan_sentence(number, sentence)
        self.cost = 1 + sum(len(d.canvas[0].tokens) * len(d.canvas) for d in self.tasks)

    def result(self) -> TranslationResult:
        request = self._request
        ranked = {
            language: [sorted(rivals, key=self._confidence, reverse=True) for rivals in sentences]
            for language, sentences in self.candidates.items()
        }
        translations = {
            language: self._assemble(language, ranked[language])
            if language in ranked
            else Translation(request.known.get(language, request.text), 1.0)
            for language in request.targets or ()
        }
        rounds = max((draft.rounds for draft in self.tasks), default=0)
        warnings = list(self._warnings)
        if self._rare_words:
            words = ", ".join(list(self._rare_words)[:_MAX_WARNED_WORDS])
            warnings.append(f"The model hardly knows these words: {words}")
        trace = [
            {t: self._join(t, [rivals[0] for rivals in ranked[t]], number) for t in ranked}
            for number in range(rounds if request.trace else 0)
        ]
        return TranslationResult(
            source=request.source,
            rounds=rounds,
            translations=translations,
            warnings=warnings,
            seed=request.seed if request.decoding == "sample" else None,
            trace=trace if request.trace else None,
        )

    def _aligned(self, known: Mapping[str, Document]) -> dict[str, list[Sentence]]:
        aligned = {}
        for language, document in known.items():
            count, expected = len(document.sentences), len(self._document.sentences)
            if count == expected:
                aligned[language] = document.sentences
            else:
                self._warnings.append(
                    f"known.{language} was not used as a source: it has {count} sentences, "
                    f"and the text has {expected}"
                )
        return aligned

    def _plan_sentence(self, number: int, sentence: Sentence) -> None:
        """Targets share a canvas unless their glossaries match different source words."""
        searched = blank_out(sentence.text, sentence.verbatim, "\0")
        groups: dict[tuple[range, ...], list[str]] = defaultdict(list)
        for language, glossary in self._glossaries.items():
            groups[tuple(glossary.find(searched))].append(language)
        protector = Protector(self._model, self._request.source)
        for terms, languages in groups.items():
            source = protector.protect(sentence, exempt=terms)
            self._rare_words |= dict.fromkeys(source.rare_words)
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
        terms = self._glossaries[languages[0]].find(source.text)
        links = {term: index % LINKS + 1 for index, term in enumerate(terms)}
        tokens = model.vocabulary.encode_linked(source.text, links)
        placeholders = [token.piece for token in tokens if token.piece in PLACEHOLDER_PIECES]
        choices = [self._phrase_orders(language, number, source, links) for language in languages]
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
                candidate = Candidate(draft, len(draft.canvas), source, phrases)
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
            self.tasks.append(draft)

    def _phrase_orders(
        self, language: str, number: int, source: ProtectedSentence, links: Mapping[range, int]
    ) -> list[list[Phrase]]:
        vocabulary, glossary = self._model.vocabulary, self._glossaries[language]
        terms = []
        for offsets, link in links.items():
            term, given = glossary.entry(source.text[offsets.start : offsets.stop])
            terms.append(make_phrase(vocabulary, given, link, term))
        partial = []
        unplaced = {mark: hidden.text for mark, hidden in reversed(source.hidden.items())}
        for word in self._partial[language][number]:
            # A word that is carried over anyway is placed as its placeholder, or it would double.
            mark = next((mark for mark, text in unplaced.items() if text == word), None)
            if mark is None:
                partial.append(make_phrase(vocabulary, word))
            else:
                partial.append(Phrase(unplaced.pop(mark), vocabulary.encode(mark)))
        return list(orders(terms, partial))

    def _confidence(self, candidate: Candidate) -> float:
        return confidence(candidate.features(), self._model.confidence_weights.get("translation"))

    def _assemble(self, language: str, ranked: Sequence[Sequence[Candidate]]) -> Translation:
        best = [rivals[0] for rivals in ranked]
        lengths = [len(sentence.text) for sentence in self._document.sentences]
        weighted = sum(
            self._confidence(c) * length for c, length in zip(best, lengths, strict=True)
        )
        terms = [phrase.term for candidate in best for phrase in candidate.phrases if phrase.term]
        return Translation(
            text=self._join(language, best),
            confidence=weighted / sum(lengths) if lengths else 1.0,
            glossary_applied=list(dict.fromkeys(terms)),
            alternatives=[
                self._join(language, [rivals[rank] for rivals in ranked])
                for rank in range(1, self._request.n)
            ],
        )

    def _join(
        self, language: str, candidates: Sequence[Candidate], after_round: int | None = None
    ) -> str:
        texts = []
        for sentence, candidate in zip(self._document.sentences, candidates, strict=True):
            draft = candidate.draft
            written = draft.written(candidate.segment)
            if draft.history and after_round is not None and after_round < len(draft.history):
                written = draft.history[after_round][candidate.segment]
            text = render(self._model.vocabulary, written, candidate.phrases, candidate.source)
            first = WORD.match(text)
            is_models_own = written[0][1] is None and written[0][0].piece not in PLACEHOLDER_PIECES
            if sentence.continues and first and is_models_own and not candidate.source.is_shouted:
                text = self._model.lexicon.usual_case(language, first[0]) + text[first.end() :]
            texts.append(text)
        return self._document.rebuild(texts)

"""The job of translating one text, and the assembly of its result from finished drafts."""

from collections.abc import Mapping, Sequence

from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.jobs.confidence import confidence
from twinserve_models.kermit.jobs.planning import Candidate, DraftPlan
from twinserve_models.kermit.jobs.rendering import render
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.vocabulary import PLACEHOLDER_PIECES
from twinserve_models.kermit.requests import Translation, TranslationRequest, TranslationResult
from twinserve_models.kermit.text.sentences import Document
from twinserve_models.kermit.text.spelling import WORD

_MAX_WARNED_WORDS = 20
_PARALLEL_ROUNDS = 7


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
        self._plan = DraftPlan(model, request, document, known)
        width = request.beams if request.decoding == "parallel" else 1
        self.tasks = [Beam(draft, width) for draft in self._plan.drafts]
        self.candidates = self._plan.candidates
        self.cost = 1 + sum(map(_cost, self.tasks))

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
        rounds = max((beam.draft.rounds for beam in self.tasks), default=0)
        warnings = list(self._plan.warnings)
        if skipped := self._document.skipped:
            warnings.append(f"{skipped} characters have no place to cut at, and are not translated")
        if self._plan.rare_words:
            words = ", ".join(list(self._plan.rare_words)[:_MAX_WARNED_WORDS])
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

    def _confidence(self, candidate: Candidate) -> float:
        return confidence(candidate.features(), self._model.confidence_weights.get("translation"))

    def _assemble(self, language: str, ranked: Sequence[Sequence[Candidate]]) -> Translation:
        best = [rivals[0] for rivals in ranked]
        lengths = [len(sentence.text) for sentence in self._document.sentences]
        weighted = sum(
            self._confidence(c) * length for c, length in zip(best, lengths, strict=True)
        )
        total = sum(lengths) + self._document.skipped
        terms = [phrase.term for candidate in best for phrase in candidate.phrases if phrase.term]
        return Translation(
            text=self._join(language, best),
            confidence=weighted / total if total else 1.0,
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
            written = finished = draft.written(candidate.segment)
            if draft.history and after_round is not None and after_round < len(draft.history):
                written = draft.history[after_round][candidate.segment]
            text = render(
                self._model.vocabulary,
                written,
                candidate.phrases,
                candidate.source,
                is_finished=written == finished,
                may_repeat=candidate.may_repeat,
            )
            first = WORD.match(text)
            is_models_own = all(
                phrase is None and token.piece not in PLACEHOLDER_PIECES
                for token, phrase in written[:1]
            )
            if sentence.continues and first and is_models_own and not candidate.source.is_shouted:
                text = self._model.lexicon.usual_case(language, first[0]) + text[first.end() :]
            texts.append(text)
        return self._document.rebuild(texts)


def _cost(beam: Beam) -> int:
    """The finished canvases' tokens; more where it takes a round for each of them."""
    draft = beam.draft
    written = len(draft.canvas[0].tokens) * len(draft.targets)
    slowness = 1 if draft.decoding == "parallel" else max(1, written // _PARALLEL_ROUNDS)
    return (draft.size + written) * slowness * beam.width

"""The job of translating one text, and the assembly of its result from finished drafts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.jobs.candidates import Candidate
from twinserve_models.kermit.jobs.confidence import FAILED_CHECK, SET_PHRASE
from twinserve_models.kermit.jobs.planning import DraftPlan
from twinserve_models.kermit.jobs.rendering import punctuate, reveal
from twinserve_models.kermit.jobs.tools import TextTools
from twinserve_models.translation.checks.names import as_continuation
from twinserve_models.translation.protection.glossary import Termbase
from twinserve_models.translation.requests import (
    FAILURES,
    UNDETERMINED,
    Problem,
    Translation,
    TranslationRequest,
    TranslationResult,
)
from twinserve_models.translation.rules.countries import with_countries_named
from twinserve_models.translation.rules.day_ranges import with_day_ranges_named
from twinserve_models.translation.sentences.splitting import Document, Sentence
from twinserve_models.translation.validation import check_partial_is_used

_MAX_WARNED = 20  # words in one warning, or sentences of one target
_QUOTED_CHARACTERS = 60
_PARALLEL_ROUNDS = 7


class TranslationJob:
    """`request` has been checked, and its languages resolved to the model's own tags."""

    def __init__(
        self,
        tools: TextTools,
        request: TranslationRequest,
        document: Document,
        known: Mapping[str, Document],
        termbases: Sequence[Termbase],
    ) -> None:
        self._tools = tools
        self._request = request
        self._document = document
        if request.glossary:
            termbases = [Termbase.of_request(request.glossary), *termbases]
        self._plan = DraftPlan(tools, request, document, known, termbases)
        written = list(self._plan.candidates) if document.sentences else []
        check_partial_is_used(request.partial, written)
        width = request.beams if request.decoding == "parallel" else 1
        self.tasks = [Beam(draft, width) for draft in self._plan.drafts]
        self.cost = 1 + sum(map(_cost, self.tasks))
        self._retries: list[Beam] | None = None

    @property
    def candidates(self) -> dict[str, list[list[Candidate]]]:
        """Once it is finished: by target and written sentence, the surest first."""
        return {t: list(filter(None, self._ranked(t))) for t in self._plan.candidates}

    def further_tasks(self) -> list[Beam]:
        """Once its tasks are done: one more try at each sentence that failed a check."""
        if self._retries is not None or self._request.decoding != "parallel":
            return []
        self._retries = [
            Beam(draft, self._request.beams)
            for language in self._plan.candidates
            for number, rivals in enumerate(self._ranked(language))
            if rivals and rivals[0].is_unusable
            for draft in self._plan.plan_again(number, rivals[0])
        ]
        return self._retries

    def result(self) -> TranslationResult:
        request = self._request
        ranked = {language: self._ranked(language) for language in self._plan.candidates}
        translations = {
            language: self._assemble(language, ranked[language])
            if language in ranked
            else Translation(request.known.get(language, request.text), 1.0)
            for language in request.targets or ()
        }
        rounds = _rounds(self.tasks) + _rounds(self._retries or ())
        rounds = max(rounds, 1) if self._plan.set_phrases else rounds  # a trace ends with the text
        trace = [
            {language: self._join(language, ranked[language], 0, number) for language in ranked}
            for number in range(rounds if request.trace else 0)
        ]
        return TranslationResult(
            source=request.source,
            rounds=rounds,
            translations=translations,
            warnings=list(self._warnings({t: translations[t] for t in ranked})),
            seed=request.seed if request.decoding == "sample" else None,
            trace=trace if request.trace else None,
        )

    def _ranked(self, language: str) -> list[list[Candidate]]:
        return [
            sorted(rivals, key=lambda candidate: -candidate.confidence) if rivals[1:] else rivals
            for rivals in self._plan.candidates[language]
        ]

    def _assemble(self, language: str, ranked: Sequence[Sequence[Candidate]]) -> Translation:
        weighted, total, problems, applied = 0.0, self._document.skipped, [], []
        for sentence, rivals in zip(self._document.sentences, ranked, strict=True):
            if rivals:
                confidence, checks = rivals[0].confidence, list(rivals[0].checks)
                applied += [term.term for term in rivals[0].terms]
                if any(term.is_inflected for term in rivals[0].terms):
                    checks.append("inflected")
            elif sentence.language == UNDETERMINED:
                confidence, checks = 0.0, ["untranslated"]
            elif (language, sentence.start) in self._plan.set_phrases:
                confidence, checks = SET_PHRASE, []
            elif sentence.language != language and self._plan.protected(sentence).rare_words:
                confidence, checks = FAILED_CHECK, ["copy"]
            else:
                confidence, checks = 1.0, []
            weighted += confidence * len(sentence.text)
            total += len(sentence.text)
            problems += [Problem(check, sentence.text) for check in checks]
        return Translation(
            text=self._join(language, ranked, 0),
            confidence=weighted / total if total else 1.0,
            glossary_applied=list(dict.fromkeys(applied)),
            alternatives=[self._join(language, ranked, n) for n in range(1, self._request.n)],
            problems=problems,
        )

    def _warnings(self, translations: Mapping[str, Translation]) -> Iterator[str]:
        yield from self._plan.warnings
        if skipped := self._document.skipped:
            yield f"{skipped} characters have no place to cut at, and are not translated"
        if self._plan.rare_words:
            yield f"The model hardly knows these words: {_some(self._plan.rare_words)}"
        for language, translation in translations.items():
            for problem in translation.problems[:_MAX_WARNED]:
                quoted = problem.sentence[:_QUOTED_CHARACTERS]
                quoted += "…" * (quoted != problem.sentence)
                yield f"{language}: {FAILURES[problem.check]}: {quoted}"
            terms = self._request.glossary.get(language, ())
            if unused := [term for term in terms if term not in translation.glossary_applied]:
                yield f"{language}: the text lacks these glossary terms: {_some(unused)}"

    def _join(
        self,
        language: str,
        ranked: Sequence[Sequence[Candidate]],
        rank: int,
        after_round: int | None = None,
    ) -> str:
        texts = [
            self._render(sentence, language, rivals[rank] if rivals else None, after_round)
            for sentence, rivals in zip(self._document.sentences, ranked, strict=True)
        ]
        return self._document.rebuild(texts, self._tools.likeness)

    def _render(
        self,
        sentence: Sentence,
        language: str,
        candidate: Candidate | None,
        after_round: int | None,
    ) -> str:
        if sentence.language in (language, UNDETERMINED):
            return sentence.text
        source = candidate.source if candidate else self._plan.protected(sentence)
        if candidate:
            text, phrases = candidate.text, candidate.phrases
        else:
            text, phrases = self._plan.set_phrases.get((language, sentence.start), source.text), []
        shown = candidate.text_after(after_round) if candidate and after_round is not None else text
        is_finished = shown == text
        if sentence.continues and not source.is_shouted:
            shown = as_continuation(source, shown, language, self._tools.model.lexicon)
        elif is_finished and source.text[0].isupper():
            shown = shown[:1].upper() + shown[1:]
        for with_names in (with_countries_named, with_day_ranges_named):
            shown = with_names(source, shown, language, opens=not sentence.continues)
        if is_finished:
            shown = punctuate(shown, phrases, source, language, self._tools.likeness)
        if "…" in sentence.text:
            shown = shown.replace("...", "…")
        return reveal(
            shown, phrases, source, language if self._request.numbers == "localise" else None
        )


def _some(words: Iterable[str]) -> str:
    listed = list(words)
    more = f" and {len(listed) - _MAX_WARNED} more" if len(listed) > _MAX_WARNED else ""
    return ", ".join(listed[:_MAX_WARNED]) + more


def _rounds(beams: Iterable[Beam]) -> int:
    return max((beam.draft.rounds for beam in beams), default=0)


def _cost(beam: Beam) -> int:
    """The finished canvases' tokens; more where it takes a round for each of them."""
    draft = beam.draft
    written = len(draft.canvas[0].tokens) * len(draft.targets)
    slowness = 1 if draft.decoding == "parallel" else max(1, written // _PARALLEL_ROUNDS)
    return (draft.size + written) * slowness * beam.width

"""Sharing one request out among translators, and putting their results together."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from twinserve_models.errors import InputError
from twinserve_models.routing.jobs import Leg, RoutedJob
from twinserve_models.routing.members import Member
from twinserve_models.routing.routes import PIVOT, Route
from twinserve_models.runtime.decoding import Job
from twinserve_models.translation.checks.address import check_formality
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.pipeline import Pipeline
from twinserve_models.translation.protection.glossary import Termbase, find_terms
from twinserve_models.translation.requests import Translation, TranslationRequest, TranslationResult
from twinserve_models.translation.validation import check_controls, check_partial_is_used

_Terms = tuple[tuple[str, str], ...]  # each with its translation


class SharedRequest:
    """`request` has been checked, and `names` has each target as the user wrote it: de-CH for de.

    `open` loads a member.
    """

    def __init__(
        self,
        request: TranslationRequest,
        names: Mapping[str, str],
        termbases: Sequence[Termbase],
        memory: Memory,
        open: Callable[[Member], Pipeline],
    ) -> None:
        self._request, self._names, self._open = request, names, open
        self._termbases, self._memory = termbases, memory
        self._recalled: dict[str, Translation] = {}

    def job(self, source: str, routes: Mapping[str, Route], warnings: Sequence[str]) -> RoutedJob:
        """A target without a route is one that the text is already in."""
        request = self._request
        check_partial_is_used(request.partial, list(routes))
        terms = self._terms(source) if any(route.second for route in routes.values()) else {}
        ways: dict[tuple[Route, _Terms], list[str]] = defaultdict(list)
        for target, route in routes.items():
            # Neither translator on the way through English would look this pair up.
            if route.second and (
                text := self._memory.find(request.text, source, self._names[target])
            ):
                self._recalled[target] = Translation(text, 1.0, from_memory=1)
            else:
                ways[route, terms.get(target, ()) if route.second else ()].append(target)
        legs, cost = [], 1
        for ((first, second), own_terms), targets in ways.items():
            if second is None:
                legs.append(self._direct(first, targets))
            else:
                check_controls(request, set(), f"The way from {source} through English")
                legs.append(self._through_english(first, second, targets, own_terms))
            cost += legs[-1].job.cost * (1 + len(targets) if second else 1)
        if request.trace and len(legs) > 1:
            raise InputError("trace needs targets that one translator writes.", "trace")
        return RoutedJob(legs, cost, partial(self._assemble, source, warnings))

    def _terms(self, source: str) -> dict[str, _Terms]:
        termbases = [Termbase.of_request(self._request.glossary), *self._termbases]
        return {
            target: tuple(dict.fromkeys((term.term, term.translation) for term in terms))
            for target, terms in find_terms(self._request.text, source, termbases).items()
        }

    def _direct(self, member: Member, targets: Sequence[str]) -> Leg:
        request = self._request
        own = replace(
            request,
            targets=[self._names[target] for target in targets],
            glossary={tag: terms for tag, terms in request.glossary.items() if tag in targets},
            partial={tag: words for tag, words in request.partial.items() if tag in targets},
        )
        return Leg(member, self._prepare(self._open(member), own))

    def _through_english(
        self, first: Member, second: Member, targets: Sequence[str], terms: _Terms
    ) -> Leg:
        """A glossary's terms cross the English in the target's own words."""
        plain, onward = replace(self._request, glossary={}), self._open(second)
        into_english = Termbase.of_request({PIVOT: dict(terms)})
        as_they_are = Termbase.of_request({tag: {w: w for _, w in terms} for tag in targets})
        if plain.formality != "default":
            check_formality(targets, set(second.formality), second.name)

        def then(result: TranslationResult) -> Leg:
            names = [self._names[target] for target in targets]
            english = replace(
                plain, text=result.translations[PIVOT].text, source=PIVOT, targets=names
            )
            return Leg(second, self._prepare(onward, english, as_they_are))

        job = self._prepare(self._open(first), replace(plain, targets=[PIVOT]), into_english)
        return Leg(first, job, then)

    def _prepare(self, translator: Pipeline, request: TranslationRequest, *terms: Termbase) -> Job:
        return translator.prepare_translation(
            request, *terms, *self._termbases, memory=self._memory
        )

    def _assemble(
        self, source: str, warnings: Sequence[str], ways: Sequence[Sequence[TranslationResult]]
    ) -> TranslationResult:
        request, written = self._request, dict(self._recalled)
        for *earlier, last in ways:
            for target, translation in last.translations.items():
                written[target] = (
                    _chained(earlier[0].translations[PIVOT], translation)
                    if earlier
                    else translation
                )
        theirs = (warning for way in ways for result in way for warning in result.warnings)
        return TranslationResult(
            source=source,
            rounds=max((sum(result.rounds for result in way) for way in ways), default=0),
            translations={t: written.get(t) or Translation(request.text, 1.0) for t in self._names},
            warnings=list(dict.fromkeys([*warnings, *theirs])),
            seed=request.seed if request.decoding == "sample" else None,
            trace=ways[0][0].trace if ways else None,
        )


def _chained(english: Translation, final: Translation) -> Translation:
    return replace(
        final,
        confidence=english.confidence * final.confidence,
        glossary_applied=english.glossary_applied,
        problems=[*english.problems, *final.problems],
        model=f"{english.model} + {final.model}",
    )

"""The job of translating one text: its tasks, the one retry, and the assembly of its result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from twinserve_models.translation.attempts import Attempt, Pieces, keeps_marks
from twinserve_models.translation.languages.regions import region_warning, respelt
from twinserve_models.translation.network import Order, Output, Task
from twinserve_models.translation.planning import Plan
from twinserve_models.translation.requests import (
    FAILURES,
    Check,
    Problem,
    Translation,
    TranslationResult,
)
from twinserve_models.translation.rules.order import PHRASEBOOK
from twinserve_models.translation.sentences.spelling import WORD

_MAX_WARNED = 20  # words in one warning, or sentences of one target
_QUOTED_CHARACTERS = 60
_SET_PHRASE = 0.9  # the confidence of the phrasebook, which cannot know what a label is for
_GRAVE = {"slur", "copy", "formality"}  # any other attempt is better

Place = tuple[int, str]  # a sentence's number, and a target


class TranslationJob:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._tools, self._request = plan.tools, plan.request
        # The surest first. A sentence that stays as it is has none.
        self.attempts: dict[Place, list[Attempt]] = defaultdict(list)
        self._running: list[tuple[int, Order, Task]] = []
        self._in_pieces: list[tuple[Place, Pieces, list[Task]]] = []
        self._rare_words: dict[str, None] = {}
        self._retries: Sequence[Task] | None = None
        for number in range(len(plan.sentences)):
            self._start(number)
        self.tasks = [task for *_, task in self._running]
        self.cost = 1 + sum(task.cost for task in self.tasks)

    def further_tasks(self) -> Sequence[Task]:
        """Once its tasks are done: one more try at each sentence that failed a check."""
        tried = self._collect()
        if self._retries is not None:
            return []
        for place, order in tried.items():
            self._try_again(place, order)
        self._retries = [task for *_, task in self._running]
        self._retries += [task for *_, tasks in self._in_pieces for task in tasks]
        if not self._retries:
            self._collect()  # pieces that have no words
        return self._retries

    def result(self) -> TranslationResult:
        request, written = self._request, self._plan.targets
        translations = {
            target: self._assemble(target)
            if target in written
            else Translation(self._as_given(target), 1.0, model=self._model)
            for target in request.targets or ()
        }
        rounds = _rounds(self.tasks) + _rounds(self._retries or ())
        rounds = max(
            rounds, int(any([*self.attempts.values(), *self._plan.recalled.values()]))
        )  # a trace ends with the text
        trace = [
            {target: self._join(target, 0, number) for target in written}
            for number in range(rounds if request.trace else 0)
        ]
        return TranslationResult(
            source=request.source,
            rounds=rounds,
            translations=translations,
            warnings=list(self._warnings({target: translations[target] for target in written})),
            seed=request.seed if request.decoding == "sample" else None,
            trace=trace if request.trace else None,
        )

    @property
    def _model(self) -> str:
        return self._tools.network.name

    def _as_given(self, target: str) -> str:
        """A known translation, or the text itself in its region's spelling."""
        request, locale = self._request, self._plan.regions.get(target, target)
        return request.known.get(target) or respelt(request.text, locale, request.keep)

    def _start(self, number: int) -> None:
        plan, sentence, targets = self._plan, self._plan.sentences[number], []
        for target in plan.targets:
            if number in plan.recalled[target] or not plan.can_write(sentence, target):
                continue
            if phrase := plan.set_phrase(number, target):
                output = Output(target, phrase, _SET_PHRASE)
                self.attempts[number, target] = [
                    Attempt(self._tools, plan.protect(sentence), output, rules=[PHRASEBOOK])
                ]
            else:
                targets.append(target)
        for order in plan.orders(number, targets):
            source = order.source
            self._rare_words |= dict.fromkeys(source.rare_words)
            if WORD.search(source.text) or order.terms or order.partial:
                self._submit(number, order)
                continue
            for target in order.targets:  # nothing but a name, say
                output = Output(target, source.text, 1.0, ["copy"] if source.rare_words else [])
                self.attempts[number, target] = [Attempt(self._tools, source, output)]

    def _submit(self, number: int, order: Order) -> None:
        self._running += [(number, order, task) for task in self._tools.network.tasks(order)]

    def _collect(self) -> dict[Place, Order]:
        """Take in the finished tasks, and tell what they were for."""
        tried = {}
        for number, order, task in self._running:
            for output in task.outputs():
                tried[number, output.language] = order
                if keeps_marks(order, output):
                    self._add((number, output.language), order, output)
        for place, pieces, tasks in self._in_pieces:
            self._add(place, pieces.order, pieces.joined([task.outputs()[0] for task in tasks]))
        self._running, self._in_pieces = [], []
        return tried

    def _add(self, place: Place, order: Order, output: Output) -> None:
        rivals = self.attempts[place]
        rivals.append(Attempt(self._tools, order.source, output, order))
        if rivals[1:]:
            rivals.sort(key=lambda each: (not _GRAVE.isdisjoint(each.checks), -each.confidence))

    def _try_again(self, place: Place, tried: Order) -> None:
        number, target = place
        if not self.attempts[place]:
            pieces = Pieces(tried, target)
            tasks = [self._tools.network.tasks(order)[0] for order in pieces.orders.values()]
            self._in_pieces.append((place, pieces, tasks))
        elif self.attempts[place][0].is_doubtful and self._request.decoding == "parallel":
            failed = self.attempts[place][0]
            order = self._plan.safer_order(number, failed.output)
            if "formality" in failed.checks:
                order = replace(order, insists=True)
            is_same = order.source.text == tried.source.text and len(tried.targets) == 1
            if (order.insists or not is_same) and not order.source.overflows:
                self._submit(number, order)

    def _assemble(self, target: str) -> Translation:
        weighted, total, problems, applied = 0.0, self._plan.document.skipped, [], []
        for number, sentence in enumerate(self._plan.sentences):
            checks: list[Check]
            if rivals := self.attempts[number, target]:
                confidence, checks = rivals[0].confidence, list(rivals[0].checks)
                terms = self._plan.terms(sentence).get(target, ())
                applied += [term.term for term in terms]
                if any(term.is_inflected for term in terms):
                    checks.append("inflected")
            elif sentence.language == target or number in self._plan.recalled[target]:
                confidence, checks = 1.0, []
            else:
                confidence, checks = 0.0, ["untranslated"]
            weighted += confidence * len(sentence.text)
            total += len(sentence.text)
            problems += [Problem(check, sentence.text) for check in checks]
        return Translation(
            text=self._join(target, 0),
            confidence=weighted / total if total else 1.0,
            glossary_applied=list(dict.fromkeys(applied)),
            alternatives=[self._join(target, rank) for rank in range(1, self._request.n)],
            problems=problems,
            model=self._model,
            from_memory=len(self._plan.recalled[target]),
        )

    def _join(self, target: str, rank: int, rounds: int | None = None) -> str:
        if whole := self._plan.recalled_whole.get(target):
            return whole
        locale, localises = (
            self._plan.regions.get(target, target),
            self._request.numbers == "localise",
        )
        texts = [
            rivals[rank % len(rivals)].render(sentence, locale, localises, rounds)
            if (rivals := self.attempts[number, target])
            else self._plan.recalled[target].get(number, sentence.text)
            for number, sentence in enumerate(self._plan.sentences)
        ]
        return self._plan.document.rebuild(texts, self._tools.likeness)

    def _warnings(self, translations: Mapping[str, Translation]) -> Iterator[str]:
        yield from self._plan.warnings
        yield from filter(None, map(region_warning, self._plan.regions.values()))
        if skipped := self._plan.document.skipped:
            yield f"{skipped} characters have no place to cut at, and are not translated"
        if self._rare_words:
            yield f"The model hardly knows these words: {_some(self._rare_words)}"
        for language, translation in translations.items():
            for problem in translation.problems[:_MAX_WARNED]:
                quoted = problem.sentence[:_QUOTED_CHARACTERS]
                quoted += "…" * (quoted != problem.sentence)
                yield f"{language}: {FAILURES[problem.check]}: {quoted}"
            terms = self._request.glossary.get(language, ())
            if unused := [term for term in terms if term not in translation.glossary_applied]:
                yield f"{language}: the text lacks these glossary terms: {_some(unused)}"


def _some(words: Iterable[str]) -> str:
    listed = list(words)
    more = f" and {len(listed) - _MAX_WARNED} more" if len(listed) > _MAX_WARNED else ""
    return ", ".join(listed[:_MAX_WARNED]) + more


def _rounds(tasks: Iterable[Task]) -> int:
    return max((task.rounds for task in tasks), default=0)

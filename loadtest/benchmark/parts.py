"""The parts of the benchmark. Each prints its table in Markdown as soon as it has it."""

import math
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np
from loadtest.benchmark.isolated import Isolated
from loadtest.benchmark.served import ON_CPU, Server, Streams, serve
from loadtest.benchmark.workload import (
    Engine,
    Scenario,
    Timings,
    peak_memory,
    print_table,
    sentences,
    wave,
)
from tokenizers import Tokenizer

STEERED, PLAIN = "twinserve, steered", "twinserve, plain"

_T5 = "t5-small"
_SHORT, _LONG = 8, 500  # prompt tokens
_GAP = 0.05  # seconds between staggered arrivals
_REST = 0.03  # seconds between waves, in which the last engine's threads stop spinning


@dataclass(frozen=True)
class Bench:
    options: Namespace
    tokenizer: Tokenizer
    server: Server
    own: Mapping[str, Engine]
    peers: Mapping[str, Isolated]
    limits: Mapping[str, Isolated]
    t5: Isolated | None

    def short(self) -> None:
        scenarios = [Scenario(n, _SHORT, self.options.tokens) for n in self.options.clients]
        engines = {**self.own, **self.peers, **self.limits}
        self._generation("Short prompts", engines, scenarios, self.options.rounds)

    def long(self) -> None:
        scenarios = [Scenario(n, _LONG, self.options.tokens) for n in self.options.clients]
        # One round: the peers take minutes over it.
        self._generation(f"{_LONG}-token prompts", {**self.own, **self.peers}, scenarios, 1)

    def prefix(self) -> None:
        """The other parts repeat their prompts, so their server has no prefix cache."""
        scenarios = [Scenario(n, _SHORT, self.options.tokens, shared_tokens=_LONG) for n in (1, 16)]
        with serve(*ON_CPU) as server:
            cached = Streams(server, ["positive"])
            cached.generate(wave(scenarios[0], self.tokenizer, 1000), 3)
            engines = {STEERED: cached, "the same, with no prefix cache": self.own[STEERED]}
            title = f"Short prompts after a shared prefix of {_LONG} tokens"
            self._generation(title, engines, scenarios, self.options.rounds)

    def staggered(self) -> None:
        scenario = Scenario(16, _SHORT, self.options.tokens, _GAP)
        title = f"Short prompts, arriving {1000 * _GAP:.0f} ms apart"
        self._generation(title, {**self.own, **self.peers}, [scenario], self.options.rounds)

    def translation(self) -> None:
        rows = [
            *self._translation("1 sentence", 1, together=True),
            *self._translation("16 clients, a sentence each", 16, together=False),
            *self._translation("a list of 64 sentences", 64, together=True),
        ]
        columns = ["load", "engine", "targets", "translations/s", "latency, p50 / p99 (ms)"]
        print_table("Translation", columns, rows)

    def scaling(self) -> None:
        def clients(count: int) -> None:
            requests = wave(Scenario(count, _SHORT, 20), self.tokenizer, 0)
            self.own[STEERED].generate(requests, 20)

        def post(path: str, count: int, form: Callable[[list[str]], object] = list) -> None:
            self.server.post(path, text=form(sentences(count, 0)))

        loads = {
            "clients of /generate": clients,
            "texts to /score": partial(post, "/score"),
            "texts to /translate": partial(post, "/translate"),
            "sentences in a text to /translate": partial(post, "/translate", form=" ".join),
        }
        rows = []
        for label, load in loads.items():
            few, many = (
                median(_timed(partial(load, count)) for _ in range(self.options.rounds))
                for count in (10, 100)
            )
            rows.append([label, f"{1000 * few:.0f}", f"{1000 * many:.0f}", f"{many / few:.1f}"])
        print_table("Ten times the load", ["load", "10 (ms)", "100 (ms)", "ratio"], rows)

    def fidelity(self) -> None:
        """It comes last, so that the peaks of memory cover all the other parts."""
        tokens = self.tokenizer.encode(self.options.text.read_text(encoding="utf-8-sig")).ids
        texts = [self.tokenizer.decode(tokens[n : n + 256]) for n in range(0, len(tokens), 256)]
        count = sum(len(self.tokenizer.encode(text).ids) for text in texts)
        rows = []
        for name, engine in {"twinserve": self.server, **self.peers}.items():
            perplexity = math.exp(-engine.logprob(texts) / count)
            rows.append([name, f"{perplexity:.2f}", f"{peak_memory(engine.pid) / 1e9:.2f}"])
        columns = ["engine", f"perplexity of {count:,} tokens", "peak memory (GB)"]
        print_table("Fidelity and memory", columns, rows)

    def _generation(
        self, title: str, engines: Mapping[str, Engine], scenarios: list[Scenario], rounds: int
    ) -> None:
        results = {scenario: {name: Timings() for name in engines} for scenario in scenarios}

        def run(scenario: Scenario, name: str) -> None:
            timings = results[scenario][name]
            requests = wave(scenario, self.tokenizer, len(timings.waves))
            timings.add(requests, engines[name].generate(requests, scenario.new_tokens))

        for scenario in scenarios * rounds:
            # Steered and plain differ by little, so they get a second turn by themselves.
            for names in (engines, self.own if PLAIN in engines else ()):
                self._take_turns(partial(run, scenario, name) for name in names)
        rows = [
            [
                scenario.clients,
                name,
                f"{scenario.clients * scenario.new_tokens / own.seconds:.0f}",
                f"{own.seconds / timings[STEERED].seconds:.2f}",
                *(
                    "" if name in self.limits else _spread(seconds)
                    for seconds in (own.first_token, own.between_tokens)
                ),
            ]
            for scenario, timings in results.items()
            for name, own in timings.items()
        ]
        columns = ["clients", "engine", "tokens/s", "steered twinserve ÷ this"]
        columns += ["first token, p50 / p99 (ms)", "between tokens, p50 / p99 (ms)"]
        print_table(title, columns, rows)

    def _translation(self, load: str, count: int, *, together: bool) -> list[list[object]]:
        results: dict[tuple[str, int], list[float]] = {("twinserve", 3): []}
        if self.t5 is not None:
            results |= {(_T5, 3): [], (_T5, 1): []}

        def run(name: str, targets: int) -> None:
            seconds = results[name, targets]
            texts = sentences(count, len(seconds))
            if name == _T5:
                seconds.append(self.t5.translate(texts, targets))
            else:
                seconds.append(self.server.translate(texts, together=together))

        for _ in range(self.options.rounds):
            self._take_turns(partial(run, *key) for key in results)
        return [
            [load, name, targets, f"{count * targets / median(seconds):.0f}", _spread(seconds)]
            for (name, targets), seconds in results.items()
        ]

    def _take_turns(self, runs: Iterable[Callable[[], None]]) -> None:
        """Call each in turn, until each has had its seconds."""
        used = dict.fromkeys(runs, 0.0)
        while used:
            for run in used:
                time.sleep(_REST)
                used[run] += _REST + _timed(run)
            used = {run: seconds for run, seconds in used.items() if seconds < self.options.seconds}


def _timed(run: Callable[[], None]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _spread(seconds: Sequence[float]) -> str:
    milliseconds = 1000 * np.percentile(seconds, [50, 99])
    return " / ".join(f"{value:,.{int(value < 20)}f}" for value in milliseconds)

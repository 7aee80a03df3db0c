"""The Prometheus metrics. Their names are public, and no label takes a value from a request."""

from bisect import bisect_left
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cache, partial
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.registry import Collector

from twinserve_models.translation.requests import Check

NO_KEY = "anonymous"  # the `key` of every caller of a server that has none
_NAMESPACE = "twinserve"
TOKEN_KINDS = ("prompt", "completion", "cancelled")
_REQUEST_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)
_STEP_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.06, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10)
_BATCH_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_ROUNDS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64)


class BulkHistogram(Histogram):
    def observe(self, amount: float, exemplar: object = None) -> None:
        self.observe_many(amount, 1)

    def observe_many(self, amount: float, count: int) -> None:
        """As `count` calls of `observe`, which for every token would hold up a GPU."""
        self._sum.inc(amount * count)
        self._buckets[bisect_left(self._upper_bounds, amount)].inc(count)


@dataclass(frozen=True)
class DecoderMetrics:
    """One decoder's series, looked up once because they are written at every step."""

    step_duration: Histogram
    batch_size: Histogram
    requests_running: Gauge
    requests_waiting: Gauge
    cache_usage: Gauge


@dataclass(frozen=True)
class _KeyMetrics:
    requests: Counter
    refusals: Counter
    tokens: Mapping[str, Counter]  # by kind
    characters: Counter


class Metrics:
    """One server's metrics, in a registry of their own."""

    def __init__(self) -> None:
        disable_created_metrics()  # they would double the cost of a scrape
        self.registry = CollectorRegistry()
        ProcessCollector(namespace=_NAMESPACE, registry=self.registry)
        counter = partial(Counter, namespace=_NAMESPACE, registry=self.registry)
        gauge = partial(Gauge, namespace=_NAMESPACE, registry=self.registry)
        histogram = partial(BulkHistogram, namespace=_NAMESPACE, registry=self.registry)

        self.healthy = gauge("healthy", "1 while /health is green.")
        self.ready = gauge("ready", "1 while /ready is green.")
        self.fast_path = gauge("fast_path", "0 if a GPU runs the slow reference.", ["decoder"])
        self.requests = counter("requests", "Requests that have ended.", ["endpoint", "outcome"])
        self._key_requests = counter("key_requests", "Requests of each API key.", ["key"])
        self._key_refusals = counter("key_rate_limited", "Those over the key's limits.", ["key"])
        self._key_tokens = counter("key_tokens", "Tokens of each API key.", ["key", "kind"])
        self._key_characters = counter(
            "key_translated_characters", "Characters of each API key's translations.", ["key"]
        )
        self._keys: dict[str, _KeyMetrics] = {}
        self.failed_checks = counter(
            "failed_checks", "Translated sentences that failed a check.", ["check"]
        )
        for check in get_args(Check):
            self.failed_checks.labels(check)
        self.reloads = counter("reloads", "Reloads that have ended.", ["outcome"])
        for outcome in ("ok", "failed"):
            self.reloads.labels(outcome)
        self.request_latency = histogram(
            "e2e_request_latency_seconds",
            "From a successful request's arrival to the last byte of its reply.",
            ["endpoint"],
            buckets=_REQUEST_SECONDS,
        )
        self.queue_time = histogram(
            "request_queue_time_seconds",
            "From a request's admission until its first job joins a batch.",
            ["endpoint"],
            buckets=_REQUEST_SECONDS,
        )
        self.time_to_first_token = histogram(
            "time_to_first_token_seconds",
            "From a request's admission to its first generated token.",
            buckets=_REQUEST_SECONDS,
        )
        self.inter_token_latency = histogram(
            "inter_token_latency_seconds",
            "Between one token of a choice and the next.",
            buckets=_STEP_SECONDS,
        )
        self.prompt_tokens = counter("prompt_tokens", "Prompt tokens of finished generations.")
        self.cached_prompt_tokens = counter(
            "cached_prompt_tokens", "Those of them that came from the prefix cache."
        )
        self.generation_tokens = counter("generation_tokens", "Tokens of finished generations.")
        self.insertion_rounds = histogram(
            "insertion_rounds", "Forward passes of a text's slowest sentence.", buckets=_ROUNDS
        )
        self.step_duration = histogram(
            "step_duration_seconds", "One step of a decoder.", ["decoder"], buckets=_STEP_SECONDS
        )
        self.batch_size = histogram(
            "batch_size", "Sequences or canvases in a step.", ["decoder"], buckets=_BATCH_SIZES
        )
        self.requests_running = gauge(
            "num_requests_running", "Requests with a job in the batch.", ["decoder"]
        )
        self.requests_waiting = gauge(
            "num_requests_waiting", "Requests whose first job has yet to join.", ["decoder"]
        )
        self.cache_usage = gauge(
            "cache_usage_ratio", "Share of a decoder's token budget that is taken.", ["decoder"]
        )

        # Finding a series by its labels takes longer than writing to it.
        self.requests_of = cache(self.requests.labels)
        self.request_latency_of = cache(self.request_latency.labels)
        self.queue_time_of = cache(self.queue_time.labels)

    def without_keys(self) -> Collector:
        """A key's name may be a customer's."""
        samples = (sample for family in self.registry.collect() for sample in family.samples)
        names = {sample.name for sample in samples if "key" not in sample.labels}
        return self.registry.restricted_registry(names)

    def track_keys(self, names: Set[str]) -> None:
        """Keep a series for just these keys, so that an idle one shows and a retired one goes."""
        for name in self._keys.keys() - names:
            for family in (self._key_requests, self._key_refusals, self._key_characters):
                family.remove(name)
            for kind in TOKEN_KINDS:
                self._key_tokens.remove(name, kind)
        self._keys = {
            name: _KeyMetrics(
                self._key_requests.labels(name),
                self._key_refusals.labels(name),
                {kind: self._key_tokens.labels(name, kind) for kind in TOKEN_KINDS},
                self._key_characters.labels(name),
            )
            for name in names or [NO_KEY]
        }

    def count_request_of(self, key: str, *, is_rate_limited: bool) -> None:
        if own := self._keys.get(key):
            own.requests.inc()
            if is_rate_limited:
                own.refusals.inc()

    def count_use_of(self, key: str, tokens: Mapping[str, int], characters: int) -> None:
        if own := self._keys.get(key):
            for kind, count in tokens.items():
                if count:
                    own.tokens[kind].inc(count)
            if characters:
                own.characters.inc(characters)

    def of_decoder(self, name: str) -> DecoderMetrics:
        return DecoderMetrics(
            self.step_duration.labels(name),
            self.batch_size.labels(name),
            self.requests_running.labels(name),
            self.requests_waiting.labels(name),
            self.cache_usage.labels(name),
        )

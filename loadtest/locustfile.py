"""A mix of streaming and plain requests whose replies are checked. See docs/operations.md.

locust -f loadtest/locustfile.py --headless --scenario mix|spike|soak|overload
"""

import dataclasses
import json
import os
import random
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import gevent
from locust import HttpUser, LoadTestShape, constant, events, task
from locust.env import Environment
from requests import RequestException, Response, Session

from scenarios import SCENARIOS, Outcome, Reading, Scenario, judge

HOST = "http://127.0.0.1:8000"
LOST_AFTER_SECONDS = 330  # the server's own deadline comes first
PROMPTS = ["The lake", "My neighbour's dog", "Last night", "The new restaurant", "In short,"]
ATTRIBUTES = ["positive", "negative", "world", "sports", "business", "science"]
SENTENCES = [
    "A woman is reading a book in the park.",
    "Two children play with a red ball.",
    "Where is the station?",
    "I would like a cup of coffee.",
]

outcome = Outcome()


class WrongReplyError(Exception):
    pass


def expect(condition: object, what: str) -> None:
    if not condition:
        raise WrongReplyError(f"expected {what}")


def scenario_of(environment: Environment) -> Scenario:
    options = environment.parsed_options
    given = {name: getattr(options, name) for name in ("seconds", "clients")}
    changes = {name: value for name, value in given.items() if value is not None}
    return dataclasses.replace(SCENARIOS[options.scenario], **changes)


def stream_events(response: Response) -> Iterator[Any]:
    for line in response.iter_lines(chunk_size=None):
        if line == b"data: [DONE]":
            return
        if line:
            event = json.loads(line.removeprefix(b"data: "))
            expect("error" not in event, "no error in the stream")
            yield event
    raise WrongReplyError("the stream ended without [DONE]")


class Client(HttpUser):
    host = HOST

    def on_start(self) -> None:
        self.scenario = scenario_of(self.environment)
        if key := os.environ.get("TWINSERVE_API_KEY", "").partition(",")[0]:
            self.client.headers["Authorization"] = f"Bearer {key}"

    def wait_time(self) -> float:
        return random.uniform(0, 2 * self.scenario.pause)

    @task(4)
    def stream(self) -> None:
        body = self._generation() | {"stream": True}
        started_at = time.perf_counter()

        def check(response: Response) -> None:
            stream = stream_events(response)
            first = next(stream)
            self._report("first token", started_at, kind="WAIT")
            last = [first, *stream][-1]
            expect(last["choices"][0]["finish_reason"], "a finish_reason at the end")
            expect(0 < last["usage"]["completion_tokens"] <= body["max_tokens"], "usage at the end")

        self._call("/generate", body, check, name="/generate (stream)")

    @task(2)
    def generate(self) -> None:
        body = self._generation()

        def check(response: Response) -> None:
            [choice] = response.json()["choices"]
            expect(choice["text"], "some text")
            expect(list(choice["attributes"]) == body["attributes"], "the attribute's score")

        self._call("/generate", body, check)

    @task(3)
    def translate(self) -> None:
        number = str(random.randrange(1000, 10000))
        text = " ".join([*random.sample(SENTENCES, 2), f"The room has {number} chairs."])

        def check(response: Response) -> None:
            translations = response.json()["results"][0]["translations"]
            expect(set(translations) == {"de", "fr", "cs"}, "three targets")
            expect(all(number in t["text"] for t in translations.values()), "the request's number")

        self._call("/translate", {"text": text, "source": "en"}, check)

    @task(1)
    def score(self) -> None:
        text = " ".join(random.sample(SENTENCES, 3))

        def check(response: Response) -> None:
            [result] = response.json()["results"]
            expect("".join(token["text"] for token in result["tokens"]) == text, "the same text")
            expect(all(0 <= p <= 1 for p in result["attributes"].values()), "probabilities")

        self._call("/score", {"text": text, "tokens": True}, check)

    def _generation(self) -> dict[str, Any]:
        return {
            "prompt": random.choice(PROMPTS),
            "attributes": [random.choice(ATTRIBUTES)],
            "min_tokens": 5,
            "max_tokens": random.randint(20, 80),
        }

    def _call(
        self, path: str, body: dict[str, Any], check: Callable[[Response], None], name: str = ""
    ) -> None:
        name, started_at = name or path, time.perf_counter()
        hangs_up = random.random() < self.scenario.hang_ups
        patience = gevent.Timeout(random.uniform(0, 2) if hangs_up else LOST_AFTER_SECONDS)
        try:
            with patience, self._post(path, body) as response:
                refused = response.status_code == 429
                if refused:
                    retry_after = int(response.headers["Retry-After"])
                else:
                    expect(response.status_code == 200, f"200, not {response.status_code}")
                    check(response)
        except gevent.Timeout:
            lost = None if hangs_up else WrongReplyError("no reply came")
            self._report(name, started_at, kind="HANG UP", error=lost)
        except (WrongReplyError, RequestException, LookupError, ValueError) as error:
            self._report(name, started_at, error=error)
        else:
            self._report(name, started_at, kind="429" if refused else "POST")
            if refused:
                gevent.sleep(retry_after * random.uniform(1, 2))

    def _post(self, path: str, body: dict[str, Any]) -> Response:
        # The plain session's method: locust's own would stop its clock at a stream's headers.
        return Session.request(self.client, "POST", self.host + path, json=body, stream=True)

    def _report(
        self, name: str, started_at: float, kind: str = "POST", error: Exception | None = None
    ) -> None:
        self.environment.events.request.fire(
            request_type=kind,
            name=name,
            response_time=(time.perf_counter() - started_at) * 1000,
            response_length=0,
            exception=error,
        )


class Monitor(HttpUser):
    """Asks what an orchestrator and Prometheus would."""

    host = HOST
    fixed_count = 1
    wait_time = constant(1)

    def on_start(self) -> None:
        self.started_at = time.monotonic()

    @task
    def probe(self) -> None:
        text = self.client.get("/metrics").text
        values = dict(re.findall(r"^twinserve_(\w+) (\S+)$", text, re.MULTILINE))
        tokens = float(values.get("generation_tokens_total", 0))
        memory = float(values.get("process_resident_memory_bytes", 0))
        outcome.readings.append(Reading(time.monotonic() - self.started_at, tokens, memory))
        for _ in range(5):
            self.client.get("/health")
            gevent.sleep(0.2)


class Stages(LoadTestShape):
    def tick(self) -> tuple[int, float] | None:
        scenario = scenario_of(self.runner.environment)
        stage = scenario.stage_at(self.get_run_time())
        return stage and (stage.load * scenario.clients + Monitor.fixed_count, 100)


@events.init_command_line_parser.add_listener
def add_options(parser: Any) -> None:
    parser.add_argument("--scenario", choices=list(SCENARIOS), default="mix")
    parser.add_argument("--seconds", type=int, help="The run's length, if not the scenario's.")
    parser.add_argument("--clients", type=int, help="The base load, if not the scenario's.")
    # Clients that leave wait for their replies, or a lost request would go unseen.
    parser.set_defaults(stop_timeout=str(LOST_AFTER_SECONDS))


@events.quitting.add_listener
def check_objectives(environment: Environment, **_: object) -> None:
    stats = environment.stats

    def count(kind: str) -> int:
        return sum(
            e.num_requests - e.num_failures for e in stats.entries.values() if e.method == kind
        )

    outcome.answered, outcome.refused = count("POST"), count("429")
    outcome.failed = stats.total.num_failures + len(environment.runner.exceptions)
    outcome.health_p99_ms = stats.get("/health", "GET").get_response_time_percentile(0.99)
    outcome.first_token_p95_ms = stats.get("first token", "WAIT").get_response_time_percentile(0.95)
    verdicts = list(judge(scenario_of(environment), outcome))
    for met, measured in verdicts:
        print("met   " if met else "MISSED", measured)
    environment.process_exit_code = 0 if all(met for met, _ in verdicts) else 1

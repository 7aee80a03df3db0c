"""A mix of streaming and plain requests whose replies are checked. See docs/operations.md.

locust -f loadtest/locustfile.py --headless --scenario mix|spike|soak|reloads|overload
"""

import dataclasses
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import gevent
from gevent.pool import Group
from locust import HttpUser, LoadTestShape, User, constant, events, task
from locust.env import Environment
from requests import RequestException, Response, Session
from requests.adapters import HTTPAdapter

from scenarios import (
    SCENARIOS,
    Outcome,
    Reading,
    Scenario,
    judge,
    rate,
    requests_to_plan_for,
    settled,
)

HOST = "http://127.0.0.1:8000"
PROBE = Path(__file__).with_name("probe.py")
HEADS = Path(__file__).parents[1] / "models/twinserve_models/checkpoints/gpt2-heads"
SATURATING_CLIENTS = 96  # more than fit in a batch on a CPU
SESSION_SECONDS = 60  # so that no connection is reused just as the server closes it for idling
LOST_AFTER_SECONDS = 330  # the server's own deadline comes first
PROMPTS = ["The lake", "My neighbour's dog", "Last night", "The new restaurant", "In short,"]
ATTRIBUTES = ["positive", "negative", "world", "sports", "business", "science"]
TOPICS = ["space exploration", "baking bread", "chess", "a court case", "sailing", "jazz"]
DESCRIBED_SHARE = 0.25  # of generations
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


def count_failure(_: object) -> None:
    outcome.failed += 1


def scenario_of(environment: Environment) -> Scenario:
    options = environment.parsed_options
    given = {name: getattr(options, name) for name in ("seconds", "clients")}
    changes = {name: value for name, value in given.items() if value is not None}
    return dataclasses.replace(SCENARIOS[options.scenario], **changes)


def stream_events(response: Response) -> Iterator[Any]:
    is_done = False
    for line in filter(None, response.iter_lines(chunk_size=None)):
        is_done = line == b"data: [DONE]"
        if not is_done:
            event = json.loads(line.removeprefix(b"data: "))
            expect("error" not in event, "no error in the stream")
            yield event
    expect(is_done, "[DONE] at the end of the stream")


class Caller(User):
    """The requests, each with a check of its reply."""

    abstract = True
    host = HOST

    def on_start(self) -> None:
        self.scenario = scenario_of(self.environment)
        self._open_session()

    def _open_session(self) -> None:
        self.renew_at = time.monotonic() + SESSION_SECONDS
        # Not locust's own session, which would stop its clock at a stream's headers.
        self.session = Session()
        self.session.trust_env = False
        self.session.mount(self.host, HTTPAdapter(pool_maxsize=2000))
        if key := os.environ.get("TWINSERVE_API_KEY", "").partition(",")[0]:
            self.session.headers["Authorization"] = f"Bearer {key}"

    def stream(self) -> None:
        body = self._generation() | {"stream": True}
        started_at = time.perf_counter()

        def check(response: Response) -> None:
            stream = stream_events(response)
            first = next(stream, None)
            expect(first, "an event")
            self._report("first token", started_at, kind="WAIT")
            last = [first, *stream][-1]
            outcome.fingerprints.add(last["fingerprint"])
            expect(last["choices"][0]["finish_reason"], "a finish_reason at the end")
            expect(0 < last["usage"]["completion_tokens"] <= body["max_tokens"], "usage at the end")

        self._call("/generate", check, name="/generate (stream)", json=body)

    def generate(self) -> None:
        body = self._generation()

        def check(response: Response) -> None:
            [choice] = response.json()["choices"]
            expect(choice["text"], "some text")
            outcome.fingerprints.add(response.json()["fingerprint"])
            asked = body.get("attributes") or [f"about:{body['about']}"]
            expect(asked[0] in choice["attributes"], "the attribute's score")

        self._call("/generate", check, json=body)

    def translate(self) -> None:
        number = str(random.randrange(1000, 10000))
        text = " ".join([*random.sample(SENTENCES, 2), f"The room has {number} chairs."])

        def check(response: Response) -> None:
            translations = response.json()["results"][0]["translations"]
            expect(set(translations) == {"de", "fr", "cs"}, "three targets")
            expect(all(number in t["text"] for t in translations.values()), "the request's number")

        self._call("/translate", check, json={"text": text, "source": "en"})

    def translate_file(self) -> None:
        rooms = {f"room.{n}": f"The room has {n} chairs." for n in random.sample(range(11, 99), 10)}

        def check(response: Response) -> None:
            translated = response.json()
            expect(list(translated) == list(rooms), "the same keys")
            expect(translated != rooms, "a translation")
            expect(all(key[-2:] in text for key, text in translated.items()), "each key's number")

        fields = {"source": "en", "target": random.choice(["de", "fr", "cs"])}
        self._call(
            "/translate/file", check, data=fields, files={"file": ("en.json", json.dumps(rooms))}
        )

    def score(self) -> None:
        text = " ".join(random.sample(SENTENCES, 3))

        def check(response: Response) -> None:
            [result] = response.json()["results"]
            expect("".join(token["text"] for token in result["tokens"]) == text, "the same text")
            expect(all(0 <= p <= 1 for p in result["attributes"].values()), "probabilities")

        self._call("/score", check, json={"text": text, "tokens": True})

    def _generation(self) -> dict[str, Any]:
        wish: dict[str, Any] = {"attributes": [random.choice(ATTRIBUTES)]}
        if random.random() < DESCRIBED_SHARE:
            # With a year, so that most have to be encoded anew.
            wish = {"about": f"{random.choice(TOPICS)} in {random.randrange(1500, 2000)}"}
        return wish | {
            "prompt": random.choice(PROMPTS),
            "min_tokens": 5,
            "max_tokens": random.randint(20, 80),
        }

    def _call(
        self, path: str, check: Callable[[Response], None], name: str = "", **body: Any
    ) -> None:
        name, started_at = name or path, time.perf_counter()
        hangs_up = random.random() < self.scenario.hang_ups
        patience = gevent.Timeout(random.uniform(0, 2) if hangs_up else LOST_AFTER_SECONDS)
        try:
            with patience, self._post(path, body) as response:
                refused = response.status_code == 429
                if refused:
                    expect(response.json()["error"]["type"] == "overloaded", "a 429's own type")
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
        if time.monotonic() > self.renew_at:
            self._open_session()
        return self.session.post(self.host.rstrip("/") + path, stream=True, **body)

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


class Client(Caller):
    tasks: ClassVar = {
        Caller.stream: 4,
        Caller.generate: 2,
        Caller.translate: 3,
        Caller.score: 1,
        Caller.translate_file: 1,
    }

    def wait_time(self) -> float:
        return random.uniform(0, 2 * self.scenario.pause)


class Flood(Caller):
    """Finds how many generations a second the server can do, then sends a multiple of that.

    They come at random moments, whether or not earlier ones have been answered or refused. The
    other clients' mix stays as it is, so that tokens a second can be compared between the stages.
    """

    fixed_count = 1
    wait_time = constant(10**6)  # it runs once

    @task
    def flood(self) -> None:
        if self.scenario.flood:
            requests, first_stage = Group(), self.scenario.stages[0]
            started_at = time.monotonic()
            measured_at = started_at + first_stage.share * self.scenario.seconds
            for _ in range(SATURATING_CLIENTS):
                requests.spawn(self._send_until, measured_at).link_exception(count_failure)
            gevent.sleep(measured_at - started_at)
            if len(readings := settled(self.scenario, outcome, first_stage)) < 2:
                return  # the verdict says that the run was too short
            capacity = rate(readings, "sent")
            due_at = time.monotonic()
            while due_at < started_at + self.scenario.seconds:
                gevent.sleep(max(0, due_at - time.monotonic()))
                requests.spawn(self._send).link_exception(count_failure)
                due_at += random.expovariate(self.scenario.flood * capacity)
            requests.join()

    def _send_until(self, moment: float) -> None:
        while time.monotonic() < moment:
            self._send()

    def _send(self) -> None:
        outcome.sent += 1
        random.choice([self.stream, self.stream, self.generate])()


class Monitor(HttpUser):
    """Reads the server's own figures, as Prometheus would."""

    host = HOST
    fixed_count = 1
    wait_time = constant(2)

    def on_start(self) -> None:
        self.started_at = time.monotonic()

    @task
    def scrape(self) -> None:
        text = self.client.get("/metrics").text
        values = dict(re.findall(r"^twinserve_(\w+) (\S+)$", text, re.MULTILINE))
        tokens = float(values.get("generation_tokens_total", 0))
        memory = float(values.get("process_resident_memory_bytes", 0))
        seconds = time.monotonic() - self.started_at
        outcome.readings.append(Reading(seconds, tokens, memory, outcome.sent))


class Prober(User):
    """Passes on what probe.py measures of /health."""

    host = HOST
    fixed_count = 1

    def on_start(self) -> None:
        command = [sys.executable, PROBE, self.host.rstrip("/") + "/health"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)

    def on_stop(self) -> None:
        self.process.terminate()

    @task
    def listen(self) -> None:
        milliseconds, error = json.loads(self.process.stdout.readline())
        self.environment.events.request.fire(
            request_type="GET",
            name="/health",
            response_time=milliseconds,
            response_length=0,
            exception=error and WrongReplyError(error),
        )


class Reloader(User):
    """Renames the attributes of a copy of the bundled heads, and has the server read it again."""

    fixed_count = 1

    @task
    def reload(self) -> None:
        if given := self.environment.parsed_options.reload:
            pid, folder = given
            copy = shutil.copytree(HEADS, Path(folder) / "load-test", dirs_exist_ok=True)
            manifest = json.loads((copy / "checkpoint.json").read_text())
            for head in manifest["config"]["heads"]:
                head["labels"] = [f"{label}_{outcome.reloads}" for label in head["labels"]]
            (copy / "checkpoint.json").write_text(json.dumps(manifest))
            os.kill(int(pid), signal.SIGHUP)
            outcome.reloads += 1

    def wait_time(self) -> float:
        return scenario_of(self.environment).reload_seconds


class Stages(LoadTestShape):
    def tick(self) -> tuple[int, float] | None:
        scenario = scenario_of(self.runner.environment)
        stage = scenario.stage_at(self.get_run_time())
        helpers = sum(user.fixed_count for user in (Flood, Monitor, Prober, Reloader))
        return stage and (stage.load * scenario.clients + helpers, 100)


@events.init_command_line_parser.add_listener
def add_options(parser: Any) -> None:
    parser.add_argument("--scenario", choices=list(SCENARIOS), default="mix")
    parser.add_argument("--seconds", type=int, help="The run's length, if not the scenario's.")
    parser.add_argument("--clients", type=int, help="The base load, if not the scenario's.")
    parser.add_argument(
        "--reload",
        nargs=2,
        metavar=("PID", "FOLDER"),
        help="A server on this machine, and its --heads folder, in which to change heads.",
    )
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
    outcome.failed += stats.total.num_failures + len(environment.runner.exceptions)
    outcome.health_p99_ms = stats.get("/health", "GET").get_response_time_percentile(0.99)
    outcome.first_token_p95_ms = stats.get("first token", "WAIT").get_response_time_percentile(0.95)
    scenario = scenario_of(environment)
    verdicts = list(judge(scenario, outcome))
    for met, measured in verdicts:
        print("met   " if met else "MISSED", measured)
    environment.process_exit_code = 0 if all(met for met, _ in verdicts) else 1
    if scenario.flood and environment.process_exit_code == 0:
        planned = requests_to_plan_for(scenario, outcome)
        print(f"replicas = ceil(peak generations a second / {planned:.1f}) + 1")

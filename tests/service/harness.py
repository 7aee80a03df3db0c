"""Real servers on loopback, and ways to read what they say."""

import json
import math
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from twinserve.server import Server
from twinserve.service import Service
from twinserve.settings import Settings

TWINSERVE = Path(sys.executable).with_name("twinserve")
PATIENCE = 600  # seconds; the first start downloads GPT-2


def wait_until(condition, seconds=90):
    give_up_at = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up_at, "the condition never held"
        time.sleep(0.02)
    return result


def connect(url):
    return httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False)


def stream_events(response):
    data = (line.removeprefix("data: ") for line in response.iter_lines() if line)
    return (item if item == "[DONE]" else json.loads(item) for item in data)


def metric(client, name, **labels):
    """The sum of a metric's samples that have the given labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
        if sample.name == f"twinserve_{name}" and labels.items() <= sample.labels.items()
    )


def succeed(client, path, **body):
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def error_of(response, status):
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert set(error) == {"type", "message", "param"}
    return error


@dataclass
class Command:
    process: subprocess.Popen
    log_file: Path
    url: str = ""

    def log(self):
        lines = self.log_file.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def wait_for(self, message):
        def find():
            has_ended = self.process.poll() is not None
            entry = next((entry for entry in self.log() if entry["message"] == message), None)
            assert entry or not has_ended, self.log_file.read_text()
            return entry

        return wait_until(find, PATIENCE)


@contextmanager
def serve_command(folder, *flags, until="Ready"):
    """`twinserve serve` as a user starts it, once it has logged `until`."""
    log_file = folder / "serve.log"
    # Several threads, as users have, even where the tests themselves are given one.
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    with log_file.open("w") as log:
        process = subprocess.Popen(
            [TWINSERVE, "serve", "--port", "0", *flags], stderr=log, cwd=folder, env=environment
        )
    try:
        command = Command(process, log_file)
        command.url = command.wait_for("Listening")["url"]
        command.wait_for(until)
        yield command
    finally:
        process.kill()
        process.wait()


class Saboteur:
    """A real decoder that a test can hold still or break."""

    def __init__(self, decoder):
        self._decoder = decoder
        self.held = False
        self.steps_left = math.inf
        self.step_error = None

    def __getattr__(self, name):
        return getattr(self._decoder, name)

    def step(self):
        error, self.step_error = self.step_error, None
        if error is not None:
            raise error
        if self.held or not self.steps_left:
            time.sleep(0.005)
            return []
        self.steps_left -= 1
        return self._decoder.step()


@contextmanager
def serve_in_thread(load, **settings):
    """A server in this process, for tests that change its settings or reach into its models."""
    service = Service(Settings(port=0, shutdown_grace=0, **settings), load)
    server = Server(service)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with connect(server.url) as client:
            client.service, client.server = service, server
            yield client
    finally:
        server.should_exit = True
        thread.join()


def reload(client):
    """Reloads a server of `serve_in_thread` as SIGHUP would, and returns the outcome."""
    before = {name: metric(client, "reloads_total", outcome=name) for name in ("ok", "failed")}
    client.service.wants_reload = True
    wait_until(lambda: metric(client, "reloads_total") > sum(before.values()))
    return next(o for o in before if metric(client, "reloads_total", outcome=o) > before[o])


def sabotaged(models):
    fresh = {
        "steering": models.steering.decoder(models.steering.context_length),
        "translation": models.translator.decoder(),
    }
    return replace(models, decoders={name: Saboteur(decoder) for name, decoder in fresh.items()})

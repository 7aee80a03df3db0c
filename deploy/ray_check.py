"""Start deploy/ray-serve.yaml, kill one of its two replicas under load, and see service go on.

It starts a Ray cluster of its own. Run it in namespaces that have only loopback and that end every
process with it:

    sudo unshare --net --pid --fork --kill-child --mount-proc sh -c "ip link set lo up &&
      HF_HUB_OFFLINE=1 HF_HOME=$HOME/.cache/huggingface .venv/bin/python deploy/ray_check.py"
"""

import os
import re
import secrets
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

URL = "http://127.0.0.1:8000"
PATIENCE = 600  # seconds
STREAM = {"prompt": "The lake", "attributes": ["positive"], "max_tokens": 10, "stream": True}
CLUSTER_TOKEN = secrets.token_hex(32)

client = httpx.Client(timeout=PATIENCE, trust_env=False)


def start() -> None:
    scripts = Path(sys.executable).parent
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_AUTH_TOKEN=CLUSTER_TOKEN)
    head = ["--head", "--num-cpus=4", "--metrics-export-port=8080", "--disable-usage-stats"]
    subprocess.run([scripts / "ray", "start", *head], check=True)
    config = Path(__file__).with_name("ray-serve.yaml")
    subprocess.run([scripts / "serve", "deploy", config], check=True)


def wait_until(condition: Callable[[], object], what: str) -> None:
    started_at = time.monotonic()
    while not condition():
        if time.monotonic() - started_at > PATIENCE:
            sys.exit(f"Gave up waiting for {what}.")
        time.sleep(2)
    print(f"{what}: after {time.monotonic() - started_at:.0f} s", flush=True)


def ask_ray(url: str) -> httpx.Response:
    return client.get(url, headers={"Authorization": f"Bearer {CLUSTER_TOKEN}"}).raise_for_status()


def replica_pids() -> set[int]:
    applications = ask_ray("http://127.0.0.1:8265/api/serve/applications/").json()
    deployments = applications["applications"]["twinserve"]["deployments"].values()
    return {r["pid"] for d in deployments for r in d["replicas"] if r["state"] == "RUNNING"}


def by_replica(name: str, label: str = "") -> dict[str, float]:
    """A metric's series that have this label and are not 0."""
    series = rf'^ray_twinserve_{name}\{{(?=.*{label}).*\breplica="(\w+)".*\}} (\S+)$'
    found = re.findall(series, ask_ray("http://127.0.0.1:8080/metrics").text, re.MULTILINE)
    return {replica: float(value) for replica, value in found if float(value)}


def ask_each_kind() -> None:
    text, form = {"text": "A dog runs."}, {"source": "en", "target": "de"}
    for path, request in {
        "/generate": {"json": STREAM | {"stream": False}},
        "/score": {"json": text},
        "/translate": {"json": text},
        "/translate/file": {"data": form, "files": {"file": ("a.txt", text["text"])}},
        "/v1/completions": {"json": {"prompt": "The lake"}},
        "/libretranslate/translate": {"data": form | {"q": text["text"]}},
    }.items():
        print(path, client.post(URL + path, **request).raise_for_status().text[:200], flush=True)


def hang_up() -> None:
    """twinserve leaves it to Ray to cancel a request whose client has gone."""
    long = {"prompt": "The lake", "min_tokens": 1000, "max_tokens": 1000}
    with suppress(httpx.ReadTimeout):
        client.post(f"{URL}/generate", json=long, timeout=0.5)
    with client.stream("POST", f"{URL}/generate", json=long | {"stream": True}) as response:
        next(response.iter_lines())
    wait_until(lambda: sum(by_replica("requests_total", "cancelled").values()) == 2, "cancelling")


def stream(_: int) -> str:
    try:
        with client.stream("POST", f"{URL}/generate", json=STREAM) as response:
            events = [line for line in response.iter_lines() if line]
    except httpx.TransportError:
        return "cut off"
    if not response.is_success:
        return str(response.status_code)
    return "whole" if len(events) > 1 and events[-1] == "data: [DONE]" else "cut off"


def load(what: str, meanwhile: Callable[[], object] = lambda: None) -> Counter[str]:
    with ThreadPoolExecutor(8) as pool:
        streams = pool.map(stream, range(40))
        outcomes = Counter([next(streams)])
        meanwhile()
        outcomes.update(streams)
    print(f"40 streams from 8 clients, {what}: {dict(outcomes)}", flush=True)
    return outcomes


def main() -> None:
    start()
    wait_until(lambda: len(replica_pids()) == 2, "two replicas")
    ask_each_kind()
    hang_up()
    before = load("two replicas")
    wait_until(lambda: len(by_replica("generation_tokens_total")) == 2, "metrics from both")
    victim = min(replica_pids())
    load("while one is killed", lambda: os.kill(victim, signal.SIGKILL))
    after = load("straight afterwards")
    wait_until(lambda: len(replica_pids() - {victim}) == 2, "a new replica")
    if set(before + after) != {"whole"}:
        sys.exit("A stream failed that the killed replica did not hold.")


if __name__ == "__main__":
    main()

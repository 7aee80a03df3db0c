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
from pathlib import Path

import httpx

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


def tokens_by_replica() -> dict[str, float]:
    series = r'^ray_twinserve_generation_tokens_total\{.*\breplica="(\w+)".*\} (\S+)$'
    found = re.findall(series, ask_ray("http://127.0.0.1:8080/metrics").text, re.MULTILINE)
    return {replica: float(tokens) for replica, tokens in found if float(tokens)}


def stream(_: int) -> str:
    try:
        with client.stream("POST", "http://127.0.0.1:8000/generate", json=STREAM) as response:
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
    before = load("two replicas")
    wait_until(lambda: len(tokens_by_replica()) == 2, "metrics from both")
    print(f"tokens by replica: {tokens_by_replica()}")
    victim = min(replica_pids())
    load("while one is killed", lambda: os.kill(victim, signal.SIGKILL))
    after = load("straight afterwards")
    wait_until(lambda: len(replica_pids() - {victim}) == 2, "a new replica")
    if set(before + after) != {"whole"}:
        sys.exit("A stream failed that the killed replica did not hold.")


if __name__ == "__main__":
    main()

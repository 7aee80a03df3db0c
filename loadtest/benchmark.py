"""What batching gives: a running server's steered tokens a second, by the number of clients.

Every client streams requests of the same length, one after another. The client counts take
turns, and each figure is the median of the rounds, so that a noisy moment favours none of them.
"""

import argparse
import asyncio
import json
import os
import sys
import time
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

import httpx
import numpy as np

PROMPTS = ["The lake", "My neighbour's dog", "Last night", "The new restaurant", "In short,"]


@dataclass
class Measurements:
    tokens_a_second: list[float] = field(default_factory=list)
    first_token: list[float] = field(default_factory=list)
    between_tokens: list[float] = field(default_factory=list)


async def stream(
    client: httpx.AsyncClient, seed: int, options: argparse.Namespace, into: Measurements
) -> int:
    """Run one request, and return its number of tokens."""
    body = {
        "prompt": PROMPTS[seed % len(PROMPTS)],
        "attributes": options.attributes,
        "min_tokens": options.tokens,
        "max_tokens": options.tokens,
        "seed": seed,
        "stream": True,
    }
    times = [time.perf_counter()]
    async with client.stream("POST", "/generate", json=body) as response:
        if response.is_error:
            sys.exit(f"The server answered {(await response.aread()).decode()}")
        async for line in response.aiter_lines():
            if line.startswith("data: {"):
                times.append(time.perf_counter())
                last_event = json.loads(line.removeprefix("data: "))
    if "error" in last_event:
        sys.exit(f"A stream ended with {last_event}")
    first, *rest = (later - earlier for earlier, later in pairwise(times))
    into.first_token.append(first)
    into.between_tokens += rest
    return last_event["usage"]["completion_tokens"]


async def run_round(
    client: httpx.AsyncClient, clients: int, options: argparse.Namespace, into: Measurements
) -> None:
    async def one_client(number: int) -> int:
        seeds = range(number * options.requests, (number + 1) * options.requests)
        return sum([await stream(client, seed, options, into) for seed in seeds])

    started_at = time.perf_counter()
    tokens = sum(await asyncio.gather(*map(one_client, range(clients))))
    into.tokens_a_second.append(tokens / (time.perf_counter() - started_at))


async def measure(options: argparse.Namespace) -> dict[int, Measurements]:
    key = os.environ.get("TWINSERVE_API_KEY", "").partition(",")[0]
    async with httpx.AsyncClient(
        base_url=options.url,
        headers={"Authorization": f"Bearer {key}"} if key else None,
        timeout=600,
        limits=httpx.Limits(max_connections=None),
    ) as client:
        await stream(client, 0, options, Measurements())  # warms the server up
        model = (await client.get("/models")).json()["steering"]
        print(f"{model['name']} on {model['device']} in {model['precision']}\n")
        results = {clients: Measurements() for clients in options.clients}
        for _ in range(options.rounds):
            for clients, measurements in results.items():
                await run_round(client, clients, options, measurements)
    return results


def print_table(results: dict[int, Measurements]) -> None:
    def percentiles(seconds: list[float]) -> str:
        return " / ".join(f"{1000 * value:.0f}" for value in np.percentile(seconds, [50, 99]))

    print(
        "| clients | tokens a second | against the first row "
        "| first token, p50 / p99 (ms) | between tokens, p50 / p99 (ms) |"
    )
    print("| ---: " * 5 + "|")
    baseline = median(next(iter(results.values())).tokens_a_second)
    for clients, measured in results.items():
        rate = median(measured.tokens_a_second)
        print(
            f"| {clients} | {rate:.0f} | {rate / baseline:.1f}× "
            f"| {percentiles(measured.first_token)} | {percentiles(measured.between_tokens)} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--attributes", nargs="*", default=["positive"], help="none is plain")
    parser.add_argument("--tokens", type=int, default=50, help="in each request")
    parser.add_argument("--requests", type=int, default=3, help="of each client in a round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if min(*options.clients, options.tokens - 1, options.requests, options.rounds) < 1:
        parser.error("counts must be at least 1, and --tokens at least 2")
    try:
        print_table(asyncio.run(measure(options)))
    except httpx.TransportError as error:
        sys.exit(f"No answer from {options.url} ({error}). Start the server with `make serve`.")


if __name__ == "__main__":
    main()

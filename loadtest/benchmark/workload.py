"""What every engine is asked to do, and what is noted of it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple, Protocol

from tokenizers import Tokenizer

GPT2 = "openai-community/gpt2"
START = "<|endoftext|>"
TOP_P = 0.9
PROSE = Path(__file__).with_name("prose.txt")
SENTENCES = Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines()


class Scenario(NamedTuple):
    clients: int
    prompt_tokens: int
    new_tokens: int
    gap: float = 0.0  # seconds between arrivals
    shared_tokens: int = 0  # with which every prompt begins, before its own


class Request(NamedTuple):
    arrival: float  # seconds after the wave's start
    prompt: str
    seed: int


class Engine(Protocol):
    def generate(self, requests: Sequence[Request], new_tokens: int) -> list[list[float]]:
        """For each request, the times since the wave's start at which its tokens came."""


def wave(scenario: Scenario, tokenizer: Tokenizer, number: int) -> list[Request]:
    """One request from each client, with prompts from all over the prose."""
    tokens = tokenizer.encode(PROSE.read_text(encoding="utf-8")).ids
    requests = []
    for client in range(scenario.clients):
        seed = number * scenario.clients + client
        start = seed * 37 % (len(tokens) - scenario.prompt_tokens)
        own = tokens[start : start + scenario.prompt_tokens]
        prompt = tokenizer.decode(tokens[: scenario.shared_tokens] + own)
        requests.append(Request(client * scenario.gap, prompt, seed))
    return requests


def generation_bodies(
    tokenizer: Tokenizer, prompt_tokens: int, new_tokens: int, **fields: object
) -> list[dict[str, object]]:
    """Many requests for exactly `new_tokens`, which /generate and /v1/completions both take."""
    fields |= {"min_tokens": new_tokens, "max_tokens": new_tokens}
    requests = wave(Scenario(512, prompt_tokens, new_tokens), tokenizer, 0)
    return [{"prompt": request.prompt, "seed": request.seed} | fields for request in requests]


def sentences(count: int, number: int) -> list[str]:
    return [SENTENCES[(number * count + place) % len(SENTENCES)] for place in range(count)]


@dataclass
class Timings:
    """Of one engine in one scenario, in seconds."""

    waves: list[float] = field(default_factory=list)
    first_token: list[float] = field(default_factory=list)
    between_tokens: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return median(self.waves)

    def add(self, requests: Sequence[Request], times: Sequence[Sequence[float]]) -> None:
        self.waves.append(max(own[-1] for own in times))
        for request, own in zip(requests, times, strict=True):
            self.first_token.append(own[0] - request.arrival)
            self.between_tokens += [later - earlier for earlier, later in pairwise(own)]


def peak_memory(pid: int) -> int:
    """The most bytes that a process has had resident."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def cpu_seconds(pid: int) -> float:
    """The time that a process has computed for, in all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [columns, ["---"] * len(columns), *rows]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    print(f"\n## {title}\n\n{table}", flush=True)

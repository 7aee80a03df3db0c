"""Time a backbone over HTTP beside gpt2, for each byte of weights, and beside llama.cpp's server.

Every client streams a completion after a short prompt. Leave the machine idle.
"""

import argparse
import os
import re
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from loadtest.benchmark.served import ON_CPU, TWINSERVE, Server, serve
from loadtest.benchmark.workload import GPT2, TOP_P, Scenario, print_table, wave
from tokenizers import Tokenizer

from twinserve_models.steering.backbone.pretrained import load_pretrained

_PROMPT_TOKENS = 8
_REST = 0.05  # seconds, in which the last engine's threads stop spinning
_OWN = ("--only", "generation", "--no-prefix-cache")


class Engine(NamedTuple):
    server: Server
    weights: int
    fields: Mapping[str, object]

    def rate(self, scenario: Scenario, tokenizer: Tokenizer, number: int) -> float:
        """Tokens a second."""
        common = {"max_tokens": scenario.new_tokens, "ignore_eos": True, **self.fields}
        common |= {"stream": True, "stream_options": {"include_usage": True}}
        requests = wave(scenario, tokenizer, number)
        bodies = [(0, common | {"prompt": r.prompt, "seed": r.seed}) for r in requests]
        time.sleep(_REST)
        replies = self.server.post_all("/v1/completions", bodies)
        text = b"".join(piece for pieces in replies for _, piece in pieces)
        tokens = sum(map(int, re.findall(rb'"completion_tokens":(\d+)', text)))
        if tokens != scenario.clients * scenario.new_tokens:
            raise RuntimeError(f"A stream was cut short: {text[-1000:]!r}")
        return tokens / max(pieces[-1][0] for pieces in replies)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m loadtest.backbones", description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--heads", type=Path, help="from `twinserve adapt`, to time steering too")
    parser.add_argument("--gguf", type=Path, help="the same model in Q8_0, for llama.cpp")
    parser.add_argument("--llama-server", default="llama-server", help="built for this processor")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 16])
    parser.add_argument("--tokens", type=int, default=50, help="new tokens in each request")
    parser.add_argument("--rounds", type=int, default=5)
    return parser.parse_args()


def start(options: argparse.Namespace, stack: ExitStack) -> dict[str, Engine]:
    def weights_of(name: str) -> int:
        return sum(each.numel() for each in load_pretrained(name).network.parameters())

    plain = {"temperature": 1.0, "top_k": 40, "top_p": TOP_P}
    heads = ("--heads", options.heads) if options.heads else ()
    command = *TWINSERVE, "--device", "cpu", "--model", options.model, *heads, *_OWN
    own = Engine(stack.enter_context(serve(*command)), weights_of(options.model), plain)
    gpt2 = Engine(stack.enter_context(serve(*ON_CPU, *_OWN)), weights_of(GPT2), plain)
    engines = {"twinserve, gpt2": gpt2, "twinserve": own}
    if options.heads:
        engines["twinserve, steered"] = own._replace(fields={"attributes": ["positive"]})
    if options.gguf:
        slots, cores = max(options.clients), len(os.sched_getaffinity(0))
        command = options.llama_server, "--offline", "--model", options.gguf, "--threads", cores
        command += "--parallel", slots, "--ctx-size", 512 * slots, "--cache-ram", 0
        peer = stack.enter_context(serve(*command, "--no-op-offload", probe="/health"))
        engines["llama.cpp"] = Engine(peer, own.weights, plain | {"cache_prompt": False})
    return engines


def main() -> None:
    options, tokenizer = read_options(), Tokenizer.from_pretrained(GPT2)
    scenarios = [Scenario(n, _PROMPT_TOKENS, options.tokens) for n in options.clients]
    with ExitStack() as stack:
        engines = start(options, stack)
        rates = {(scenario, name): list[float]() for scenario in scenarios for name in engines}
        for engine in engines.values():
            engine.rate(Scenario(2, _PROMPT_TOKENS, 3), tokenizer, 0)
        for number in range(options.rounds):
            for (scenario, name), found in rates.items():
                found.append(engines[name].rate(scenario, tokenizer, number))
    rows = [
        [scenario.clients, name, f"{rate:.0f}", f"{rate * engines[name].weights / 1e9:.1f}"]
        for (scenario, name), rate in zip(rates, map(median, rates.values()), strict=True)
    ]
    print_table(options.model, ["clients", "engine", "tokens/s", "times GB of weights"], rows)


if __name__ == "__main__":
    main()

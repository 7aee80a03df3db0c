"""Measure twinserve over HTTP beside transformers, CTranslate2 and the matrix products alone.

It starts its own server and runs for about 15 minutes on two cores. Leave the machine idle.
"""

import argparse
import os
import re
import sys
from contextlib import ExitStack, closing
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from loadtest.benchmark import host
from loadtest.benchmark.isolated import Isolated
from loadtest.benchmark.parts import PLAIN, STEERED, Bench
from loadtest.benchmark.served import ON_CPU, Streams, serve
from loadtest.benchmark.workload import GPT2, PROSE, SENTENCES, Scenario, wave
from tokenizers import Tokenizer

PARTS = ("short", "staggered", "translation", "scaling", "long", "prefix", "fidelity")
OTHERS = ("transformers", "ctranslate2", "products")


def read_options() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "twinserve"
    parser = argparse.ArgumentParser(prog="python -m loadtest.benchmark", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=(*PARTS, "host"), default=(*PARTS, "host"))
    parser.add_argument("--beside", nargs="*", choices=OTHERS, default=OTHERS)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 4, 16, 32])
    parser.add_argument("--tokens", type=int, default=50, help="new tokens in each request")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=1.5, help="of each engine in a round")
    parser.add_argument("--text", type=Path, default=PROSE, help="UTF-8, for the perplexity")
    parser.add_argument("--cache", type=Path, default=cache, help="for CTranslate2's models")
    options = parser.parse_args()
    if min(*options.clients, options.tokens - 1, options.rounds) < 1:
        parser.error("counts must be at least 1, and --tokens at least 2")
    if not options.text.is_file():
        parser.error(f"there is no file {options.text}")
    return options


def prepare(options: argparse.Namespace, stack: ExitStack) -> Bench:
    """Start every engine, and give each a first request that is not measured."""

    def start(factory: str, *arguments: object) -> Isolated:
        return stack.enter_context(closing(Isolated(factory, *arguments)))

    peers, limits, t5 = {}, {}, None
    if "transformers" in options.beside:
        peers["transformers"] = start("peers:Transformers")
    if "ctranslate2" in options.beside:
        with closing(Isolated("peers:Conversions", options.cache)) as conversions:
            gpt2, t5_small = conversions.folders()
        for precision in ("float32", "int8"):
            peers[f"CTranslate2 {precision}"] = start("peers:CTranslate2", gpt2, precision)
        t5 = start("peers:T5Small", t5_small)
    if "products" in options.beside:
        for kernels in ("fbgemm", "twinserve"):
            limits[f"int8 products alone, {kernels}"] = start("limits:Products", kernels)

    tokenizer = Tokenizer.from_pretrained(GPT2)
    warm_up = wave(Scenario(2, 8, 3), tokenizer, 0)
    with serve(*ON_CPU):  # the first start may download and compile, so the second one is timed
        for engine in {**peers, **limits}.values():
            engine.generate(warm_up, 3)
        if t5 is not None:
            t5.translate(SENTENCES[:2], 3)
    server = stack.enter_context(serve(*ON_CPU, "--no-prefix-cache"))
    server.translate(SENTENCES[:2], together=True)
    own = {STEERED: Streams(server, ["positive"]), PLAIN: Streams(server, [])}
    own[STEERED].generate(warm_up, 3)
    return Bench(options, tokenizer, server, own, peers, limits, t5)


def main() -> None:
    options = read_options()
    if sys.platform != "linux":
        sys.exit("The benchmark runs on Linux only.")
    try:
        packages = ["torch", "numba", *(name for name in options.beside if name != "products")]
        versions = ", ".join(f"{name} {version(name)}" for name in packages)
    except PackageNotFoundError as error:
        sys.exit(f"{error.name} is missing. Run `make benchmark`, which installs it.")
    cores = len(os.sched_getaffinity(0))
    os.environ["OMP_NUM_THREADS"] = str(cores)
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{cores} cores of {cpu[1] if cpu else 'an unnamed CPU'}; {versions}", flush=True)

    if "host" in options.parts:
        host.report(options.rounds * options.seconds)
    if not set(options.parts) & set(PARTS):
        return
    with ExitStack() as stack:
        bench = prepare(options, stack)
        models = bench.server.client.get("/models").json()
        precision, seconds = models["steering"]["precision"], bench.server.seconds_to_ready
        print(f"twinserve runs {GPT2} in {precision}. A restart was ready in {seconds:.1f} s.")
        for part in PARTS:
            if part in options.parts:
                getattr(bench, part)()


if __name__ == "__main__":
    main()

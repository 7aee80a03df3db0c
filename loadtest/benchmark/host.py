"""The host's ceiling: how fast one core could feed a GPU that took no time at all."""

import os
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from loadtest.benchmark.isolated import Isolated
from loadtest.benchmark.served import serve
from loadtest.benchmark.workload import GPT2, generation_bodies, print_table
from tokenizers import Tokenizer

_CLIENTS = 256
_REPLIES = {"whole replies": False, "streamed": True}


def report(seconds: float) -> None:
    tokenizer = Tokenizer.from_pretrained(GPT2)
    bodies = generation_bodies(tokenizer, 8, 50, attributes=["positive"])
    rows = []
    with TemporaryDirectory() as folder:
        with closing(Isolated("instant:Host", Path(folder))) as host:
            for sequences in (_CLIENTS, 1):
                for kind, stream in _REPLIES.items():
                    step = host.step_seconds(bodies, sequences, stream, seconds)
                    rows.append([f"ms a step, {sequences} steered, {kind}", f"{1000 * step:.2f}"])
            rate = host.sentences_a_second(seconds)
            rows.append(["sentences a second into three languages", f"{rate:,.0f}"])

        command = sys.executable, "-m", "loadtest.benchmark.instant", "serve", "--device", "cpu"
        flags = "--model", folder, "--heads", f"{folder}/heads", "--precision", "float32"
        with serve(*command, *flags, "--max-queued-requests", 4 * _CLIENTS) as server:
            core = {min(os.sched_getaffinity(0))}
            for thread in Path(f"/proc/{server.pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), core)
            server.sustain("/generate", bodies, _CLIENTS, seconds / 3)
            for kind, stream in _REPLIES.items():
                own = [body | {"stream": stream} for body in bodies]
                run = server.sustain("/generate", own, _CLIENTS, seconds)
                load = f"tokens a second over HTTP, {_CLIENTS} clients, {kind}"
                rows.append([load, f"{run.tokens / run.cpu_seconds:,.0f}"])
    print_table("The host's ceiling, in CPU time on one core", ["measure", "result"], rows)

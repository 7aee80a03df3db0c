"""Each engine under the same loads. A measure yields the cells of its column, as it gets them."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from timeit import repeat
from typing import Any

import torch
from loadtest.benchmark.workload import (
    PROSE,
    SENTENCES,
    TOP_P,
    Scenario,
    generation_bodies,
    sentences,
)
from loadtest.gpu_check.parity import require
from loadtest.gpu_check.trial import Trial
from transformers import AutoModelForCausalLM

from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.steering.decoding.decoder import SteeringDecoder
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest

Cells = Iterator[tuple[str, str]]  # a row's name, and the figure

_SENTENCE = "ms a sentence into three languages"
_SENTENCES = "sentences a second into three languages, in lists"
H100_TARGETS = {
    "ms a token, 1 client, 8-token prompts": "1.8",
    "tokens a second, 64 clients, 8-token prompts": "20,000",
    "tokens a second, 256 clients, 8-token prompts": "40,000",
    _SENTENCE: "15",
    _SENTENCES: "1,000",
}


def in_process(trial: Trial, model: SteeredModel, decoder: SteeringDecoder) -> Cells:
    """With no HTTP, to tell the device's limit from the server's."""
    callers = map(str, count())  # no two are the same, so none finds its prompt in the cache

    def run(bodies: list[dict[str, object]]) -> None:
        fields = {"attributes": ["positive"], "streamed": False}
        requests = [GenerationRequest(**body, **fields, caller=next(callers)) for body in bodies]
        run_to_end(decoder, [model.prepare_generation(request) for request in requests])

    for load in trial.size.loads[:3]:
        yield _batch(load, partial(run, _bodies(trial, load)[: load.clients]))
    cache = sum(each.keys.nbytes + each.values.nbytes for each in decoder.caches)
    held = max(0, torch.cuda.memory_reserved(trial.device) - cache)
    yield "GB of the GPU for weights, heads and graphs", f"{held / 1e9:.1f}"


def served(trial: Trial) -> Cells:
    from loadtest.benchmark.served import TWINSERVE, serve  # late: only servers need httpx

    flags = ["--device", trial.device, *trial.model_flags, "--no-prefix-cache"]
    flags += [part for folder in trial.heads for part in ("--heads", folder)]
    seconds, clients = trial.size.seconds, trial.size.sentences // 4
    with serve(*TWINSERVE, *flags) as server:
        models = server.client.get("/models").json()
        for name in ("steering", "translation"):
            require(models[name]["fast_path"], f"its {name} is on the reference path")
        yield "seconds to start", f"{server.seconds_to_ready:.0f}"
        for load in trial.size.loads:
            bodies = _bodies(trial, load, attributes=["positive"])
            yield _sustained(trial, load, partial(server.sustain, "/generate", bodies))
        load = trial.size.loads[2]
        bodies = _bodies(trial, load, attributes=["positive"], stream=True)
        row, figure = _sustained(trial, load, partial(server.sustain, "/generate", bodies))
        yield f"{row}, streamed", figure

        alone = [{"text": text, "source": "en"} for text in SENTENCES]
        yield _SENTENCE, f"{1000 * server.sustain('/translate', alone, 1, seconds).latency:.1f}"
        each = trial.size.sentences
        lists = [{"text": sentences(each, number), "source": "en"} for number in range(clients)]
        run = server.sustain("/translate", lists, clients, seconds)
        yield _SENTENCES, f"{each * run.replies / run.seconds:,.0f}"


@torch.inference_mode()
def transformers(trial: Trial) -> Cells:
    """One unsteered batch in process, so it pays for no HTTP and no detokenising."""
    stock = AutoModelForCausalLM.from_pretrained(trial.model, dtype=torch.float16).to(trial.device)
    prose = torch.tensor(trial.tokenizer.encode(PROSE.read_text("utf-8")).ids, device=trial.device)

    def run(load: Scenario) -> None:
        prompts = prose.unfold(0, load.prompt_tokens, 1)[: load.clients]
        lengths = dict.fromkeys(("min_new_tokens", "max_new_tokens"), load.new_tokens)
        sampling = {"do_sample": True, "top_p": TOP_P, "top_k": 0, "pad_token_id": 0}
        stock.generate(
            prompts, attention_mask=torch.ones_like(prompts), **lengths, **sampling
        ).cpu()

    for load in trial.size.loads:
        yield _batch(load, partial(run, load))


def vllm(trial: Trial) -> Cells:
    """Unsteered, and with no seeds, which would slow its sampler."""
    from loadtest.benchmark.served import serve

    command = sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", trial.model
    with serve(*command, "--no-enable-prefix-caching", probe="/health") as server:
        yield "seconds to start", f"{server.seconds_to_ready:.0f}"
        for load in trial.size.loads:
            bodies = _bodies(trial, load, model=trial.model, top_p=TOP_P, seed=None)
            yield _sustained(trial, load, partial(server.sustain, "/v1/completions", bodies))


def _bodies(trial: Trial, load: Scenario, **fields: object) -> list[dict[str, object]]:
    return generation_bodies(trial.tokenizer, load.prompt_tokens, load.new_tokens, **fields)


def _batch(load: Scenario, run: Callable[[], object]) -> tuple[str, str]:
    """The faster of two runs, since the first warms up."""
    return _cell(load, load.clients * load.new_tokens / min(repeat(run, repeat=2, number=1)))


def _sustained(trial: Trial, load: Scenario, sustain: Callable[..., Any]) -> tuple[str, str]:
    sustain(load.clients, trial.size.seconds / 10)
    run = sustain(load.clients, trial.size.seconds)
    return _cell(load, run.tokens / run.seconds)


def _cell(load: Scenario, rate: float) -> tuple[str, str]:
    prompts = f"{load.prompt_tokens}-token prompts"
    if load.clients == 1:
        return f"ms a token, 1 client, {prompts}", f"{1000 / rate:.2f}"
    return f"tokens a second, {load.clients} clients, {prompts}", f"{rate:,.0f}"

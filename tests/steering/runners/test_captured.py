"""The GPU's runner, on whatever device there is. A CPU interprets Triton and records the graphs."""

from collections import Counter
from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM

from recording import Recording
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.graphs import steps_up_to
from twinserve_models.steering.backbone import paged
from twinserve_models.steering.heads.network import AboutHead
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest as Request
from twinserve_models.steering.requests import ScoreRequest
from twinserve_models.steering.runners import captured, check, choice
from twinserve_models.steering.sampling import gpu

CPU = torch.device("cpu")
GRAPHS = {"has_graphs": True, "max_sequences": 4, "chunk_tokens": 12, "idle_chunk_tokens": 60}
STEERED = Request(prompt=[0, 11, 12], attributes=["positive"], max_tokens=4, seed=1, logprobs=2)
MIXED = [
    STEERED,
    replace(STEERED, prompt=range(20, 40), attributes={"sports": 0.5, "negative": -1}, echo=True),
    replace(STEERED, prompt=range(20, 30), attributes=[], logit_bias={7: 3}, n=2, max_tokens=3),
    replace(STEERED, preset="paper", seed=2, max_tokens=2),  # more candidates than a graph takes
]


@pytest.fixture(autouse=True)
def recorded(device, monkeypatch):
    if device == CPU:
        monkeypatch.setattr(choice, "capture_for", lambda _: Recording)


@pytest.fixture
def unchecked(monkeypatch):
    """The interpreter is slow, so the check at start-up runs in its own tests only."""
    monkeypatch.setattr(check, "check_against_reference", lambda *_: None)


def guided(small_model, device, **limits):
    main, guide = small_model("gpt2", device), small_model("guide", device)
    model = SteeredModel(main.backbone, guide.head_sets, guide.backbone)
    model.limits = replace(model.limits, **limits)
    return model


def generate(model, decoder, requests):
    results = run_to_end(decoder, [model.prepare_generation(request) for request in requests])
    return [choice for result in results for choice in result.choices]


@pytest.mark.parametrize("kind", ["guided gpt2", "llama"])
def test_graphs_write_and_score_what_the_cpu_does(kind, small_model, device, unchecked):
    def load(device, **limits):
        if kind == "llama":
            return small_model(kind, device, **limits)
        return guided(small_model, device, **limits)

    model, on_cpu = load(device, **GRAPHS), load(CPU)
    decoder = model.decoder(1024)
    assert model.fallback is None
    for cache in decoder.caches:
        cache.keys.fill_(torch.nan), cache.values.fill_(torch.nan)
    expected = [choice for result in on_cpu.generate(MIXED) for choice in result.choices]
    for own, other in zip(generate(model, decoder, MIXED), expected, strict=True):
        assert own.text == other.text
        assert own.attributes == pytest.approx(other.attributes, abs=1e-4)
        for token, same in zip(own.tokens, other.tokens, strict=True):
            assert token.logprob == pytest.approx(same.logprob, abs=1e-3)
            assert dict(token.alternatives) == pytest.approx(dict(same.alternatives), abs=1e-3)
    request = ScoreRequest(text="the of and a")
    [own], [other] = (
        run_to_end(decoder, [model.job_factory.score(request)]),
        on_cpu.score([request]),
    )
    assert own.logprob == pytest.approx(other.logprob, abs=1e-3)
    assert own.attributes == pytest.approx(other.attributes, abs=1e-4)


def test_float16_passes_its_check_and_rates_tokens_as_transformers_does(small_model, device):
    plain = small_model("gpt2", device, "float16", **GRAPHS)
    about = AboutHead("an encoder", 16, plain.backbone.width, 64).requires_grad_(False)
    model = SteeredModel(plain.backbone, [replace(plain.head_sets[0], about=about)])
    model.limits = plain.limits
    decoder = model.decoder(1024)
    assert (model.describe()["fast_path"], model.fallback) == (True, None)
    [choice] = generate(model, decoder, [replace(STEERED, echo=True, max_tokens=2)])
    tokens = torch.tensor([token.id for token in choice.tokens])
    stock = AutoModelForCausalLM.from_pretrained(model.name).requires_grad_(False)
    expected = stock(tokens[None]).logits[0, :-1].log_softmax(1).gather(1, tokens[1:, None])[:, 0]
    assert [token.logprob for token in choice.tokens[1:]] == pytest.approx(expected, abs=0.05)


def test_a_step_makes_one_transfer_each_way(small_model, device, unchecked, monkeypatch):
    model, calls = small_model("guide", device, **GRAPHS), Counter()
    decoder = model.decoder(1024)
    for name in ("upload", "download"):
        real = getattr(captured, name)
        monkeypatch.setattr(captured, name, lambda *a, n=name, f=real: calls.update([n]) or f(*a))
    for request in MIXED[:3]:
        decoder.add(model.prepare_generation(replace(request, n=1)))
        decoder.step()
    assert calls == {"upload": 3, "download": 3}


def no_compiler(monkeypatch):
    def fail(*_):
        raise RuntimeError("Failed to find C compiler.\nPlease specify via CC.")

    monkeypatch.setattr(captured, "read_paged", fail)
    return "RuntimeError: Failed to find C compiler."


def wrong_attention(monkeypatch):
    attend = paged.PagedAttention.__call__
    monkeypatch.setattr(paged.PagedAttention, "__call__", lambda *a: attend(*a[:-1], 0.0))
    return "Scores differ from the reference's"


def no_penalties(monkeypatch):
    monkeypatch.setattr(gpu.GraphSampler, "_penalise", lambda _, logits, *__: logits)
    return "draws differ from the reference's"


@pytest.mark.parametrize("break_it", [no_compiler, wrong_attention, no_penalties])
def test_the_reference_serves_if_the_fast_path_is_broken(
    break_it, small_model, device, monkeypatch, caplog
):
    cause, model = break_it(monkeypatch), small_model("guide", device, **GRAPHS)
    decoder = model.decoder(1024)
    assert model.describe()["fast_path"] is False
    assert cause in model.describe()["fallback"]
    assert f"reference path, which is far slower. {model.fallback}" in caplog.text
    [expected] = small_model("guide", CPU).generate([STEERED])
    assert generate(model, decoder, [STEERED])[0].text == expected.choices[0].text


@pytest.mark.parametrize("largest", [1, 5, 272, 2048])
def test_padding_to_a_graph_wastes_under_a_third(largest):
    sizes = steps_up_to(largest)
    for rows in range(1, largest + 1):
        assert 3 * rows > 2 * next(size for size in sizes if size >= rows)

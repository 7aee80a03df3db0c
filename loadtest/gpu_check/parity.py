"""Each check raises AssertionError if the device's results differ from their reference."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace

import torch
from loadtest.gpu_check.models import Pair

from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.steering.decoding.decoder import SteeringDecoder
from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.presets import PAPER, PLAIN, STEERED
from twinserve_models.steering.requests import Choice, GenerationRequest
from twinserve_models.steering.sampling.gpu import StaticSampler
from twinserve_models.steering.sampling.interface import Draw

_STEERED = GenerationRequest(
    prompt=[0, 11, 12], attributes=["positive"], min_tokens=16, max_tokens=16, seed=1, logprobs=0
)
_MIXED = [
    _STEERED,
    replace(_STEERED, prompt=range(20, 320), attributes={"sports": 0.5, "negative": -1}),
    replace(_STEERED, prompt=range(60), attributes=[], top_k=50, temperature=0.7),
    replace(_STEERED, preset="paper", top_p=0.5, seed=2),
]


def generate(
    model: SteeredModel, decoder: SteeringDecoder, requests: Sequence[GenerationRequest]
) -> list[Choice]:
    results = run_to_end(decoder, [model.prepare_generation(request) for request in requests])
    return [result.choices[0] for result in results]


def logprobs_equal_transformers(model: SteeredModel, decoder: SteeringDecoder, pair: Pair) -> None:
    device = model.backbone.device
    stock = copy.deepcopy(pair.main.network).to(device)
    stock.set_attn_implementation("eager")
    tolerance = {"float32": 0.005, "float16": 0.2, "bfloat16": 1.0}[model.precision]
    for request, choice in zip(_MIXED, generate(model, decoder, _MIXED), strict=True):
        written = torch.tensor([token.id for token in choice.tokens], device=device)
        tokens = torch.cat([written.new_tensor(request.prompt), written])
        logprobs = stock(tokens[None]).logits[0, -len(written) - 1 : -1].log_softmax(1)
        expected = logprobs.gather(1, written[:, None])[:, 0].cpu()
        own = torch.tensor([token.logprob for token in choice.tokens])
        torch.testing.assert_close(own, expected, atol=tolerance, rtol=0)


def graphs_equal_eager(model: SteeredModel, decoder: SteeringDecoder) -> None:
    eager = [result.choices[0].text for result in model.generate(_MIXED)]
    assert [choice.text for choice in generate(model, decoder, _MIXED)] == eager


def alone_equals_mixed(model: SteeredModel, decoder: SteeringDecoder) -> None:
    alone = [generate(model, decoder, [request])[0].text for request in _MIXED]
    assert [choice.text for choice in generate(model, decoder, _MIXED)] == alone


def sampler_equals_the_cpus(model: SteeredModel) -> None:
    """The tests compare the same sampler, on the CPU, with a transcription of the paper."""
    source = model.guide or model.backbone
    torch.manual_seed(0)
    logits, states = 5 * torch.randn(12, source.vocabulary_size), torch.randn(12, source.width)
    kinds = [(PLAIN, {}), (STEERED, {"positive": 1}), (PAPER, {"sports": -1})] * 4
    draws = [Draw(settings, strengths, (row,)) for row, (settings, strengths) in enumerate(kinds)]

    def tokens_on(device: torch.device) -> list[int]:
        backbone = SimpleNamespace(**vars(source))
        backbone.device, backbone.embeddings = device, source.embeddings.to(device)
        attributes = Attributes(copy.deepcopy(model.head_sets), backbone, None)
        sampler = StaticSampler(attributes, source.vocabulary_size, None)
        return sampler(logits.to(device), states.to(device), draws).tokens

    assert tokens_on(source.device) == tokens_on(torch.device("cpu"))

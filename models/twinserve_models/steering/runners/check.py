"""The check that the GPU's fast path has to pass at start-up, on the device and model at hand."""

from dataclasses import replace

import numpy as np
import torch

from twinserve_models.steering.backbone.slots import RESERVED_SLOTS
from twinserve_models.steering.heads.descriptions import CUE, CUES, Description
from twinserve_models.steering.lanes import Rules
from twinserve_models.steering.presets import PLAIN, STEERED
from twinserve_models.steering.runners.captured import CapturedRunner
from twinserve_models.steering.runners.eager import EagerRunner
from twinserve_models.steering.runners.interface import Batch, Parts
from twinserve_models.steering.sampling.interface import Draws, uniforms
from twinserve_models.steering.sampling.reference import ReferenceSampler

# Of the mean error in a log-probability or a head's probability. A single one may be 8 times that.
_TOLERANCES = {"float32": 0.002, "float16": 0.04, "bfloat16": 0.25}
_PROMPTS = (70, 18, 1)  # longer than the kernel's block, longer than its tile, and empty
# For each pass, stretches of (lane, first position, rows). The last two or three rows draw.
_PASSES = (
    ([(0, 0, 37), (1, 0, 18), (2, 0, 1)], 2),
    ([(0, 37, 33), (1, 18, 1), (2, 1, 1)], 3),
    ([(0, 70, 1), (1, 19, 1), (2, 2, 1)], 3),
)
_SAMPLES = 24


class MismatchError(Exception):
    """The fast path's results are not the reference's."""


@torch.inference_mode()
def check_against_reference(runner: CapturedRunner, parts: Parts) -> None:
    """It uses the first lanes, which must be free, and the reserved slots."""
    _fill_lanes(parts)
    sampler = ReferenceSampler(parts.attributes, parts.lanes, parts.kinds)
    _check_passes(runner, parts, sampler)
    _check_sampler(runner, parts, sampler)


def _fill_lanes(parts: Parts) -> None:
    """Ragged sequences that repeat themselves, in scattered slots of a cache that holds NaN."""
    random, lanes = np.random.default_rng(0), parts.lanes
    words = random.integers(parts.backbones[0].vocabulary_size, size=12)
    strengths = dict(zip(parts.attributes.names, (1.0, -0.5), strict=False))
    descriptions = {}
    if (about := parts.attributes.about) is not None:
        last_layer = (random.normal(size=about.head.width + 1) / 16).astype(np.float32)
        cues = np.zeros(CUES, CUE)
        cues[:3] = [(word, 0.3) for word in words[:3]]
        descriptions["about"], strengths["about"] = Description(last_layer, cues), 1.0
    penalised = replace(PLAIN, repetition_penalty=1.3, frequency_penalty=0.2, no_repeat_ngram=2)
    rules = [
        Rules(20, 1, STEERED, strengths, descriptions=descriptions),
        Rules(6, 0, penalised, min_tokens=50, logit_bias={int(words[0]): 2.0}),
        Rules(1, 0, replace(PLAIN, temperature=0)),
    ]
    slots = np.split(
        random.permutation(np.arange(1, RESERVED_SLOTS)), np.cumsum(np.add(_PROMPTS, len(_PASSES)))
    )
    for lane, length in enumerate(_PROMPTS):
        lanes.set_rules(lane, rules[lane])
        lanes.write("tokens", lane, random.choice(words, length))
        lanes.write("slots", lane, slots[lane])
    for cache in parts.caches:
        cache.keys[:, 1:RESERVED_SLOTS] = cache.values[:, 1:RESERVED_SLOTS] = torch.nan


def _check_passes(runner: CapturedRunner, parts: Parts, sampler: ReferenceSampler) -> None:
    """The reference reads the tokens that the fast path has drawn, and must rate them alike."""
    caches = [backbone.new_cache(RESERVED_SLOTS) for backbone in parts.backbones]
    reference = EagerRunner(replace(parts, caches=caches), sampler)
    tolerance, errors = _TOLERANCES[parts.backbones[0].precision], []
    for number, (stretches, draws) in enumerate(_PASSES):
        lanes = np.concatenate([np.full(rows, lane) for lane, _, rows in stretches])
        positions = np.concatenate([first + np.arange(rows) for _, first, rows in stretches])
        batch = Batch(lanes, positions, uniforms(0, number, range(draws)), np.arange(len(lanes)), 1)
        own = runner.start(batch)()
        parts.lanes.tables.tokens[lanes[-draws:], positions[-draws:] + 1] = own.tokens
        expected = reference.start(batch._replace(uniforms=np.empty(0)))()
        is_heard = parts.lanes.settings["is_heard"][lanes] > 0
        errors += [
            own.ratings[:, 0] - expected.ratings[:, 0],
            (own.heard - expected.heard)[is_heard].flatten(),
            own.ratings[-1:, 0] - expected.ratings[-1:, 2],  # the greedy lane took the likeliest
        ]
    for error in (np.abs(np.concatenate(errors[kind::3])) for kind in range(3)):
        if len(error) and not (error.mean() <= tolerance and error.max() <= 8 * tolerance):
            raise MismatchError(f"Scores differ from the reference's by up to {error.max():.3g}.")


def _check_sampler(runner: CapturedRunner, parts: Parts, sampler: ReferenceSampler) -> None:
    """Given the same logits, in which the lanes' own tokens are likely, both draw the same."""
    device, generator = parts.attributes.device, torch.Generator().manual_seed(0)
    lanes = np.arange(_SAMPLES) % 2
    draws = Draws(lanes, np.array(_PROMPTS)[lanes] - 1, uniforms(0, 0, range(_SAMPLES)))
    logits = 4 * torch.randn(_SAMPLES, parts.backbones[0].vocabulary_size, generator=generator)
    logits[:, parts.lanes.tables.tokens[0, : _PROMPTS[0]]] = logits.amax(1, keepdim=True) - 2
    logits = (logits + torch.rand(logits.shape, generator=generator)).to(device)
    states = torch.randn(_SAMPLES, parts.attributes.state_width, generator=generator).to(device)
    with torch.accelerator.device_index(device.index):
        rows, positions, numbers = (torch.from_numpy(column).to(device) for column in draws)
        own = runner.stages.sampler(logits, states, rows, positions, numbers).cpu().numpy()
    # Rounding may tip one draw over the edge between two tokens.
    if (wrong := int((own != sampler(logits, states, lanes, draws).tokens).sum())) > 1:
        raise MismatchError(f"{wrong} of {_SAMPLES} draws differ from the reference's.")

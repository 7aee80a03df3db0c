"""The GPU's kernels for descriptions. A row that has none costs next to nothing."""

# Triton reads annotations as its own types, so tensors, which are pointers here, have none.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators, allow-untyped-calls

import triton
import triton.language as tl


@triton.jit
def add_cues(
    scores,
    tokens,
    strengths,
    cues,
    lanes,
    positions,
    prompt_end,
    description_count,
    attribute_weight,
    settings_stride: tl.constexpr,
    token_stride: tl.constexpr,
    size: tl.constexpr,
    room: tl.constexpr,
    cue_count: tl.constexpr,
    memory: tl.constexpr,
    fade: tl.constexpr,
):
    """As `CUE` says. A program takes one row, and a lane has `room` for so many descriptions."""
    row, ages = tl.program_id(0), tl.arange(0, memory)
    lane, last, own = tl.load(lanes + row), tl.load(positions + row), row * settings_stride
    latest = tokens + lane * token_stride + last
    recent = tl.load(latest - ages, last - ages >= tl.load(prompt_end + own).to(tl.int64), -1)
    fades = tl.exp(ages * tl.log(tl.full([memory], fade, tl.float32)))
    for number in range(tl.load(description_count + own).to(tl.int32)):
        cue = cues + ((lane * room + number) * cue_count + tl.arange(0, cue_count)) * 2
        token, weight = tl.load(cue).to(tl.int64), tl.load(cue + 1).to(tl.float32)
        uses = tl.sum(tl.where(token[:, None] == recent[None, :], fades[None, :], 0.0), 1)
        strength = tl.maximum(tl.load(strengths + lane * room + number).to(tl.float32), 0.0)
        left = tl.maximum(1 - tl.sum(uses * weight, 0), 0.0)
        bonus = tl.load(attribute_weight + own) * strength * left * weight
        tl.atomic_add(scores + row * size + token, bonus, sem="relaxed")
        tl.debug_barrier()  # descriptions may share a token, and the order decides the rounding


@triton.jit
def add_evidence(
    evidence,
    candidates,
    prefixes,
    prefix_gates,
    token_gates,
    strengths,
    last_layers,
    lanes,
    description_count,
    settings_stride: tl.constexpr,
    count,
    room: tl.constexpr,
    width: tl.constexpr,
    padded_width: tl.constexpr,
    block: tl.constexpr,
):
    """`Attributes.about_evidence`. A program takes a block of a row's `count` candidates."""
    row = tl.program_id(0)
    descriptions = tl.load(description_count + row * settings_stride).to(tl.int32)
    if descriptions > 0:
        places, units = tl.program_id(1) * block + tl.arange(0, block), tl.arange(0, padded_width)
        at, is_candidate, is_unit = row * count + places, places < count, units < width
        token = token_gates + tl.load(candidates + at, is_candidate, 0)[:, None] * 3 * width + units
        prefix = prefix_gates + row * 3 * width + units
        reset = tl.sigmoid(_gate(token, prefix, is_unit, 1.0))
        update = tl.sigmoid(_gate(token + width, prefix + width, is_unit, 1.0))
        new = 2 * tl.sigmoid(2 * _gate(token + 2 * width, prefix + 2 * width, is_unit, reset)) - 1
        old = tl.load(prefixes + row * width + units, is_unit, 0.0)[None, :]
        features = tl.maximum(new + update * (old - new), 0.0)

        first, total = tl.load(lanes + row) * room, tl.load(evidence + at, is_candidate, 0.0)
        for number in range(descriptions):
            layer = last_layers + (first + number) * (width + 1)
            weights = tl.load(layer + units, is_unit, 0.0).to(tl.float32)
            logits = tl.sum(features * weights[None, :], 1) + tl.load(layer + width).to(tl.float32)
            strength = tl.load(strengths + first + number).to(tl.float32)
            logits = tl.where(strength < 0, -logits, logits)
            log_p = tl.minimum(logits, 0.0) - tl.log(1 + tl.exp(-tl.abs(logits)))
            total += tl.abs(strength) * log_p
        tl.store(evidence + at, total, is_candidate)


@triton.jit
def _gate(token, prefix, is_unit, factor):
    return tl.load(token, is_unit[None, :], 0.0) + factor * tl.load(prefix, is_unit, 0.0)[None, :]

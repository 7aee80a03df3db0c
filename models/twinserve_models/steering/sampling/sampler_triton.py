"""The GPU's kernels for what `reference.py` does with loops. A program takes one row."""

# Triton reads annotations as its own types, so tensors, which are pointers here, have none.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators, allow-untyped-calls

import triton
import triton.language as tl


@triton.jit
def penalise(
    logits,
    scores,
    tokens,
    biased,
    biases,
    starts_word,
    ends,
    lanes,
    positions,
    prompt_start,
    prompt_end,
    min_tokens,
    bias_count,
    repetition_penalty,
    presence_penalty,
    frequency_penalty,
    no_repeat_ngram,
    settings_stride: tl.constexpr,
    token_stride: tl.constexpr,
    bias_stride: tl.constexpr,
    size: tl.constexpr,
    end_count: tl.constexpr,
    long_run: tl.constexpr,
    block: tl.constexpr,
):
    """Change `scores`, a copy of `logits`.

    A token may come many times. What counts once is stored as a function of the untouched logit,
    what counts each time is added atomically, and barriers keep the stages in order.
    """
    row, steps = tl.program_id(0), tl.arange(0, block)
    logits, scores, own = logits + row * size, scores + row * size, row * settings_stride
    lane, length = tl.load(lanes + row), tl.load(positions + row).to(tl.int32) + 1
    history, first = tokens + lane * token_stride, tl.load(prompt_end + own).to(tl.int32)
    factor, ngram = tl.load(repetition_penalty + own), tl.load(no_repeat_ngram + own).to(tl.int32)

    if factor != 1:
        own_start = tl.load(prompt_start + own).to(tl.int32)
        _count_once(logits, scores, history, own_start, first, factor, 0.0, block)
    tl.debug_barrier()
    _count_once(
        logits, scores, history, first, length, factor, tl.load(presence_penalty + own), block
    )
    tl.debug_barrier()

    count = tl.load(bias_count + own).to(tl.int32)
    for start in range(0, count, block):
        at, is_bias = lane * bias_stride + start + steps, start + steps < count
        bias = tl.load(biases + at, is_bias, 0.0).to(tl.float32)
        tl.atomic_add(scores + tl.load(biased + at, is_bias, 0), bias, is_bias, sem="relaxed")
    tl.debug_barrier()

    for start in range(first, length, block):
        places = start + steps
        is_written = places < length
        token = tl.load(history + places, is_written, 0)
        # How many of the written tokens before each place are also the last ones.
        run = tl.zeros([block], tl.int32)
        for back in range(1, tl.minimum(long_run * ngram, length - first)):
            is_open = is_written & (run == back - 1) & (places - back >= first)
            before = tl.load(history + places - back, is_open, -1)
            run += (before == tl.load(history + length - back)).to(tl.int32)
        limit = tl.where(tl.load(starts_word + token), ngram, long_run * ngram)
        is_barred = (ngram > 0) & (run >= limit - 1)
        change = tl.where(is_barred, -float("inf"), -tl.load(frequency_penalty + own))
        tl.atomic_add(scores + token, change, is_written, sem="relaxed")
    tl.debug_barrier()

    if length - first < tl.load(min_tokens + own):
        for start in range(0, end_count, block):
            is_end = start + steps < end_count
            tl.store(scores + tl.load(ends + start + steps, is_end, 0), -float("inf"), is_end)


@triton.jit
def _count_once(logits, scores, history, first, stop, factor, penalty, block: tl.constexpr):
    for start in range(first, stop, block):
        places = start + tl.arange(0, block)
        token = tl.load(history + places, places < stop, 0)
        logit = tl.load(logits + token)
        damped = tl.where(logit > 0, tl.div_rn(logit, factor), logit * factor)
        tl.store(scores + token, damped - penalty, places < stop)


@triton.jit
def draw_by_rejection(
    scores,
    uniforms,
    tokens,
    temperature,
    top_p,
    top_k,
    is_steered,
    settings_stride: tl.constexpr,
    size: tl.constexpr,
    block: tl.constexpr,
    blocks: tl.constexpr,
):
    """Replace the token of a plain row that has no cap. A round is one sweep over its scores."""
    row, steps = tl.program_id(0), tl.arange(0, block)
    scores, own = scores + row * size, row * settings_stride
    if (tl.load(top_k + own) == size) & (tl.load(is_steered + own) == 0):
        tops = tl.full([block], -float("inf"), tl.float32)
        for start in range(0, size, block):
            tops = tl.maximum(
                tops, tl.load(scores + start + steps, start + steps < size, -float("inf"))
            )
        top, coldness = tl.max(tops, 0), 1 / tl.load(temperature + own)
        bar = tl.full([], -float("inf"), tl.float32)
        masses = _masses(scores, bar, top, coldness, size, block, blocks)
        mass, uniform = tl.sum(masses, 0), tl.load(uniforms + row)
        goal = mass * tl.load(top_p + own)
        # The bar rises in every round, and NaN fails the comparison, so the loop ends.
        is_open = mass > 0
        while is_open:
            number, left = _cross(masses, uniform.to(tl.float32) * mass, blocks)
            weights = _weights(scores, number * block, bar, top, coldness, size, block)
            place, _ = _cross(weights, left, block)
            tl.store(tokens + row, number * block + place)
            bar = tl.load(scores + number * block + place)
            masses = _masses(scores, bar, top, coldness, size, block, blocks)
            mass = tl.sum(masses, 0)
            is_open = (mass > 0) & (mass >= goal)
            state = ((uniform * 2**48).to(tl.int64) * 0x5DEECE66D + 11) & (2**48 - 1)
            uniform = state.to(tl.float64) / 2**48


@triton.jit
def _weights(scores, start, bar, top, coldness, size: tl.constexpr, block: tl.constexpr):
    """Of one block's tokens, or 0 where the score is not above `bar`."""
    places = start + tl.arange(0, block)
    score = tl.load(scores + places, places < size, -float("inf"))
    return tl.where(score > bar, tl.exp((score - top) * coldness), 0.0)


@triton.jit
def _masses(
    scores, bar, top, coldness, size: tl.constexpr, block: tl.constexpr, blocks: tl.constexpr
):
    masses = tl.zeros([blocks], tl.float32)
    for start in range(0, size, block):
        mass = tl.sum(_weights(scores, start, bar, top, coldness, size, block), 0)
        masses = tl.where(tl.arange(0, blocks) * block == start, mass, masses)
    return masses


@triton.jit
def _cross(weights, target, count: tl.constexpr):
    """The place of some weight at which the running sum reaches `target`, and what is left of
    `target` before it. If rounding keeps the sum short, it is the last such place."""
    places = tl.arange(0, count)
    last = tl.max(tl.where(weights > 0, places, 0), 0)
    place = tl.min(tl.where((weights > 0) & (tl.cumsum(weights, 0) >= target), places, last), 0)
    return place, target - tl.sum(tl.where(places < place, weights, 0.0), 0)

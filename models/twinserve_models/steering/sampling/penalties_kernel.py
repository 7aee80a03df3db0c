"""What a sequence's past and its request do to the logits of its next token."""

import numpy as np

from twinserve_models.kernels.compiling import Array, inlined, kernel
from twinserve_models.steering.lanes import Tables
from twinserve_models.steering.sampling.interface import Draws, TokenKinds


@kernel
def penalise(
    logits: Array,
    tables: Tables[Array],
    settings: Array,
    draws: Draws,
    kinds: TokenKinds,
    long_run: int,
) -> None:
    """Change `logits` in place, as `reference.penalise` does. `settings` are the draws'."""
    is_seen = np.empty(logits.shape[1], np.bool_)
    for row in range(len(logits)):
        own, lane, scores = settings[row], draws.lanes[row], logits[row]
        history = tables.tokens[lane, : draws.positions[row] + 1]
        written = history[int(own.prompt_end) :]
        if own.repetition_penalty != 1:
            factor = np.float32(own.repetition_penalty)
            is_seen[:] = False
            for token in history[int(own.prompt_start) :]:
                if not is_seen[token]:
                    score = scores[token]
                    scores[token] = score / factor if score > 0 else score * factor
                is_seen[token] = True
        for place in range(int(own.bias_count)):
            scores[tables.biased[lane, place]] += tables.biases[lane, place]
        is_seen[:] = False
        for place, token in enumerate(written):
            scores[token] -= own.frequency_penalty + own.presence_penalty * (not is_seen[token])
            is_seen[token] = True
            size = int(own.no_repeat_ngram) * (1 if kinds.starts_word[token] else long_run)
            if size and _follows_the_same(written, place, size - 1):
                scores[token] = -np.inf
        if len(written) < own.min_tokens:
            for token in kinds.ends:
                scores[token] = -np.inf


@kernel
def add_cues(
    logits: Array, tables: Tables[Array], cues: Array, settings: Array, draws: Draws, fades: Array
) -> None:
    """As `CUE` says. `cues` are all lanes', and `fades` has a factor for each age of a token."""
    for row in range(len(logits)):
        own, lane = settings[row], draws.lanes[row]
        history = tables.tokens[lane, : draws.positions[row] + 1]
        for number in range(int(own.description_count)):
            used = 0.0
            for age in range(min(len(fades), len(history) - int(own.prompt_end))):
                for cue in cues[lane, number]:
                    used += (cue.token == history[-1 - age]) * cue.weight * fades[age]
            strength = max(tables.about_strengths[lane, number], 0)
            gain = own.attribute_weight * strength * max(1 - used, 0)
            for cue in cues[lane, number]:
                logits[row, int(cue.token)] += gain * cue.weight


@inlined
def _follows_the_same(written: Array, place: int, count: int) -> bool:
    """Whether the `count` tokens before `place` are also the last."""
    back = 1
    while back <= min(count, place) and written[place - back] == written[len(written) - back]:
        back += 1
    return back > count

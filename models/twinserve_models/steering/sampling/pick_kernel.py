"""Eq. 9 and 11: weigh the candidates by their evidence, filter them, and draw one."""

import numpy as np

from twinserve_models.kernels.compiling import Array, in_parallel, kernel, own_share
from twinserve_models.kernels.vectors import LANES, exponentiate
from twinserve_models.steering.sampling.interface import Draws
from twinserve_models.steering.sampling.nucleus_kernel import (
    Candidates,
    descending,
    mass_of,
    shortest_start,
)
from twinserve_models.steering.sampling.prose_kernel import (
    FUNCTION_WORD,
    GROWTH,
    MEMORY,
    penalise_keywords,
    run_of,
)


@kernel
def pick(
    threads: int,
    table: Array,
    draws: Draws,
    found: Candidates,
    histories: Array,
    stems: Array,
    tokens: Array,
) -> None:
    in_parallel(_pick_share, threads, (table, draws, found, histories, stems, tokens))


@kernel
def _pick_share(
    table: Array, draws: Draws, found: Candidates, histories: Array, stems: Array, tokens: Array
) -> None:
    room = np.empty(found.weights.shape[1] + LANES, np.float32)
    for row in own_share(len(table)):
        settings, count = table[row], found.counts[row]
        weights = found.weights[row, :count]
        if settings.is_steered:
            written = histories[
                draws.lanes[row], int(settings.prompt_end) : draws.positions[row] + 1
            ]
            recent, own = stems[written[::-1][:MEMORY]], stems[found.tokens[row, :count]]
            plain, evidence, weights = weights, found.evidence[row, :count], room[:count]
            scores, enough = np.log(plain), np.log(settings.ease_off)
            for place in range(count):
                evidence[place] = min(evidence[place], enough)
                scores[place] += settings.attribute_weight * evidence[place]
            penalise_keywords(scores, own, recent, settings.keyword_penalty)
            if settings.attribute_top_p < 1:
                goal = exponentiate(scores, 1.0, room) * settings.attribute_top_p
                order = descending(evidence)
                for place in order[shortest_start(weights[order], goal) :]:
                    scores[place] = -np.inf
            if settings.grammar_floor:
                share = settings.grammar_floor * GROWTH ** run_of(recent) / mass_of(plain)
                floor = np.log(share * exponentiate(scores, 1.0, room)) + max(scores)
                for place in range(count):
                    if own[place] == FUNCTION_WORD:
                        scores[place] = max(scores[place], floor + np.log(plain[place]))
            exponentiate(scores, 1 / settings.temperature, room)
        place = shortest_start(weights, draws.uniforms[row] * mass_of(weights)) - 1
        tokens[row] = found.tokens[row, place]

"""What keeps a steered text prose. Heads like a keyword however often it comes, and never "the".

`keyword_penalty` is taken from a word's score for each of the last MEMORY tokens that has its stem,
times FADE for every token since. `grammar_floor` is the share of its plain probability that a
function word keeps, times GROWTH for every token since the last one, up to LONGEST_RUN of them.
"""

import numpy as np

from twinserve_models.kernels.compiling import Array, inlined

MEMORY = 32
FADE = 0.95
GROWTH = 1.6
LONGEST_RUN = 12
# In place of a stem's number.
FUNCTION_WORD = -1
NO_WORD = -2


@inlined
def penalise_keywords(scores: Array, stems: Array, recent: Array, penalty: float) -> None:
    for stem in recent:
        if stem >= 0:
            for place in range(len(scores)):
                scores[place] -= np.float32(penalty) * (stems[place] == stem)
        penalty *= FADE


@inlined
def run_of(recent: Array) -> int:
    """How many tokens have been written since a function word."""
    run = 0
    while run < min(len(recent), LONGEST_RUN) and recent[run] != FUNCTION_WORD:
        run += 1
    return run

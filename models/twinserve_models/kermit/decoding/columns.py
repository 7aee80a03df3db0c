"""Canvases as a table of int32 with a row for each token, which is all that a round reads.

A slot belongs to the token on its left. A row of zeros is padding. An inserted token starts as a
copy of its left neighbour's row, so what holds for a whole segment is simply in all of its rows.
"""

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.int32]
ONE = 2**20  # stands for 1 in the columns that hold real numbers

COLUMNS = 24
(
    # Of the token:
    PIECE,
    CASE,
    LINK,
    PHRASE,  # the number of the given phrase that it belongs to, from 1
    IS_TIED,  # its slot is inside that phrase
    IS_BANNED,  # its piece must not be written again
    LOGPROB,  # with which it was inserted
    EMPTY_LOGPROB,  # of its slot, in the latest round
    SPELLS,  # it went into or onto a word in the latest round
    OPENS,
    IS_FIRST,  # of its beam
    RATING,  # of its slot in the latest round; until then, that of the slot that it went into
    # Of its segment:
    IS_TOKEN,
    LANGUAGE,
    TAGS,  # in a source, a count has its own too
    INSISTS,  # on the address that its tags ask for
    SEGMENT,
    BRANCH,  # from 1; 0 in a source
    MAX_TOKENS,
    PLACEHOLDERS,  # a bit for each one that it must hold
    FIRST_RANK,  # until the first round: how many likelier tokens to pass over
    IS_SERIAL,  # its draft takes only one token a round
    TEMPERATURE,
    SEED,
) = range(COLUMNS)


class Opens:
    """The largest unit that begins at a token. numpy is slow to read an enum."""

    CANVAS = 0
    DRAFT = 1  # one branch's targets, which see each other
    SEGMENT = 2
    NOTHING = 3

"""Who sees whom: a token reads its own version of a canvas's targets, and the sources."""

import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

# From queries, keys and values to what was heard, each [rows, tokens, width].
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


def masked_attention(rotation: Tensor, canvas: Tensor, version: Tensor) -> Attend:
    """The reference, for any device. `canvas` and `version` are [rows, tokens]."""
    read = version[:, None, None, :]
    sees = (canvas[:, None, :, None] == canvas[:, None, None, :]) & (
        (version[:, None, :, None] == read) | (read == 0)
    )
    mask = torch.where(sees, 0.0, -math.inf)

    def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        own_rotation, own_mask = rotation.to(query.dtype), mask.to(query.dtype)
        query, key, value = (
            part.unflatten(-1, (-1, rotation.shape[-1])).transpose(1, 2).contiguous()
            for part in (query, key, value)
        )
        query, key = _rotate(query, own_rotation), _rotate(key, own_rotation)
        return _attend(query, key, value, own_mask).transpose(1, 2).flatten(2)

    return attend


def spans_of(canvas: NDArray[np.int64], version: NDArray[np.int64]) -> NDArray[np.int64]:
    """The same rule for kernels, from flat fields: a row for each run of tokens that see alike.

    It holds where the run starts and ends, and then where the sources that it also reads do.
    """
    opens_canvas = np.diff(canvas, prepend=-1) != 0
    starts = np.flatnonzero(opens_canvas | (np.diff(version, prepend=-1) != 0))
    ends = np.append(starts[1:], len(canvas))
    first = np.maximum.accumulate(np.arange(len(starts)) * opens_canvas[starts])
    reads_sources = (version[starts] != 0) & (version[starts[first]] == 0)
    return np.stack([starts, ends, starts[first] * reads_sources, ends[first] * reads_sources], 1)


def rotation_of(angles: Tensor, head_width: int) -> Tensor:
    """Factors for `_rotate`, from the angles [rows, tokens, pairs] of the pairs that turn."""
    angles = F.pad(angles, (0, head_width // 2 - angles.shape[-1]))
    angles = torch.cat([-angles, angles], -1)[:, None]
    return torch.stack([angles.cos(), angles.sin()])


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.is_cuda:
        return F.scaled_dot_product_attention(query, key, value, mask)
    # On rows this short the fused CPU kernel is slower, and its backward pass several times so.
    scores = torch.add(mask, query @ key.mT, alpha=query.shape[-1] ** -0.5)
    return scores.softmax(-1) @ value


def _rotate(vectors: Tensor, rotation: Tensor) -> Tensor:
    """Turn each pair of coordinates that lie half a vector apart."""
    cos, sin = rotation
    return torch.addcmul(vectors * cos, vectors.roll(vectors.shape[-1] // 2, -1), sin)

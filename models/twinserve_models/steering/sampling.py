"""Choosing each row's next token: nucleus sampling, plain or attribute-driven (Eq. 9 to 11)."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.steering.presets import Sampling

__all__ = ["Draw", "Evidence", "sample", "top_k"]

# Row numbers and their candidate tokens [rows, k] to the candidates' log p(attributes) [rows, k].
Evidence = Callable[[list[int], Tensor], Tensor]

_GREEDY = 1e-6  # a temperature that leaves only the best token, and overflows nothing
_MAX_CANDIDATES = 16_384  # given to the heads at once, unless one row has more
_BLOCK = 16


@dataclass(frozen=True)
class Draw:
    """How one row is to be sampled."""

    settings: Sampling
    is_steered: bool
    key: tuple[int, ...]  # seed, choice and position: all that the random numbers depend on

    def uniform(self, attempt: int = 0) -> float:
        """A number in (0, 1] that float32 holds exactly."""
        digest = hashlib.blake2b(repr((*self.key, attempt)).encode(), digest_size=3).digest()
        return (int.from_bytes(digest) + 1) / 2**24


def sample(logits: Tensor, draws: Sequence[Draw], evidence: Evidence) -> list[int]:
    """One token for each row of `logits` [rows, vocabulary]. Like rows are sampled together."""
    groups: dict[tuple[bool, int], list[int]] = defaultdict(list)
    for row, draw in enumerate(draws):
        groups[draw.is_steered, min(draw.settings.top_k, logits.shape[1])].append(row)
    tokens = torch.empty(len(draws), dtype=torch.long, device=logits.device)
    for (is_steered, cap), group in groups.items():
        size = max(1, _MAX_CANDIDATES // cap) if cap else 1 if is_steered else len(group)
        for start in range(0, len(group), size):
            rows = group[start : start + size]
            own_logits = logits if len(rows) == len(logits) else logits[rows]
            own_draws = [draws[row] for row in rows]
            if is_steered:
                probabilities, ids = _nucleus(own_logits, cap, own_draws)
                places = _steer(probabilities, evidence(rows, ids), own_draws)
            elif cap:
                probabilities, ids = _nucleus(_heat(own_logits, own_draws), cap, own_draws)
                places = _pick(probabilities, own_draws)
            else:
                tokens[rows] = _sample_by_rejection(_heat(own_logits, own_draws), own_draws)
                continue
            tokens[rows] = ids.gather(1, places)[:, 0]
    return tokens.tolist()


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(k)`, faster: the best k lie in the k blocks with the highest maxima."""
    blocks = -(-scores.shape[1] // _BLOCK)
    if 4 * k > blocks:
        values, ids = scores.topk(k)
        return values, ids
    padded = F.pad(scores, (0, blocks * _BLOCK - scores.shape[1]), value=-torch.inf)
    # A block takes every `blocks`-th score, so that its maximum is a vector operation.
    best = padded.unflatten(1, (_BLOCK, blocks)).amax(1).topk(k, sorted=False).indices
    offsets = torch.arange(_BLOCK, device=scores.device)[:, None] * blocks
    members = (best[:, None] + offsets).flatten(1)
    values, places = padded.gather(1, members).topk(k)
    return values, members.gather(1, places).clamp_(max=scores.shape[1] - 1)


def _nucleus(logits: Tensor, cap: int, draws: Sequence[Draw]) -> tuple[Tensor, Tensor]:
    """Eq. 10: the likeliest tokens' probabilities, zero outside the nucleus, and their ids."""
    top_p = _column(logits, [draw.settings.top_p for draw in draws])
    if cap:
        values, ids = top_k(logits, cap)
        probabilities = values.softmax(1)
        return probabilities * _reaches(probabilities, top_p), ids
    everything, k = logits.softmax(1), 256
    while True:
        k = min(k, logits.shape[1])
        probabilities, ids = top_k(everything, k)
        is_inside = _reaches(probabilities, top_p)
        size = int(is_inside.sum(1).max())
        if size < k or k == logits.shape[1]:
            return (probabilities * is_inside)[:, :size], ids[:, :size]
        k *= 8


def _steer(probabilities: Tensor, evidence: Tensor, draws: Sequence[Draw]) -> Tensor:
    """Eq. 9 and 11: weigh the nucleus by the evidence, filter it, and pick a place [rows, 1]."""
    weight = _column(evidence, [draw.settings.attribute_weight for draw in draws])
    top_p = _column(evidence, [draw.settings.attribute_top_p for draw in draws])
    scores = probabilities.log() + weight * evidence
    order = evidence.masked_fill(probabilities == 0, -torch.inf).argsort(
        dim=1, descending=True, stable=True
    )
    is_kept = _reaches(scores.softmax(1).gather(1, order), top_p)
    scores = scores.masked_fill(~is_kept.scatter(1, order, is_kept), -torch.inf)
    # Temperature comes last: a cold nucleus would leave the heads nothing to choose from.
    return _pick(_heat(scores, draws).softmax(1), draws)


def _sample_by_rejection(logits: Tensor, draws: Sequence[Draw]) -> Tensor:
    """Exact top-p sampling with no sort.

    Draw from all tokens. If the likelier ones already reach top-p, the token lies outside the
    nucleus, and so do all that are no likelier: draw again from the rest.
    """
    tokens = torch.empty(len(draws), dtype=torch.long, device=logits.device)
    rows = list(range(len(draws)))
    weights = logits.softmax(1)
    for attempt in count():
        picked = _pick(weights, [draws[row] for row in rows], attempt)
        tokens[rows] = picked[:, 0]
        weights = weights * (weights > weights.gather(1, picked))
        again = [
            place
            for place, mass in enumerate(weights.sum(1).tolist())
            if mass > 0 and mass >= draws[rows[place]].settings.top_p
        ]
        if not again:
            break
        rows, weights = [rows[place] for place in again], weights[again]
    return tokens


def _reaches(probabilities: Tensor, mass: Tensor) -> Tensor:
    """Marks each row's shortest start whose sum reaches `mass`, the crossing token included."""
    return F.pad(probabilities.cumsum(1)[:, :-1] < mass, (1, 0), value=True)


def _heat(logits: Tensor, draws: Sequence[Draw]) -> Tensor:
    temperatures = [max(draw.settings.temperature, _GREEDY) for draw in draws]
    if all(temperature == 1 for temperature in temperatures):
        return logits
    return (logits - logits.amax(1, keepdim=True)).div_(_column(logits, temperatures))


def _pick(weights: Tensor, draws: Sequence[Draw], attempt: int = 0) -> Tensor:
    """A place [rows, 1] in each row, in proportion to its weight."""
    sums = weights.cumsum(1)
    targets = _column(sums, [draw.uniform(attempt) for draw in draws]) * sums[:, -1:]
    return torch.searchsorted(sums, targets).clamp_(max=sums.shape[1] - 1)


def _column(like: Tensor, values: list[float]) -> Tensor:
    return like.new_tensor(values)[:, None]

"""The insertion loss with balanced-tree weights (Stern et al. 2019, the Insertion Transformer)."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.kermit.network.canvas import PackedTokens
from twinserve_models.kermit.network.network import Network
from twinserve_models.training.translator.shortlists import Shortlist

_LENGTH_WEIGHT = 0.1


def insertion_loss(
    network: Network, batch: Sequence[Tensor], shortlists: Sequence[Shortlist] = ()
) -> Tensor:
    """The sum over all slots of the losses on emptiness, gap length, case and piece.

    `batch` holds a Batch's arrays. Without `shortlists`, no shape depends on their values.
    """
    return slot_loss(network, network.token_states(PackedTokens(*batch[0])), batch, shortlists)


def slot_loss(
    network: Network, states: Tensor, batch: Sequence[Tensor], shortlists: Sequence[Shortlist] = ()
) -> Tensor:
    """The part of `insertion_loss` that comes after the blocks."""
    _, neighbours, gap, (lacking, _, piece, case), pieces, weights = batch
    slots = network.slot_states(*(states.index_select(0, side) for side in neighbours))
    empty, log_length = network.gap_logits(slots)
    length = gap.clamp(min=0).float()
    emptiness = F.binary_cross_entropy_with_logits(empty, (gap == 0).float(), reduction="none")
    # Poisson deviance: zero at the true length.
    deviance = log_length.exp() - length * (1 + log_length) + torch.xlogy(length, length)
    loss = ((emptiness + _LENGTH_WEIGHT * deviance) * (gap >= 0)).sum()

    slots = slots.index_select(0, lacking)
    cases = F.cross_entropy(network.case_logits(slots, piece), case, reduction="none")
    loss = loss + (cases * weights.sum(1)).sum()
    if not shortlists:
        logprobs = network.piece_logits(slots).log_softmax(-1, dtype=torch.float32)
        return loss - (logprobs.gather(1, pieces) * weights).sum()

    # One look-up for all the lists, since each has a gradient as large as the whole table.
    candidates = torch.cat([each.candidates for each in shortlists])
    sizes = [len(each.candidates) for each in shortlists]
    tables = network.piece(candidates).split(sizes)
    biases = network.piece_bias.index_select(0, candidates).split(sizes)
    slots = slots * network.slot_gain
    for each, table, bias in zip(shortlists, tables, biases, strict=True):
        logits = F.linear(slots.index_select(0, each.rows), table, bias - each.log_chance)
        loss = loss + _PieceLoss.apply(logits, each.pieces, weights[each.rows])  # type: ignore[no-untyped-call]
    return loss


class _PieceLoss(torch.autograd.Function):
    """Cross-entropy against a few weighted pieces a slot, whose weights sum to 1.

    Its gradient is the softmax less the weights, which autograd takes four passes to find.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, pieces: Tensor, weights: Tensor) -> Tensor:
        softmax = logits.softmax(-1)
        loss = -(weights * softmax.gather(1, pieces).float().clamp(min=1e-30).log()).sum()
        ctx.save_for_backward(softmax.scatter_add_(1, pieces, -weights.to(softmax.dtype)))
        return loss

    @staticmethod
    def backward(ctx: Any, *scales: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * scales[0], None, None

"""The insertion loss with balanced-tree weights (Stern et al. 2019, the Insertion Transformer)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.kermit.network.canvas import PackedTokens
from twinserve_models.kermit.network.network import Network
from twinserve_models.training.translator.shortlists import Shortlist

_LENGTH_WEIGHT = 0.1


class Prediction(NamedTuple):
    """Logits: two for every slot, and the others for the slots that lack a token."""

    empty: Tensor
    log_length: Tensor
    cases: Tensor
    pieces: list[Tensor]  # for each shortlist, or one of all pieces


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
    _, _, gap, (_, _, _, case), pieces, weights = batch
    own = predict(network, states, batch, shortlists)
    loss = (_gap_loss(own, (gap == 0).float(), gap.clamp(min=0).float()) * (gap >= 0)).sum()
    loss = loss + (F.cross_entropy(own.cases, case, reduction="none") * weights.sum(1)).sum()
    if not shortlists:
        logprobs = own.pieces[0].log_softmax(-1, dtype=torch.float32)
        return loss - (logprobs.gather(1, pieces) * weights).sum()
    for each, logits in zip(shortlists, own.pieces, strict=True):
        loss = loss + _PieceLoss.apply(logits, each.pieces, weights[each.rows])  # type: ignore[no-untyped-call]
    return loss


def imitation_loss(own: Prediction, wanted: Prediction) -> Tensor:
    """The same, with another network's answers as the targets. Every slot must be in use."""
    loss = _gap_loss(own, wanted.empty.sigmoid(), wanted.log_length.exp()).sum()
    for logits, target in zip(
        [own.cases, *own.pieces], [wanted.cases, *wanted.pieces], strict=True
    ):
        loss = loss + F.cross_entropy(logits, target.softmax(-1), reduction="sum")
    return loss


def predict(
    network: Network, states: Tensor, batch: Sequence[Tensor], shortlists: Sequence[Shortlist]
) -> Prediction:
    _, neighbours, _, (lacking, _, piece, _), _, _ = batch
    slots = network.slot_states(*(states.index_select(0, side) for side in neighbours))
    empty, log_length = network.gap_logits(slots)
    slots = slots.index_select(0, lacking)
    cases = network.case_logits(slots, piece)
    if not shortlists:
        return Prediction(empty, log_length, cases, [network.piece_logits(slots)])

    # One look-up for all the lists, since each has a gradient as large as the whole table.
    candidates = torch.cat([each.candidates for each in shortlists])
    sizes = [len(each.candidates) for each in shortlists]
    tables = network.piece(candidates).split(sizes)
    biases = network.piece_bias.index_select(0, candidates).split(sizes)
    slots = slots * network.slot_gain
    pieces = [
        F.linear(slots.index_select(0, each.rows), table, bias - each.log_chance)
        for each, table, bias in zip(shortlists, tables, biases, strict=True)
    ]
    return Prediction(empty, log_length, cases, pieces)


def _gap_loss(own: Prediction, is_empty: Tensor, length: Tensor) -> Tensor:
    emptiness = F.binary_cross_entropy_with_logits(own.empty, is_empty, reduction="none")
    # Poisson deviance: zero at the true length.
    deviance = own.log_length.exp() - length * (1 + own.log_length) + torch.xlogy(length, length)
    return emptiness + _LENGTH_WEIGHT * deviance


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

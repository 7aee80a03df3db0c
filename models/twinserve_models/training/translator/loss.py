"""The insertion loss with balanced-tree weights (Stern et al. 2019, the Insertion Transformer)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.kermit.network.canvas import Segment, Token, pack
from twinserve_models.kermit.network.network import Network
from twinserve_models.kermit.network.tree import tree_weights

_LENGTH_WEIGHT = 0.1


@dataclass(frozen=True)
class Example:
    canvas: list[Segment]
    gaps: list[list[Token]]  # the tokens that each slot lacks


def insertion_loss(network: Network, examples: Sequence[Example], temperature: float) -> Tensor:
    """The sum over all slots of the losses on emptiness, gap length, piece and case."""
    device = network.piece.weight.device
    slots = network(pack([example.canvas for example in examples], device))
    gaps = [gap for example in examples for gap in example.gaps]
    lengths = torch.tensor([len(gap) for gap in gaps], dtype=torch.float32, device=device)
    empty, log_length = network.gap_logits(slots)
    loss = F.binary_cross_entropy_with_logits(empty, (lengths == 0).float(), reduction="sum")
    # Poisson deviance: zero at the true length.
    deviance = log_length.exp() - lengths * (1 + log_length) + torch.xlogy(lengths, lengths)
    loss = loss + _LENGTH_WEIGHT * deviance.sum()

    gaps = [gap for gap in gaps if gap]
    if not gaps:
        return loss
    slots = slots[lengths > 0]
    missing = [(slot, token.piece, token.case) for slot, gap in enumerate(gaps) for token in gap]
    slot, piece, case = torch.tensor(missing, device=device).unbind(-1)
    weights = torch.tensor(
        [weight for gap in gaps for weight in tree_weights(len(gap), temperature)], device=device
    )
    case_logits = network.case_logits(slots.index_select(0, slot), piece)
    loss = loss + (weights * F.cross_entropy(case_logits, case, reduction="none")).sum()
    logits = network.piece_logits(slots)
    piece_loss: Tensor = _PieceLoss.apply(logits, slot, piece, weights)  # type: ignore[no-untyped-call]
    return loss + piece_loss


class _PieceLoss(torch.autograd.Function):
    """Cross-entropy against a few weighted pieces a slot, whose weights sum to 1.

    Its gradient is the softmax less the weights. Autograd takes four passes over the vocabulary
    to find that, which is a tenth of a training step on a CPU.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, slot: Tensor, piece: Tensor, weights: Tensor) -> Tensor:
        softmax = logits.softmax(-1)
        loss = -(weights * softmax[slot, piece].float().clamp(min=1e-30).log()).sum()
        softmax.index_put_((slot, piece), -weights.to(softmax.dtype), accumulate=True)
        ctx.save_for_backward(softmax)
        return loss

    @staticmethod
    def backward(ctx: Any, *scales: Tensor) -> tuple[Tensor, None, None, None]:
        return ctx.saved_tensors[0] * scales[0], None, None, None

"""A head's verdict on a whole text."""

import torch
from torch import Tensor

from twinserve_models.steering.heads.network import GeminiHead


def predict_label(head: GeminiHead, states: Tensor) -> str:
    """The label that scoring rates highest: its mean weighs each token by its position."""
    logits = head.normal(head.encode_prefix(states[1:].to(head.state_mean)))
    positions = torch.arange(1, len(states)).to(logits)
    return head.labels[int((positions @ logits.sigmoid()).argmax())]

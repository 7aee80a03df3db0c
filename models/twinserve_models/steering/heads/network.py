"""The Gemini discriminators.

Equation numbers in this package are those of Liu et al., "Bridging the Gap Between Training and
Inference of Bayesian Controllable Language Models".
"""

import torch
from torch import Tensor, nn

__all__ = ["GeminiHead"]

_MAX_DEVIATIONS = 6.0  # position 0 lies far outside the other states


class GeminiHead(nn.Module):
    """A normal and a faster discriminator for the labels of one data set, one logit a label.

    The normal one classifies a prefix from its last state. The faster one predicts that logit
    from the state before and the last token's embedding, so it can rate tokens not yet read.
    """

    state_mean: Tensor
    state_spread: Tensor
    embedding_mean: Tensor
    embedding_spread: Tensor

    def __init__(self, labels: list[str], backbone_width: int, width: int) -> None:
        super().__init__()
        self.labels = labels
        self.width = width
        self.shared = nn.Linear(backbone_width, width)  # W_g
        self.output = nn.Linear(width, len(labels), bias=False)  # W_0
        self.token_gates = nn.Linear(backbone_width, 3 * width)  # W_1r, W_1z, W_1n
        self.prefix_gates = nn.Linear(width, 3 * width)  # W_2r, W_2z, W_2n
        for name in ("state", "embedding"):
            self.register_buffer(f"{name}_mean", torch.zeros(backbone_width))
            self.register_buffer(f"{name}_spread", torch.ones(backbone_width))

    def standardise(self, states: Tensor) -> Tensor:
        deviations = (states - self.state_mean).div_(self.state_spread)
        return deviations.clamp_(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)

    def standardise_embeddings(self, embeddings: Tensor) -> Tensor:
        return (embeddings - self.embedding_mean) / self.embedding_spread

    def encode_prefix(self, states: Tensor) -> Tensor:
        """[..., backbone_width] to the paper's g before its ReLU, [..., width]."""
        prefix: Tensor = self.shared(self.standardise(states))
        return prefix

    def encode_token(self, embeddings: Tensor) -> Tensor:
        """[..., backbone_width] to the token's share of the three gates, [..., 3 * width]."""
        gates: Tensor = self.token_gates(self.standardise_embeddings(embeddings))
        return gates

    def normal(self, prefix: Tensor) -> Tensor:
        """Eq. 12: logits [..., labels] of an encoded prefix."""
        logits: Tensor = self.output(prefix.relu())
        return logits

    def faster(self, prefix: Tensor, token: Tensor) -> Tensor:
        """Eq. 13: logits [..., labels] of an encoded prefix and next token, which broadcast."""
        sizes = [2 * self.width, self.width]
        token_gates, token_new = token.split(sizes, -1)
        prefix_gates, prefix_new = self.prefix_gates(prefix).split(sizes, -1)
        reset, update = (token_gates + prefix_gates).sigmoid_().chunk(2, -1)
        new = torch.addcmul(token_new, reset, prefix_new).tanh_()
        logits: Tensor = self.output(torch.lerp(new, prefix, update).relu_())
        return logits

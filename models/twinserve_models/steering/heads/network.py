"""The Gemini discriminators.

Equation numbers in this package are those of Liu et al., "Bridging the Gap Between Training and
Inference of Bayesian Controllable Language Models".
"""

import copy
from collections.abc import Set
from typing import Self

import torch
from torch import Tensor, nn

_MAX_DEVIATIONS = 6.0  # position 0 lies far outside the other states
# A text this much nearer to a description than usual scores 0.5. Ask for more, and steering is
# never content, and piles up keywords.
_FITTING_DEVIATIONS = 2.0


class Discriminators(nn.Module):
    """A normal and a faster discriminator.

    The normal one rates a prefix from its last state. The faster one predicts that rating
    from the state before and the last token's embedding, so it can rate tokens not yet read.
    """

    state_mean: Tensor
    state_spread: Tensor
    embedding_mean: Tensor
    embedding_spread: Tensor

    def __init__(self, outputs: int, backbone_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.shared = nn.Linear(backbone_width, width)  # W_g
        self.output = nn.Linear(width, outputs, bias=False)  # W_0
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
        """Eq. 12: [..., outputs] of an encoded prefix."""
        outputs: Tensor = self.output(prefix.relu())
        return outputs

    def faster(self, prefix: Tensor, token: Tensor) -> Tensor:
        """Eq. 13: [..., outputs] of an encoded prefix and next token, which broadcast."""
        outputs: Tensor = self.output(self.mix(prefix, token))
        return outputs

    def mix(self, prefix: Tensor, token: Tensor) -> Tensor:
        """What the faster discriminator gives its last layer, [..., width]."""
        sizes = [2 * self.width, self.width]
        token_gates, token_new = token.split(sizes, -1)
        prefix_gates, prefix_new = self.prefix_gates(prefix).split(sizes, -1)
        reset, update = (token_gates + prefix_gates).sigmoid_().chunk(2, -1)
        new = torch.addcmul(token_new, reset, prefix_new).tanh_()
        return torch.lerp(new, prefix, update).relu_()


class GeminiHead(Discriminators):
    """For the labels of one data set, with one logit a label."""

    def __init__(self, labels: list[str], backbone_width: int, width: int) -> None:
        super().__init__(len(labels), backbone_width, width)
        self.labels = labels

    def without(self, labels: Set[str]) -> Self:
        rows = [row for row, label in enumerate(self.labels) if label not in labels]
        head = copy.deepcopy(self)
        head.labels = [self.labels[row] for row in rows]
        head.output.weight = nn.Parameter(self.output.weight[rows], requires_grad=False)
        return head


class AboutHead(Discriminators):
    """Its output is a sentence encoder's embedding of the text around a token.

    A description's embedding is then all that it takes to make a last layer for that description.
    """

    centre: Tensor  # of the embeddings of words
    word_map: Tensor  # from the encoder's input for a word to, roughly, that word's embedding
    feature_mean: Tensor  # of the last layer's input, over the texts that it was trained on
    feature_root: Tensor  # a square root of that input's covariance

    def __init__(self, encoder: str, size: int, backbone_width: int, width: int) -> None:
        super().__init__(size, backbone_width, width)
        self.encoder = encoder
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("word_map", torch.eye(size))
        self.register_buffer("feature_mean", torch.zeros(width))
        self.register_buffer("feature_root", torch.eye(width))

    def last_layer(self, embedding: Tensor) -> Tensor:
        """Weights and then a bias, [width + 1], which give the logit that a text fits."""
        weights = (embedding - self.centre) @ self.output.weight
        weights = weights / (weights @ self.feature_root).norm()
        return torch.cat([weights, -_FITTING_DEVIATIONS - (weights @ self.feature_mean)[None]])

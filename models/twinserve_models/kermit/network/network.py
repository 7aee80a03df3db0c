"""The KERMIT network: one transformer with no causal mask, and the outputs of its slots."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.kermit.network.canvas import LINKS, Case, PackedCanvases

_POSITIONS = 64  # tokens further from an end of their segment share the last embedding


@dataclass(frozen=True)
class NetworkShape:
    layers: int = 6
    width: int = 256
    heads: int = 4
    hidden: int = 768


class Network(nn.Module):
    """Reads canvases and says, for each slot, whether a token is missing there and which."""

    def __init__(self, shape: NetworkShape, pieces: int, languages: int) -> None:
        super().__init__()
        self.shape = shape
        width = shape.width
        self.piece = _embedding(pieces, width, scale=1.0)
        self.case = _embedding(len(Case), width)
        self.link = _embedding(LINKS + 1, width)
        self.language = _embedding(languages, width)
        self.is_open = _embedding(2, width)
        self.position = _embedding(_POSITIONS, width, scale=0.1)
        self.remaining = _embedding(_POSITIONS, width, scale=0.1)
        self.blocks = Blocks(Block(shape) for _ in range(shape.layers))
        self.slot_projection = nn.Linear(2 * width, width, bias=False)
        self.slot_feed_forward = FeedForward(shape)
        self.slot_gain = nn.Parameter(torch.ones(width))
        self.piece_bias = nn.Parameter(torch.zeros(pieces))
        self.piece_output: nn.Module | None = None  # a faster stand-in for the tied embeddings
        self.gap_output = nn.Linear(width, 2)
        self.case_projection = nn.Linear(width, width, bias=False)
        self.case_output = nn.Linear(width, len(Case))

    def forward(self, canvases: PackedCanvases) -> Tensor:
        """The state of every slot, [slots, width]."""
        states = math.sqrt(self.shape.width) * (
            self.piece(canvases.piece)
            + self.case(canvases.case)
            + self.link(canvases.link)
            + self.language(canvases.language)
            + self.is_open(canvases.is_open)
            + self.position(canvases.position.clamp(max=_POSITIONS - 1))
            + self.remaining(canvases.remaining.clamp(max=_POSITIONS - 1))
        )
        rotation = _rotation(canvases, self.shape.width // self.shape.heads)
        states = self.blocks(states, rotation, canvases.canvas).flatten(0, 1)
        neighbours = [states.index_select(0, i) for i in (canvases.slot_left, canvases.slot_right)]
        slots = self.slot_projection(torch.cat(neighbours, -1))
        return _norm(slots + self.slot_feed_forward(_norm(slots)))

    def gap_logits(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The logit that a slot is empty, and the log of how many tokens it lacks; [slots] each.

        A softmax of the second over a canvas is the slot location distribution.
        """
        empty, log_length = self.gap_output(slots).float().unbind(-1)
        return empty, log_length

    def piece_logits(self, slots: Tensor) -> Tensor:
        """[slots, pieces], given that the slot is not empty."""
        if self.piece_output is not None:
            logits: Tensor = self.piece_output(slots * self.slot_gain)
            return logits
        return F.linear(slots * self.slot_gain, self.piece.weight, self.piece_bias)

    def case_logits(self, slots: Tensor, pieces: Tensor) -> Tensor:
        """[slots, cases], given the piece that goes into each slot."""
        mixed = self.case_projection(slots) + self.piece(pieces) * math.sqrt(self.shape.width)
        logits: Tensor = self.case_output(F.relu(mixed))
        return logits.float()


class Blocks(nn.ModuleList):
    def forward(self, states: Tensor, rotation: Tensor, canvas: Tensor) -> Tensor:
        """Tokens attend to those with the same number in `canvas`, [rows, tokens]."""
        rotation = rotation.to(_product_dtype(states))
        same_canvas = canvas[:, None, :, None] == canvas[:, None, None, :]
        mask = torch.where(same_canvas, 0.0, -math.inf).to(rotation.dtype)
        for block in self:
            states = block(states, rotation, mask)
        return _norm(states)


class Block(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = nn.Linear(shape.width, shape.width, bias=False)
        self.key = nn.Linear(shape.width, shape.width, bias=False)
        self.value = nn.Linear(shape.width, shape.width, bias=False)
        self.output = nn.Linear(shape.width, shape.width, bias=False)
        self.feed_forward = FeedForward(shape)
        nn.init.zeros_(self.output.weight)

    def forward(self, states: Tensor, rotation: Tensor, mask: Tensor) -> Tensor:
        """states [rows, tokens, width]; mask [rows, 1, tokens, tokens], added to the scores."""
        normed = _norm(states)
        query, key, value = (
            layer(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2).contiguous()
            for layer in (self.query, self.key, self.value)
        )
        attended = _attend(_rotate(query, rotation), _rotate(key, rotation), value, mask)
        states = states + self.output(attended.transpose(1, 2).flatten(2))
        updated: Tensor = states + self.feed_forward(_norm(states))
        return updated


class FeedForward(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.up = nn.Linear(shape.width, shape.hidden, bias=False)
        self.down = nn.Linear(shape.hidden, shape.width, bias=False)
        nn.init.zeros_(self.down.weight)

    def forward(self, states: Tensor) -> Tensor:
        update: Tensor = self.down(F.gelu(self.up(states)))
        return update


def _embedding(count: int, width: int, scale: float = 0.3) -> nn.Embedding:
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=scale / math.sqrt(width))
    return embedding


def _norm(states: Tensor) -> Tensor:
    # One fused kernel on a CPU, where rms_norm is several.
    return F.layer_norm(states, states.shape[-1:])


def _product_dtype(states: Tensor) -> torch.dtype:
    """What matrix products come out in. Under autocast that is not the states' own type."""
    kind = states.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else states.dtype


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    if query.is_cuda:
        return F.scaled_dot_product_attention(query, key, value, mask)
    # On rows this short the fused CPU kernel is slower, and its backward pass several times so.
    scores = torch.add(mask, query @ key.mT, alpha=query.shape[-1] ** -0.5)
    return scores.softmax(-1) @ value


def _rotation(canvases: PackedCanvases, head_width: int) -> Tensor:
    """Rotary phases, as factors for `_rotate`: [2, rows, 1, tokens, head_width].

    A quarter of the pairs turn with a token's position, and a quarter with how far through its
    segment it is, which lines a half-written target up with its source. The rest do not turn.
    """
    steps = torch.linspace(0, 1, head_width // 8, device=canvases.position.device)
    share = canvases.position / (canvases.position + canvases.remaining).clamp(min=1)
    angles = torch.cat(
        [canvases.position[..., None] * 1.5 * 0.03**steps, share[..., None] * 10 * 0.1**steps], -1
    )
    angles = F.pad(angles, (0, head_width // 2 - angles.shape[-1]))
    angles = torch.cat([-angles, angles], -1)[:, None]
    return torch.stack([angles.cos(), angles.sin()])


def _rotate(vectors: Tensor, rotation: Tensor) -> Tensor:
    """Turn each pair of coordinates that lie half a vector apart."""
    cos, sin = rotation
    return torch.addcmul(vectors * cos, vectors.roll(vectors.shape[-1] // 2, -1), sin)

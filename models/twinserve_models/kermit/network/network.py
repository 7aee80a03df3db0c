"""The KERMIT network: one transformer with no causal mask, and the outputs of its slots."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.kermit.network.attention import Attend, masked_attention, rotation_of
from twinserve_models.kermit.network.canvas import LINKS, Case, PackedCanvases, PackedTokens
from twinserve_models.kermit.network.tags import Tag

_TAG_GAIN = 4  # tags join a trained network, and must learn faster than the rest of it


@dataclass(frozen=True)
class NetworkShape:
    """Every constant of the architecture. Format 1 recorded four, and had these other values."""

    layers: int = 6
    width: int = 256
    heads: int = 4
    hidden: int = 768
    positions: int = 64  # tokens further from an end of their segment share the last embedding
    # Rotary frequencies fall evenly, on a log scale, from the fastest to that times the ratio.
    position_frequency: float = 1.5
    position_ratio: float = 0.03
    share_frequency: float = 10.0
    share_ratio: float = 0.1
    sentence_tokens: int = 48  # longer sentences are cut at a clause: training shows few
    # If not, one reading of a source serves all rounds and beams, in training and in decoding.
    sources_read_targets: bool = True


class Network(nn.Module):
    """Reads canvases and says, for each slot, whether a token is missing there and which."""

    def __init__(
        self, shape: NetworkShape, pieces: int, languages: int, is_tagged: bool = False
    ) -> None:
        super().__init__()
        self.shape = shape
        width = shape.width
        self.piece = _embedding(pieces, width, scale=1.0)
        self.case = _embedding(len(Case), width)
        self.link = _embedding(LINKS + 1, width)
        self.language = _embedding(languages, width)
        self.is_open = _embedding(2, width)
        self.position = _embedding(shape.positions, width, scale=0.1)
        self.remaining = _embedding(shape.positions, width, scale=0.1)
        # A row for each tag in each language. At zero, a tag changes nothing.
        self.tag = _embedding(languages * len(Tag), width, scale=0.0) if is_tagged else None
        self.blocks = Blocks(Block(shape) for _ in range(shape.layers))
        self.slot_projection = nn.Linear(2 * width, width, bias=False)
        self.slot_feed_forward = FeedForward(shape)
        self.slot_gain = nn.Parameter(torch.ones(width))
        self.piece_bias = nn.Parameter(torch.zeros(pieces))
        self.piece_output: nn.Module | None = None  # a faster stand-in for the tied embeddings
        self.gap_output = nn.Linear(width, 2)
        self.case_projection = nn.Linear(width, width, bias=False)
        self.case_output = nn.Linear(width, len(Case))
        # Training on a CPU puts a kernel here.
        self.attention: Callable[[Tensor, Tensor, Tensor], Attend] = masked_attention

    def forward(self, canvases: PackedCanvases) -> Tensor:
        """The state of every slot, [slots, width]."""
        states = self.token_states(canvases.tokens)
        return self.slot_states(*(states.index_select(0, side) for side in canvases.neighbours))

    def token_states(self, tokens: PackedTokens) -> Tensor:
        """[rows * tokens, width]"""
        version = tokens.version * (not self.shape.sources_read_targets)
        sight = self._rotation(tokens.position, tokens.remaining), tokens.canvas, version
        states: Tensor = self.blocks(self._embed(tokens), sight, self.attention)
        return states.flatten(0, 1)

    def _embed(self, tokens: PackedTokens) -> Tensor:
        last = self.shape.positions - 1
        states: Tensor = (
            self.piece(tokens.piece)
            + _look_up(self.case, tokens.case)
            + _look_up(self.link, tokens.link)
            + _look_up(self.language, tokens.language)
            + _look_up(self.is_open, tokens.is_open)
            + _look_up(self.position, tokens.position.clamp(max=last))
            + _look_up(self.remaining, tokens.remaining.clamp(max=last))
        )
        if self.tag is not None:
            places = torch.arange(self.tag.num_embeddings, device=states.device)
            is_own = tokens.language[..., None] == places // len(Tag)
            is_set = (tokens.tags[..., None] >> places % len(Tag)) * is_own & 1
            states = states + _TAG_GAIN * is_set.to(states.dtype) @ self.tag.weight
        return math.sqrt(self.shape.width) * states

    def _rotation(self, position: Tensor, remaining: Tensor) -> Tensor:
        """Rotary phases, [2, rows, 1, tokens, head_width].

        A quarter of the pairs turn with a token's position, and a quarter with how far through its
        segment it is, which lines a half-written target up with its source. The rest do not turn.
        """
        shape, head_width = self.shape, self.shape.width // self.shape.heads
        steps = torch.linspace(0, 1, head_width // 8, device=position.device)
        share = position / (position + remaining).clamp(min=1)
        by_position = position[..., None] * shape.position_frequency * shape.position_ratio**steps
        by_share = share[..., None] * shape.share_frequency * shape.share_ratio**steps
        return rotation_of(torch.cat([by_position, by_share], -1), head_width)

    def slot_states(self, left: Tensor, right: Tensor) -> Tensor:
        """From the final states of each slot's two neighbours."""
        slots = self.slot_projection(torch.cat([left, right], -1))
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
    needs_rows = True  # a token's attention costs the width of its row

    def forward(
        self,
        states: Tensor,
        sight: tuple[Tensor, Tensor, Tensor],
        attention: Callable[[Tensor, Tensor, Tensor], Attend],
    ) -> Tensor:
        """`sight` is the rotation, and each token's canvas and version."""
        attend = attention(*sight)
        for block in self:
            states = block(states, attend)
        return _norm(states)


class Block(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.query = nn.Linear(shape.width, shape.width, bias=False)
        self.key = nn.Linear(shape.width, shape.width, bias=False)
        self.value = nn.Linear(shape.width, shape.width, bias=False)
        self.output = nn.Linear(shape.width, shape.width, bias=False)
        self.feed_forward = FeedForward(shape)
        self.dropout = nn.Dropout(0.0)
        nn.init.zeros_(self.output.weight)

    def forward(self, states: Tensor, attend: Attend) -> Tensor:
        """[rows, tokens, width], in and out."""
        normed = _norm(states)
        attended = attend(self.query(normed), self.key(normed), self.value(normed))
        states = states + self.dropout(self.output(attended))
        updated: Tensor = states + self.dropout(self.feed_forward(_norm(states)))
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


def _look_up(table: nn.Embedding, ids: Tensor) -> Tensor:
    if ids.is_cuda and torch.is_grad_enabled():
        # A look-up's backward pass would have thousands of threads fight over a few rows.
        return F.one_hot(ids, table.num_embeddings).to(table.weight.dtype) @ table.weight
    return F.embedding(ids, table.weight)

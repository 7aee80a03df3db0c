"""The CPU's sampler, whose work grows with each row's nucleus and not with the vocabulary's."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.kernels.compiling import Array
from twinserve_models.kernels.vectors import LANES
from twinserve_models.steering.backbone.attention import Indices
from twinserve_models.steering.heads.attributes import Attributes, MountedHead
from twinserve_models.steering.heads.descriptions import CUE_FADE, CUE_MEMORY
from twinserve_models.steering.heads.network import Discriminators
from twinserve_models.steering.lanes import SETTINGS, Lanes, ease_in
from twinserve_models.steering.requests import MAX_DESCRIPTIONS
from twinserve_models.steering.sampling.heads_kernel import Head, LastLayers, listen
from twinserve_models.steering.sampling.interface import LONG_RUN, Draws, Sampled, TokenKinds
from twinserve_models.steering.sampling.nucleus_kernel import Candidates, find_candidates
from twinserve_models.steering.sampling.penalties_kernel import add_cues, penalise
from twinserve_models.steering.sampling.pick_kernel import pick

_FADES = CUE_FADE ** np.arange(CUE_MEMORY)


class KernelSampler:
    def __init__(self, attributes: Attributes, lanes: Lanes, kinds: TokenKinds) -> None:
        self._score_count = attributes.score_count
        self._heads = [
            (_KernelHead(each), _padded(each.head.output.weight, each.head.width)[None])
            for each in attributes.heads
        ]
        self._about = None if attributes.about is None else _KernelHead(attributes.about)
        self._lanes = lanes
        self._kinds = kinds
        # Compiles the kernels now, and not in the first request.
        spare, states = np.full(2, lanes.count), torch.zeros(2, attributes.state_width)
        draw = Draws(spare[1:], np.array([0]), np.array([0.5]))
        self(torch.zeros(1, len(kinds.starts_word)), states, spare, draw)

    def __call__(self, logits: Tensor, states: Tensor, lanes: Indices, draws: Draws) -> Sampled:
        threads, tables = torch.get_num_threads(), self._lanes.tables
        scores, own_states = logits.contiguous().numpy(), states.contiguous().numpy()
        rows, strengths = tables.settings[draws.lanes], tables.strengths[draws.lanes]
        eased = ease_in(*map(torch.from_numpy, (rows, strengths, draws.positions)))
        settings, first = eased.numpy().view(SETTINGS)[:, 0], len(states) - len(logits)
        penalise(scores, tables, settings, draws, self._kinds, LONG_RUN)
        add_cues(scores, tables, self._lanes.cues, settings, draws, _FADES)
        found = Candidates.empty(len(scores), int(settings["top_k"].max(initial=1)))
        find_candidates(threads, scores, settings, draws.uniforms, found)

        heard = np.zeros((len(states), self._score_count))
        if first:
            for head, last in self._last_layers(lanes[:first], None):
                listen(threads, head, last, own_states[:first], found, heard[:first])
        if settings["is_heard"].any():
            for head, last in self._last_layers(draws.lanes, strengths):
                listen(threads, head, last, own_states[first:], found, heard[first:])
        tokens = np.empty(len(scores), np.int64)
        pick(threads, settings, draws, found, tables.tokens, self._kinds.stems, tokens)
        return Sampled(tokens, heard)

    def _last_layers(
        self, lanes: Indices, eased: Array | None
    ) -> Iterator[tuple[Head, LastLayers]]:
        """Rows that only read have no candidates, so they have no `eased` strengths."""
        tables, gain = self._lanes.tables, eased is not None
        all_strengths = 0 * tables.strengths[lanes] if eased is None else eased
        for head, weights in self._heads:
            labels = weights.shape[1]
            strengths = all_strengths[:, head.mounted.labels].copy()
            counts = np.full(len(lanes), labels)
            biases = np.zeros((1, labels), np.float32)
            yield head.ready_for(strengths), LastLayers(weights, biases, strengths, counts)
        counts = self._lanes.settings["description_count"][lanes].astype(np.int64)
        if self._about is not None and (most := counts.max()):
            table = tables.last_layers.reshape(len(tables.last_layers), MAX_DESCRIPTIONS, -1)
            layers = table[lanes, :most]
            strengths = gain * tables.about_strengths[lanes, :most]
            about = self._about.ready_for(strengths)
            weights = np.zeros((len(lanes), most, about.shared.shape[1]), np.float32)
            weights[..., : layers.shape[2] - 1] = layers[..., :-1]
            biases = layers[..., -1].astype(np.float32)
            yield about, LastLayers(weights, biases, strengths, counts)


class _KernelHead:
    """A head as the kernel takes it. It gets its token table once it first steers."""

    def __init__(self, mounted: MountedHead[Discriminators]) -> None:
        self.mounted = mounted
        self._head = _for_kernel(mounted)

    def ready_for(self, strengths: Array) -> Head:
        if not len(self._head.token_gates) and strengths.any():
            table = _padded(self.mounted.token_table, self.mounted.head.width)
            self._head = self._head._replace(token_gates=table)
        return self._head


@torch.no_grad()
def _for_kernel(mounted: MountedHead[Discriminators]) -> Head:
    head = mounted.head

    def with_bias(layer: nn.Linear, zero_rows: int) -> Array:
        matrix = torch.cat([F.pad(layer.weight, (0, zero_rows)).T, layer.bias[None]])
        return _padded(matrix, head.width)

    return Head(
        first_column=mounted.columns.start,
        first_label=mounted.labels.start,
        max_deviations=float(head.standardise(torch.tensor(torch.inf)).max()),
        state_mean=head.state_mean.numpy(),
        state_spread=head.state_spread.numpy(),
        shared=with_bias(head.shared, 0),
        prefix_gates=with_bias(head.prefix_gates, -head.width % LANES),
        token_gates=np.empty((0, 0), np.float32),
    )


def _padded(matrix: Tensor, width: int) -> Array:
    """Each run of `width` columns, filled up to whole vectors."""
    runs, padding = matrix.detach().unflatten(1, (-1, width)), -width % LANES
    return (F.pad(runs, (0, padding)) if padding else runs).flatten(1).contiguous().numpy()

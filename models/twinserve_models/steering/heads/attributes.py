"""All the loaded heads as one list of attributes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.store import HeadSet

__all__ = ["Attributes", "MountedHead"]

_TABLE_ROWS = 4096  # encoded at once


@dataclass(frozen=True)
class MountedHead:
    head: GeminiHead
    columns: slice  # of a runner's states
    labels: slice  # of all attributes
    token_table: Tensor  # [vocabulary, 3 * width]: the token side of Eq. 13, computed once


class Attributes:
    def __init__(
        self, head_sets: Sequence[HeadSet], backbone: Backbone, guide: Backbone | None
    ) -> None:
        self.device = backbone.device
        self.state_width = backbone.width + (0 if guide is None else guide.width)
        self.names: tuple[str, ...] = ()
        self.heads: list[MountedHead] = []
        for head_set in head_sets:
            source, columns = backbone, slice(0, backbone.width)
            if guide is not None and head_set.backbone.identity == guide.identity:
                source, columns = guide, slice(backbone.width, self.state_width)
            for head in head_set.heads:
                head.to(self.device)
                table = _token_table(head, source.embeddings, backbone.vocabulary_size)
                labels = slice(len(self.names), len(self.names) + len(head.labels))
                self.names += tuple(head.labels)
                self.heads.append(MountedHead(head, columns, labels, table))

    def probabilities(self, states: Tensor) -> Tensor:
        """The normal discriminators' p(attribute | prefix): [rows, width] to [rows, names]."""
        logits = [m.head.normal(m.head.encode_prefix(states[:, m.columns])) for m in self.heads]
        return torch.cat(logits, 1).sigmoid() if logits else states[:, :0]

    def evidence(self, states: Tensor, candidates: Tensor, strengths: Tensor) -> Tensor:
        """How well each candidate token [rows, k] serves its row's strengths [rows, names].

        It is the sum of strength * log p, with log(1 - p) for an attribute to steer away from.
        """
        total = states.new_zeros(candidates.shape)
        for mounted in self.heads:
            head, own = mounted.head, strengths[:, None, mounted.labels]
            prefix = head.encode_prefix(states[:, mounted.columns])[:, None]
            logits = head.faster(prefix, F.embedding(candidates, mounted.token_table))
            total += (F.logsigmoid(logits * own.sign()) * own.abs()).sum(-1)
        return total


def _token_table(head: GeminiHead, embeddings: Tensor, size: int) -> Tensor:
    """A backbone may pad its vocabulary beyond the guide's; those tokens' rows stay zero."""
    # Rows are read at random, so they gain from the huge pages that numpy asks for.
    table = torch.from_numpy(np.zeros((size, 3 * head.width), np.float32)).to(embeddings.device)
    for start in range(0, min(size, len(embeddings)), _TABLE_ROWS):
        rows = slice(start, min(start + _TABLE_ROWS, size, len(embeddings)))
        table[rows] = head.encode_token(embeddings[rows])
    return table

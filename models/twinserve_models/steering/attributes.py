"""All the loaded heads as one list of attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.steering.backbone import Backbone
from twinserve_models.steering.head_set import HeadSet
from twinserve_models.steering.heads import GeminiHead

__all__ = ["Attributes"]


@dataclass(frozen=True)
class _Mounted:
    head: GeminiHead
    columns: slice  # of a Reader's states
    token_table: Tensor  # [vocabulary, 3 * width]: the token side of Eq. 13, computed once


class Attributes:
    def __init__(
        self, head_sets: Sequence[HeadSet], backbone: Backbone, guide: Backbone | None
    ) -> None:
        self.names = tuple(label for head_set in head_sets for label in head_set.labels)
        self._heads: list[_Mounted] = []
        for head_set in head_sets:
            source, columns = backbone, slice(backbone.width)
            if guide is not None and head_set.backbone.identity == guide.identity:
                source, columns = guide, slice(backbone.width, None)
            for head in head_set.heads:
                head.to(backbone.device)
                table = torch.cat([head.encode_token(e) for e in source.embeddings.split(4096)])
                # A backbone may pad its embeddings beyond the guide's.
                table = F.pad(table, (0, 0, 0, backbone.vocabulary_size - len(table)))
                self._heads.append(_Mounted(head, columns, table))

    def probabilities(self, states: Tensor) -> Tensor:
        """The normal discriminators' p(attribute | prefix): [rows, width] to [rows, names]."""
        logits = [m.head.normal(m.head.encode_prefix(states[:, m.columns])) for m in self._heads]
        return torch.cat(logits, 1).sigmoid() if logits else states[:, :0]

    def evidence(
        self, states: Tensor, candidates: Tensor, strengths: Sequence[Mapping[str, float]]
    ) -> Tensor:
        """How well each candidate token [rows, k] serves its row's attributes, [rows, k].

        It is the sum of strength * log p, with log(1 - p) for an attribute to steer away from.
        """
        total = states.new_zeros(candidates.shape)
        for mounted in self._heads:
            head = mounted.head
            table = [[row.get(label, 0.0) for label in head.labels] for row in strengths]
            if rows := [number for number, row in enumerate(table) if any(row)]:
                weights = states.new_tensor([table[row] for row in rows])[:, None]
                prefix = head.encode_prefix(states[rows, mounted.columns])[:, None]
                logits = head.faster(prefix, F.embedding(candidates[rows], mounted.token_table))
                total[rows] += (F.logsigmoid(logits * weights.sign()) * weights.abs()).sum(-1)
        return total

"""All the loaded heads as one list of attributes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Generic, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.network import AboutHead, Discriminators, GeminiHead
from twinserve_models.steering.heads.store import HeadSet
from twinserve_models.steering.requests import MAX_DESCRIPTIONS

_TABLE_ROWS = 4096  # encoded at once

HeadT = TypeVar("HeadT", bound=Discriminators, covariant=True)


@dataclass(frozen=True)
class MountedHead(Generic[HeadT]):
    head: HeadT
    columns: slice  # of a runner's states
    labels: slice  # of the scores
    table: Callable[[], Tensor]  # it takes a moment at first, and only steering needs it

    @property
    def token_table(self) -> Tensor:
        """[vocabulary, 3 * width]: the token side of Eq. 13, computed once."""
        return self.table()


class Attributes:
    """A row's scores are those of `names`, and then, given an `AboutHead`, of its descriptions."""

    def __init__(
        self,
        head_sets: Sequence[HeadSet],
        backbone: Backbone,
        guide: Backbone | None,
        earlier: "Attributes | None" = None,
    ) -> None:
        """Unchanged heads keep the tables of `earlier`, which saves a reload time and memory."""
        known = {} if earlier is None else earlier._tables
        self._tables: dict[tuple[str, ...], Callable[[], Tensor]] = {}

        def table_of(head: Discriminators, source: Backbone, *name: str) -> Callable[[], Tensor]:
            head.to(source.device)
            if (table := known.get(name)) is None:
                size = backbone.vocabulary_size
                table = cache(partial(_token_table, head, source.embeddings, size))
            self._tables[name] = table
            return table

        self.device = backbone.device
        self.state_width = backbone.width + (0 if guide is None else guide.width)
        self.names: tuple[str, ...] = ()
        self.heads: list[MountedHead[GeminiHead]] = []
        self.about: MountedHead[AboutHead] | None = None
        first_description = sum(len(head.labels) for each in head_sets for head in each.heads)
        self.score_count = first_description
        for head_set in head_sets:
            source, columns = backbone, slice(0, backbone.width)
            if guide is not None and head_set.backbone.identity == guide.identity:
                source, columns = guide, slice(backbone.width, self.state_width)
            for head in head_set.heads:
                table = table_of(head, source, head_set.fingerprint, *head.labels)
                labels = slice(len(self.names), len(self.names) + len(head.labels))
                self.names += tuple(head.labels)
                self.heads.append(MountedHead(head, columns, labels, table))
            if head_set.about is not None:
                table = table_of(head_set.about, source, head_set.fingerprint)
                self.score_count += MAX_DESCRIPTIONS
                labels = slice(first_description, self.score_count)
                self.about = MountedHead(head_set.about, columns, labels, table)

    def make_tables(self) -> None:
        for table in self._tables.values():
            table()

    def probabilities(self, states: Tensor, last_layers: Tensor) -> Tensor:
        """The normal discriminators' p(attribute | prefix): [rows, width] to [rows, scores].

        `last_layers` are the rows' own, as the lanes hold them.
        """
        logits = [m.head.normal(m.head.encode_prefix(states[:, m.columns])) for m in self.heads]
        if (about := self.about) is not None:
            features = about.head.encode_prefix(states[:, about.columns]).relu()
            logits.append(_described(features[:, None], last_layers)[:, 0])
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
            total += _weighed(logits, own)
        return total

    def about_evidence(
        self, states: Tensor, candidates: Tensor, strengths: Tensor, last_layers: Tensor
    ) -> Tensor:
        """The same for descriptions, whose strengths are [rows, MAX_DESCRIPTIONS]."""
        assert self.about is not None
        head, gates = self.about.head, F.embedding(candidates, self.about.token_table)
        features = head.mix(head.encode_prefix(states[:, self.about.columns])[:, None], gates)
        return _weighed(_described(features, last_layers), strengths[:, None])


def _described(features: Tensor, last_layers: Tensor) -> Tensor:
    """[rows, k, width] to the logits of each row's descriptions, [rows, k, MAX_DESCRIPTIONS]."""
    layers = last_layers.float().unflatten(1, (MAX_DESCRIPTIONS, -1)).mT
    return torch.baddbmm(layers[:, -1:], features, layers[:, :-1])


def _weighed(logits: Tensor, strengths: Tensor) -> Tensor:
    return (F.logsigmoid(logits * strengths.sign()) * strengths.abs()).sum(-1)


@torch.no_grad()
def _token_table(head: Discriminators, embeddings: Tensor, size: int) -> Tensor:
    """A backbone may pad its vocabulary beyond the guide's; those tokens' rows stay zero."""
    # Rows are read at random, so they gain from the huge pages that numpy asks for.
    table = torch.from_numpy(np.zeros((size, 3 * head.width), np.float32)).to(embeddings.device)
    for start in range(0, min(size, len(embeddings)), _TABLE_ROWS):
        rows = slice(start, min(start + _TABLE_ROWS, size, len(embeddings)))
        table[rows] = head.encode_token(embeddings[rows])
    return table

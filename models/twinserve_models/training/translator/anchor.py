"""Keeping what a network knows while it learns tags: on plain text, it answers as it first did.

More of its old corpora would keep less, since one reference is a far noisier target than its own
probabilities.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch

from twinserve_models.data.corpus import Corpus
from twinserve_models.kermit.network.canvas import PackedTokens
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.training.translator.batches import Batches
from twinserve_models.training.translator.examples import SAMPLE_ROWS, Examples
from twinserve_models.training.translator.gradients import fast_products
from twinserve_models.training.translator.loss import imitation_loss, predict
from twinserve_models.training.translator.mix import Mix
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.shortlists import Shortlister

_WEIGHT = 1.5  # of a slot's mean loss here, beside that on the references


class Anchor:
    def __init__(
        self, model: Kermit, first: Network, corpora: Sequence[Corpus], recipe: Recipe
    ) -> None:
        self._network, self._first = model.network, first.requires_grad_(False)
        first.attention = model.network.attention
        weights = {each.name: each.anchor_weight for each in recipe.corpora}
        weighted = [replace(each, weight=weights.get(each.name) or each.weight) for each in corpora]
        mix = Mix(weighted, recipe.language_balance)
        sample = mix.sample(SAMPLE_ROWS)
        self._shortlist = Shortlister(model, sample[::2], recipe.shortlist)
        self._batches = Batches(
            Examples(mix, sample, model, recipe, is_plain=True).draw,
            replace(recipe, seed=recipe.seed + 1),
            recipe.anchor_tokens,
            is_fixed=False,
            is_single=first.shape.sources_read_targets,
        )

    def add_gradient(self, step: int) -> None:
        arrays = self._batches[step]
        batch, shortlists = [*map(torch.from_numpy, arrays)], self._shortlist(arrays, [step])
        tokens = PackedTokens(*batch[0])
        with fast_products(self._network):
            untagged = self._first.token_states(tokens._replace(tags=0 * tokens.tags))
            wanted = predict(self._first, untagged, batch, shortlists)
            own = predict(self._network, self._network.token_states(tokens), batch, shortlists)
            loss = _WEIGHT * imitation_loss(own, wanted) / len(arrays.gap)
        loss.backward()

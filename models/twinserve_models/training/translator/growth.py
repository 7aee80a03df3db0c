"""A trained network's weights in a larger one, which at first computes just the same.

A wider network holds copies of the old one side by side (Chen et al. 2016, Net2Net). New layers and
hidden units put out zeros. Their random inputs, and dropout, let the copies drift apart.
"""

import math

import torch
from torch import Tensor

from twinserve_models.errors import DataError
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network, NetworkShape
from twinserve_models.kermit.network.vocabulary import Vocabulary


def check_growth(old: NetworkShape, new: NetworkShape) -> None:
    copies = max(1, new.width // old.width)
    is_widened = (new.width, new.heads) == (copies * old.width, copies * old.heads)
    has_room = new.layers >= old.layers and new.positions >= old.positions
    if not (is_widened and has_room and new.hidden >= copies * old.hidden):
        raise DataError(
            f"The checkpoint has {old.layers} layers, width {old.width}, {old.heads} heads and "
            f"hidden {old.hidden}. With grow, [network] may add layers and hidden units, and may "
            "multiply the width, the heads and the hidden units by one whole number."
        )


@torch.no_grad()
def take_weights(network: Network, vocabulary: Vocabulary, old: Kermit) -> None:
    shape, old_shape, weights = network.shape, old.network.shape, network.state_dict()
    widened = {
        name: _widened(name, each, shape.width // old_shape.width)
        for name, each in old.network.state_dict().items()
    }
    pieces, biases = widened.pop("piece.weight"), widened.pop("piece_bias")
    for name, old_weights in widened.items():
        if name.startswith("blocks."):
            _, layer, rest = name.split(".", 2)
            # The old layers are spread out, and the last stays the last.
            name = f"blocks.{(int(layer) + 1) * shape.layers // old_shape.layers - 1}.{rest}"
        weights[name][tuple(map(slice, old_weights.shape))] = old_weights
    old_ids = {piece: number for number, piece in enumerate(old.vocabulary.pieces)}
    for number, piece in enumerate(vocabulary.pieces):
        if piece in old_ids:
            network.piece.weight[number] = pieces[old_ids[piece]]
            network.piece_bias[number] = biases[old_ids[piece]]
        else:  # near the old pieces that spell it
            parts = [token.piece for token in old.vocabulary.encode_unit(piece)]
            network.piece.weight[number] += pieces[parts].mean(0)


def _widened(name: str, weights: Tensor, copies: int) -> Tensor:
    if name.endswith("bias"):
        return weights
    if name.startswith(("gap_output", "case_output")):  # these take the copies' mean
        return weights.repeat(1, copies) / copies
    if name.startswith("slot_projection"):  # of two states, one after the other
        return torch.cat(
            [torch.eye(copies).kron(half.contiguous()) for half in weights.chunk(2, 1)], 1
        )
    if name.startswith(("blocks", "slot_feed_forward", "case_projection")):
        return torch.eye(copies).kron(weights)
    # Embeddings are scaled by the root of the width on the way in, and by `slot_gain` going out.
    return weights.tile(copies) / math.sqrt(copies)

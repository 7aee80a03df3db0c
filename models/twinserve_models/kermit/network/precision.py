"""The network in the number format that decoding runs in."""

import copy

import torch

from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.runtime.devices import check_precision, has_fast_bfloat16, has_int8


def resolve_precision(precision: str, device: torch.device) -> str:
    check_precision(precision, device)
    if precision != "auto":
        return precision
    return "int8" if has_int8(device) else "bfloat16" if has_fast_bfloat16(device) else "float32"


def network_in(precision: str, model: Kermit) -> Network:
    """A copy of the model's network."""
    if precision == "int8":
        from twinserve_models.kermit.network.quantised import quantise

        return quantise(model)
    return copy.deepcopy(model.network).to(getattr(torch, precision))

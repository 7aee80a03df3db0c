"""The network in the number format that decoding runs in."""

import copy

import torch

from twinserve_models.devices import NO_INT8, has_fast_bfloat16, has_int8
from twinserve_models.errors import LoadError
from twinserve_models.kermit.model import Kermit
from twinserve_models.kermit.network import Network

_FORMATS = ("float32", "bfloat16", "float16", "int8")


def resolve_precision(precision: str, device: torch.device) -> str:
    if precision == "auto":
        return (
            "int8" if has_int8(device) else "bfloat16" if has_fast_bfloat16(device) else "float32"
        )
    if precision not in _FORMATS:
        raise LoadError(f"Unknown precision {precision!r}: use auto, {', '.join(_FORMATS)}.")
    if precision == "int8" and not has_int8(device):
        raise LoadError(NO_INT8)
    return precision


def network_in(precision: str, model: Kermit) -> Network:
    """A copy of the model's network."""
    if precision == "int8":
        from twinserve_models.kermit.quantised import quantise

        return quantise(model)
    return copy.deepcopy(model.network).to(getattr(torch, precision))

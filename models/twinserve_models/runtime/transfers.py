"""Copies to and from a device that the host does not wait for. On a CPU they are plain copies."""

from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    """`array` may be changed as soon as this returns."""
    tensor = torch.from_numpy(array)
    if device.type == "cpu":
        return tensor.clone()
    # torch keeps pinned memory from reuse until the copy has run.
    return tensor.pin_memory().to(device, non_blocking=True)


def download(tensor: Tensor) -> Callable[[], NDArray[Any]]:
    """Queue a copy behind the device's work so far. The result waits for that copy alone."""
    if tensor.is_cpu:
        return tensor.clone().numpy
    copy = tensor.to("cpu", non_blocking=True)
    copied = torch.cuda.current_stream(tensor.device).record_event()

    def wait() -> NDArray[Any]:
        copied.synchronize()
        return copy.numpy()

    return wait

"""The checkpoint format of both families: a folder of safetensors weights and JSON.

`checkpoint.json` names the weights file, which is itself named after its SHA-256. Replacing the
JSON is therefore the one step that switches a folder from its old contents to the new ones.
Since format 2 a matrix may be stored in int8, with a scale for each row under `NAME:scale`.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from twinserve_models.errors import LoadError
from twinserve_models.runtime.manifest import FORMAT_VERSION, MANIFEST, read_manifest

_SCALE = ":scale"
_Module = TypeVar("_Module", bound=torch.nn.Module)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    format_version: int
    config: dict[str, Any]
    tensors: dict[str, Tensor]
    fingerprint: str  # changes with the weights or the config


def save_checkpoint(
    folder: Path, kind: str, config: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    """Write a checkpoint. If interrupted, the folder still holds the previous one, whole."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = safetensors.torch.save(
        {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    )
    digest = hashlib.sha256(weights).hexdigest()
    weights_file = folder / _weights_name(digest)
    manifest = {"format_version": FORMAT_VERSION, "kind": kind, "sha256": digest, "config": config}
    write_atomically(weights_file, weights)
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode() + b"\n")
    for old_file in folder.glob(_weights_name("?" * 12)):
        if old_file != weights_file:
            old_file.unlink()


def load_checkpoint(folder: Path, kind: str) -> Checkpoint:
    """Read and verify a checkpoint of the given kind; the tensors are on the CPU."""
    manifest = read_manifest(folder, kind)
    weights_file = folder / _weights_name(manifest["sha256"])
    try:
        weights = weights_file.read_bytes()
    except OSError as error:
        raise LoadError(f"{weights_file}: {error.strerror}. Copy the whole folder.") from error
    if hashlib.sha256(weights).hexdigest() != manifest["sha256"]:
        raise LoadError(f"{weights_file} is truncated or damaged. Copy the checkpoint again.")
    return Checkpoint(
        folder=folder,
        format_version=manifest["format_version"],
        config=manifest["config"],
        tensors=_without_int8(safetensors.torch.load(weights)),
        fingerprint=hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()[:12],
    )


def restored(build: Callable[[], _Module], tensors: Mapping[str, Tensor]) -> _Module:
    """A network with these weights in float32. No time goes on the random ones that it asks for."""
    with _WithoutInitialising():
        network = build()
    network.load_state_dict({name: each.float() for name, each in tensors.items()}, assign=True)
    return network


class _WithoutInitialising(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_initialiser = getattr(func, "__module__", None) == "torch.nn.init"
        return kwargs["tensor"] if is_initialiser else func(*args, **kwargs or {})


def in_int8(name: str, matrix: Tensor) -> dict[str, Tensor]:
    """The tensors to save for a matrix, which loads as float32 again."""
    scale = matrix.float().abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
    return {name: (matrix / scale).round().to(torch.int8), name + _SCALE: scale}


def _without_int8(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor.float().mul_(tensors[name + _SCALE]) if name + _SCALE in tensors else tensor
        for name, tensor in tensors.items()
        if not name.endswith(_SCALE)
    }


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file so that a reader, or a crash, sees the old content or the new."""
    temporary = path.with_name(f".{path.name}.tmp")
    with temporary.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def _weights_name(digest: str) -> str:
    return f"weights-{digest[:12]}.safetensors"

"""Arrays that every start would compute alike, in a folder that is safe to damage or delete."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub.constants import HF_ASSETS_CACHE
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

FOLDER = Path(HF_ASSETS_CACHE, "twinserve", "computed")
_KEPT = 8  # of one name, such as the int8 weights of so many backbones


def cached_arrays(
    name: str, inputs: Iterable[str | bytes | Path], compute: Callable[[], Arrays]
) -> Arrays:
    """What `compute` returns, from disk if it has run before on the same `inputs`.

    They must hold all that the result depends on. A path, such as a module's, counts by content.
    """
    key = hashlib.sha256()
    for each in inputs:
        content = each.read_bytes() if isinstance(each, Path) else each
        key.update(hashlib.sha256(os.fsencode(content)).digest())
    path = FOLDER / name / f"{key.hexdigest()[:32]}.npz"
    # The archive has a checksum for each array, and its readers fail in many ways.
    with suppress(Exception):
        return _read(path)
    arrays = compute()
    with suppress(OSError):  # a full or read-only disk costs only time
        _write(path, arrays)
    return arrays


def _read(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as archive:
        # No checksum covers the archive's list of its arrays.
        names = archive["names"].tolist()
        arrays = {name: archive[f"arr_{number}"] for number, name in enumerate(names)}
    with suppress(OSError):
        path.touch()
    return arrays


def _write(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        written = Path(folder, path.name)
        np.savez(written, *arrays.values(), names=list(arrays))
        written.replace(path)
    for unused in sorted(path.parent.glob("*.npz"), key=os.path.getmtime)[:-_KEPT]:
        unused.unlink()

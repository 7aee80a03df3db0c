"""Arrays that every start would compute alike, in a folder that is safe to damage or delete."""

import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub.constants import HF_ASSETS_CACHE
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

FOLDER = Path(HF_ASSETS_CACHE, "twinserve", "computed")
_ALIGNMENT = 64  # a cache line, on which the kernels want their weights to start
_KEPT_BYTES = 2 * 2**30  # of one name, beside its newest file. Small models push out no large one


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
    path = FOLDER / name / f"{key.hexdigest()[:32]}.arrays"
    with suppress(OSError, ValueError):
        return _read(path)
    arrays = compute()
    with suppress(OSError):  # a full or read-only disk costs only time
        _write(path, arrays)
    return arrays


def _read(path: Path) -> Arrays:
    """The file has a line of JSON, the padded arrays, and a checksum. It is copied only once."""
    with path.open("rb") as file:
        header = file.readline()
        size = os.fstat(file.fileno()).st_size - len(header)
        memory = np.empty(size + _ALIGNMENT, np.uint8)
        body = memory[-memory.ctypes.data % _ALIGNMENT :][:size]
        file.readinto(body.data)
    if zlib.crc32(body[:-4].data, zlib.crc32(header)).to_bytes(4) != body[-4:].tobytes():
        raise ValueError("The file is damaged.")
    arrays, start = {}, 0
    for name, kind, shape in json.loads(header):
        arrays[name] = array = np.ndarray(shape, kind, body.data, start)
        start += array.nbytes + -array.nbytes % _ALIGNMENT
    with suppress(OSError):
        path.touch()
    return arrays


def _write(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        written = Path(folder, path.name)
        header = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
        parts: list[Any] = [json.dumps(header).encode() + b"\n"]
        for array in arrays.values():
            parts += [np.ascontiguousarray(array), bytes(-array.nbytes % _ALIGNMENT)]
        checksum = reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)
        with written.open("wb") as file:
            file.writelines([*parts, checksum.to_bytes(4)])
        written.replace(path)
    others = sorted({*path.parent.glob("*.arrays")} - {path}, key=os.path.getmtime, reverse=True)
    for other, total in zip(others, accumulate(map(os.path.getsize, others)), strict=True):
        if total > _KEPT_BYTES:
            other.unlink()

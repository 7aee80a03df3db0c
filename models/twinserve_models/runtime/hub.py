"""Models from the Hugging Face hub, which is asked only for what its cache lacks."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from huggingface_hub import constants

_T = TypeVar("_T")


def cache_first(load: Callable[..., _T]) -> _T:
    """`load` takes `local_files_only`. A hub that is down would be retried for minutes."""
    # The client's telemetry would call the hub even to read the cache.
    was_disabled, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        with suppress(Exception):  # a missing file fails in a different way in each library
            return load(local_files_only=True)
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled
    return load(local_files_only=False)


def stamp_of(name: str, revision: str | None = None) -> str | None:
    """A text that changes with a model's files; None if neither a folder nor the cache has any."""
    if not (folder := Path(name)).is_dir():
        # By the cache's documented layout: importing the hub's client takes longer than all this.
        cached = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
        reference = cached / "refs" / (revision or "main")
        commit = reference.read_text() if reference.is_file() else revision
        if commit is None or not (folder := cached / "snapshots" / commit).is_dir():
            return None
    files = sorted(path for path in folder.resolve().iterdir() if path.is_file())
    return repr([(str(path), path.stat().st_size, path.stat().st_ctime_ns) for path in files])

"""Frees what an upload has left behind."""

import asyncio
import gc
from weakref import WeakSet

_SECONDS = 1.0

_waiting: WeakSet[asyncio.AbstractEventLoop] = WeakSet()


def collect_soon() -> None:
    """A parsed file lies in cycles, as does one that an error holds. A full collection is rare."""
    loop = asyncio.get_running_loop()

    def collect() -> None:
        _waiting.discard(loop)
        gc.collect()

    if loop not in _waiting:
        _waiting.add(loop)
        loop.call_later(_SECONDS, collect)

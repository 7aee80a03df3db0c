"""Threads for the work before and after a model: parsing, tokenising and assembling."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

_THREADS = 64
_THREADS_OF_A_LANE = 2  # more would only take the interpreter's lock from everyone else


class Threads:
    """Work that cannot be interrupted holds up only its own lane, even after a hang-up."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, "twinserve-prepare")
        self._places: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    async def run(self, lane: Hashable, work: Callable[..., T], *arguments: Any) -> T:
        places = self._places.setdefault(lane, asyncio.Semaphore(_THREADS_OF_A_LANE))
        await places.acquire()
        loop = asyncio.get_running_loop()
        running = loop.run_in_executor(self._pool, copy_context().run, work, *arguments)

        def release(_: object) -> None:
            places.release()
            running.exception()  # or asyncio would log that of a caller who has left

        running.add_done_callback(release)
        # Unlike awaiting `running` itself, this leaves it be when the caller is cancelled.
        await asyncio.wait([running])
        return running.result()

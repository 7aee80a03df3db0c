"""An engine in a process of its own, so that its memory and its threads are its own too."""

import os
import pkgutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

_engine: Any = None  # in the child


class Isolated:
    """Calls `factory`, such as "peers:Transformers", there, and forwards the result's methods."""

    def __init__(self, factory: str, *arguments: object) -> None:
        self._process = ProcessPoolExecutor(1, get_context("spawn"))
        self._created = self._process.submit(_create, factory, arguments)

    @property
    def pid(self) -> int:
        return self._created.result()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        self._created.result()  # waits for the engine, and raises what kept it from loading
        return lambda *arguments: self._process.submit(_call, method, arguments).result()

    def close(self) -> None:
        self._process.shutdown()


def _create(factory: str, arguments: tuple[object, ...]) -> int:
    global _engine
    _engine = pkgutil.resolve_name(f"{__package__}.{factory}")(*arguments)
    return os.getpid()


def _call(method: str, arguments: tuple[object, ...]) -> Any:
    return getattr(_engine, method)(*arguments)

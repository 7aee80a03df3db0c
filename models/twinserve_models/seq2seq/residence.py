"""Where the models run: loaded when first needed, one batch at a time, within a memory budget."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from twinserve_models.errors import LoadError
from twinserve_models.runtime.profiles import parse_device
from twinserve_models.seq2seq.cache import Storage

logger = logging.getLogger(__name__)

T = TypeVar("T")

_MOST_THREADS = 8


@dataclass(frozen=True)
class Placement:
    """A device, and the precision in which CTranslate2 computes there."""

    kind: str
    index: int
    precision: str
    storage: Storage

    @classmethod
    def choose(cls, device: str, precision: str) -> "Placement":
        import ctranslate2

        kind, index = _resolved(device)
        if kind == "cuda" and index >= (gpus := ctranslate2.get_cuda_device_count()):
            raise LoadError(
                f"Device {device} was asked for, but CTranslate2 sees {gpus} GPUs. "
                "Check CUDA_VISIBLE_DEVICES and the driver, or use --device cpu."
            )
        storage = storage_for(device, precision)
        supported = ctranslate2.get_supported_compute_types(kind, index)
        if precision == "auto":  # never float16, in which T5 overflows
            best = "int8" if storage == "int8" else "bfloat16"
            precision = best if best in supported else "float32"
        if precision not in supported:
            raise LoadError(
                f"A hub's translator cannot run in {precision} on {kind}. Use --precision auto."
            )
        return cls(kind, index, precision, storage)

    def __str__(self) -> str:
        return self.kind if self.kind == "cpu" else f"{self.kind}:{self.index}"


def storage_for(device: str, precision: str) -> Storage:
    is_int8 = precision == "int8" or (precision == "auto" and _resolved(device)[0] == "cpu")
    return "int8" if is_int8 else "float32"


def _threads() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def _resolved(device: str) -> tuple[str, int]:
    import ctranslate2

    kind, index = parse_device(device)
    if kind == "auto":
        kind = "cuda" if ctranslate2.get_cuda_device_count() else "cpu"
    return kind, index


@dataclass(frozen=True)
class Weights:
    name: str
    folder: Path
    size: int  # in bytes, once loaded


class Residence:
    """Its one thread does all loading and running, so a model is never unloaded while in use."""

    def __init__(self, placement: Placement, budget: int) -> None:
        self.placement = placement
        self._budget = budget
        self._loaded: dict[Weights, Any] = {}  # the longest unused first
        self._thread = ThreadPoolExecutor(1, "twinserve-seq2seq")

    def enrol(self, name: str, folder: Path, stored_bytes: int) -> Weights:
        size = stored_bytes // 2 if self.placement.precision.endswith("16") else stored_bytes
        if size > self._budget:
            raise LoadError(
                f"The weights of {name} take {size} bytes, and --translator-bytes allows "
                f"{self._budget}. Raise it, or choose a smaller model."
            )
        return Weights(name, folder, size)

    def holds(self, weights: Weights) -> bool:
        return weights in self._loaded

    def submit(self, weights: Weights, run: Callable[[Any], T]) -> Future[T]:
        """`run` gets a ctranslate2.Translator."""
        return self._thread.submit(lambda: run(self._load(weights)))

    def _load(self, weights: Weights) -> Any:
        import ctranslate2

        model = self._loaded.pop(weights, None)
        if model is None:
            while sum(each.size for each in (*self._loaded, weights)) > self._budget:
                unused = next(iter(self._loaded))
                del self._loaded[unused]
                logger.info("Unloaded a translator", extra={"fields": {"model": unused.name}})
            # Two halves of a batch side by side are done sooner than the whole on all threads.
            threads = _threads() if self.placement.kind == "cpu" else 1
            model = ctranslate2.Translator(
                str(weights.folder),
                device=self.placement.kind,
                device_index=self.placement.index,
                compute_type=self.placement.precision,
                inter_threads=min(2, threads),
                intra_threads=max(1, threads // 2),
            )
            logger.info("Loaded a translator", extra={"fields": {"model": weights.name}})
        self._loaded[weights] = model
        return model

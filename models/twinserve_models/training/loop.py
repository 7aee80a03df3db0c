"""The resumable training loop that both families use."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from twinserve_models.runtime.checkpoint import load_checkpoint, save_checkpoint
from twinserve_models.runtime.manifest import MANIFEST

STATE_KIND = "training-state"


@dataclass
class Position:
    """How far a run has come, over all its resumptions."""

    step: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class TrainingLoop:
    """Counts steps and keeps a module and its optimizers on disk, so that a run can resume.

    A step's batch must depend on the step number alone; then a resumed run equals an unbroken one.
    """

    def __init__(
        self,
        folder: Path,
        module: nn.Module,
        optimizers: Sequence[Optimizer],
        save_every_seconds: float = 120,
    ) -> None:
        self.position = Position()
        self._folder = folder
        self._module = module
        self._optimizers = optimizers
        self._save_every_seconds = save_every_seconds
        if (folder / MANIFEST).exists():
            self._restore()

    def run(self, train_step: Callable[[int], None], is_done: Callable[[Position], bool]) -> bool:
        """Call `train_step(step)` until done. False if SIGINT or SIGTERM ended the run early."""
        saved_at = time.monotonic()
        with _deferred_interrupt() as interrupted:
            while not is_done(self.position) and not interrupted.is_set():
                started, cpu_started = time.monotonic(), time.process_time()
                train_step(self.position.step)
                self.position.step += 1
                if time.monotonic() - saved_at > self._save_every_seconds:
                    self._save()
                    saved_at = time.monotonic()
                self.position.seconds += time.monotonic() - started
                self.position.cpu_seconds += time.process_time() - cpu_started
            self._save()
        return not interrupted.is_set()

    def _save(self) -> None:
        tensors = {f"module/{name}": value for name, value in self._module.state_dict().items()}
        for number, optimizer in enumerate(self._optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                for name, value in state.items():
                    tensors[f"optimizer{number}/{index}/{name}"] = torch.as_tensor(value)
        save_checkpoint(self._folder, STATE_KIND, asdict(self.position), tensors)

    def _restore(self) -> None:
        saved = load_checkpoint(self._folder, STATE_KIND)
        self.position = Position(**saved.config)
        self._module.load_state_dict(_under("module/", saved.tensors))
        for number, optimizer in enumerate(self._optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in _under(f"optimizer{number}/", saved.tensors).items():
                index, name = key.split("/")
                state.setdefault(int(index), {})[name] = value
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): value for k, value in tensors.items() if k.startswith(prefix)}


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn SIGINT and SIGTERM into a flag, so that a step is never cut in half."""
    interrupted = threading.Event()
    # Python lets only the main thread handle signals.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

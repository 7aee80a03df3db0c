"""The parts in their order. One that fails is reported, and the others still run."""

import gc
import signal
import subprocess
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from loadtest.benchmark.random_models import gpt2_config, save_random_model
from loadtest.benchmark.workload import print_table
from loadtest.gpu_check import parity, speed
from loadtest.gpu_check.trial import FULL, REHEARSAL, NoModelError, Trial
from transformers import AutoTokenizer
from transformers.utils import logging

from twinserve_models.errors import LoadError
from twinserve_models.runtime.devices import resolve_device


class Report:
    def __init__(self) -> None:
        self.has_failed = False
        self._columns: dict[str, dict[str, str]] = defaultdict(dict)

    def real_models(self, trial: Trial) -> None:
        from loadtest.gpu_check import uses  # late, as it needs all of the dependencies

        self.check("the default model", lambda: uses.default_model(trial))
        self.check("chat", lambda: uses.chat(trial))
        self.check("a hub's translator", lambda: uses.hub_translator(trial))

    def training(self, trial: Trial) -> None:
        from loadtest.gpu_check import training

        self.check("train heads", lambda: training.heads(trial))
        self.check("train about", lambda: training.about(trial))
        self.check("adapt", lambda: training.adaptation(trial))
        self.check("train translator", lambda: training.translator(trial))

    def serving(self, trial: Trial) -> None:
        self.check("the fast path", lambda: self.fast_path(trial))
        self.check("translations", lambda: parity.translations(trial))
        self.measure("twinserve over HTTP, steered", speed.served(trial))
        self.measure("transformers, plain", speed.transformers(trial))
        if find_spec("vllm") and not trial.is_rehearsal:
            self.measure("vLLM over HTTP, plain", speed.vllm(trial))

    def check(self, name: str, part: Callable[[], str]) -> None:
        start = time.perf_counter()
        try:
            verdict, finding = "ok", part()
        except NoModelError as error:
            verdict, finding = "SKIPPED", str(error)
        except Exception as error:
            verdict, finding = "FAILED", f"{type(error).__name__}: {error}"
            self.has_failed = True
        print(f"{verdict}: {name}: {finding} ({time.perf_counter() - start:.0f} s)", flush=True)
        gc.collect()
        torch.cuda.empty_cache()  # the next engine needs the memory

    def measure(self, engine: str, cells: speed.Cells) -> None:
        def fill_column() -> str:
            self._columns[engine].update(cells)
            return "timed"

        self.check(engine, fill_column)

    def print_figures(self) -> None:
        columns = self._columns | {"target on an H100": speed.H100_TARGETS}
        names = dict.fromkeys(name for column in self._columns.values() for name in column)
        rows = [[name, *(column.get(name, "") for column in columns.values())] for name in names]
        print_table("Speed", ["measure", *columns], rows)

    def fast_path(self, trial: Trial) -> str:
        model = trial.load()
        decoder = model.decoder()
        parity.require(model.fallback is None, str(model.fallback))
        self.measure("twinserve in process, steered", speed.in_process(trial, model, decoder))
        self.check("log-probabilities", lambda: parity.log_probabilities(trial, model, decoder))
        return "it passed its start-up check"


def run(options: Namespace) -> int:
    try:
        device = resolve_device("cpu" if options.rehearse else options.device)
    except LoadError as error:
        sys.exit(f"{error} Here, --rehearse needs no GPU.")
    if device.type == "cpu" and not options.rehearse:
        sys.exit("For the CPU, use --rehearse or `make benchmark`.")
    card = "A rehearsal" if options.rehearse else torch.cuda.get_device_name(device)
    commit = subprocess.getoutput("git describe --always --dirty 2>/dev/null || echo unknown")
    model = options.model or "random weights"
    print(f"{card}, torch {torch.__version__}, commit {commit}, {model}", flush=True)

    logging.disable_progress_bar()
    report = Report()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(options.limit)
    try:
        with TemporaryDirectory() as folder:
            trial = _prepare(options, device, Path(folder))
            for part in options.parts:
                getattr(report, part.replace("-", "_"))(trial)
    except KeyboardInterrupt:
        print(f"FAILED: stopped before the end. The --limit is {options.limit} s.")
        report.has_failed = True
    signal.alarm(0)
    if "serving" in options.parts:
        report.print_figures()
    return int(report.has_failed)


def _prepare(options: Namespace, device: torch.device, folder: Path) -> Trial:
    size = REHEARSAL if options.rehearse else FULL
    model, heads = options.model, []
    if model is None:
        save_random_model(folder, gpt2_config(size.layers, size.width, size.vocabulary))
        model, heads = str(folder), [folder / "heads"]
    try:
        tokenizer = AutoTokenizer.from_pretrained(model).backend_tokenizer
    except (OSError, ValueError) as error:
        sys.exit(f"The model {model} could not be loaded: {error}")
    return Trial(device, size, model, heads, tokenizer)

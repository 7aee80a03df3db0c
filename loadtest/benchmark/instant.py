"""twinserve as it runs on a GPU, but on the CPU and with graphs whose replay does nothing.

As a program, it is the `twinserve` command.
"""

import gc
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from loadtest.benchmark.random_models import gpt2_config, save_random_model
from loadtest.benchmark.workload import GPT2, SENTENCES
from tokenizers import Tokenizer

from twinserve.cli import main
from twinserve_models.kermit import translator as translation
from twinserve_models.kermit.decoding.columns import Table
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.runtime.decoding import Finished, run_to_end
from twinserve_models.runtime.devices import profile
from twinserve_models.steering import model as steering
from twinserve_models.steering.requests import GenerationRequest
from twinserve_models.steering.runners.captured import CapturedRunner
from twinserve_models.steering.runners.interface import Parts
from twinserve_models.translation.requests import TranslationRequest

_CPU = torch.device("cpu")
_GPU_LIMITS = replace(profile(torch.device("cuda")), cache_bytes=2**27)


def remove_the_device() -> None:
    def instant_runner(parts: Parts, limits: Any) -> tuple[CapturedRunner, None]:
        runner = CapturedRunner(parts, limits.max_rows, lambda _: lambda: None)
        words = torch.from_numpy(parts.kinds.starts_word).nonzero()[:, 0]
        with torch.inference_mode():
            runner.stages.outbox[:, 0] = words[: limits.max_rows]  # what each row draws
        return runner, None

    torch.set_num_threads(1)
    steering.profile = translation.profile = lambda _: _GPU_LIMITS
    steering.choose_runner = instant_runner


class Host:
    def __init__(self, folder: Path) -> None:
        """It leaves a tiny model with GPT-2's vocabulary in `folder`."""
        remove_the_device()
        save_random_model(folder, gpt2_config(1, 64), Tokenizer.from_pretrained(GPT2))
        self._model = steering.SteeredModel.load(
            str(folder), device=_CPU, precision="float32", heads=[folder / "heads"]
        )

    def step_seconds(
        self, bodies: Sequence[Mapping[str, Any]], sequences: int, streamed: bool, seconds: float
    ) -> float:
        """The mean over whole jobs, with their joining and leaving; as one ends, the next joins."""
        requests = (GenerationRequest(**body, streamed=streamed) for body in bodies)
        jobs = cycle([self._model.prepare_generation(request) for request in requests])
        decoder, joining, steps = self._model.decoder(), sequences, 0
        gc.freeze()  # as the server does
        start = time.process_time()
        while time.process_time() - start < seconds:
            for _ in range(joining):
                decoder.add(next(jobs))
            joining = sum(isinstance(event, Finished) for event in decoder.step())
            steps += 1
        return (time.process_time() - start) / steps

    def sentences_a_second(self, seconds: float) -> float:
        """A round's result decides the next, so the rounds run once, and are then played back."""
        translator = translation.Translator.load(device=_CPU, precision="float32")
        decoder, insert, rounds = translator.decoder(), Inserter.insert, []

        def record(inserter: Inserter, packed: Table) -> Table:
            rounds.append(insert(inserter, packed))
            return rounds[-1]

        def translate() -> list[Any]:
            requests = [TranslationRequest(text=text, source="en") for text in SENTENCES]
            return run_to_end(decoder, [translator.prepare_translation(each) for each in requests])

        with patch.object(Inserter, "insert", record):
            expected = translate()
        played, count = cycle(rounds), 0
        gc.freeze()
        with patch.object(Inserter, "insert", lambda *_: next(played)):
            start = time.process_time()
            while (taken := time.process_time() - start) < seconds:
                assert translate() == expected
                count += len(SENTENCES)
        return count / taken


if __name__ == "__main__":
    remove_the_device()
    main()

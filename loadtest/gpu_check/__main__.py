"""Time the CUDA path with a model of gpt2-large's shape."""

import argparse
import logging
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from logging.handlers import BufferingHandler
from statistics import median

import torch
from loadtest.benchmark.workload import sentences
from loadtest.gpu_check.models import Pair, build, large_pair, tiny_pair

from twinserve_models.errors import LoadError
from twinserve_models.runtime import graphs
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.devices import resolve_device
from twinserve_models.steering.requests import GenerationRequest


class Check:
    def __init__(self, device: torch.device, *, is_rehearsal: bool) -> None:
        self.failures = 0
        self._device = device
        self._batches, self._tokens = ((1, 2), 3) if is_rehearsal else ((1, 16, 64), 50)

    def speed(self, pair: Pair, *, guided: bool) -> None:
        model = build(pair, self._device, "float16", guided=guided)
        start = time.perf_counter()
        decoder = model.decoder()
        heads = f"guided by {pair.guide.name}" if guided else "with heads of its own"
        print(f"\n{model.name} in float16, {heads}; set up in {time.perf_counter() - start:.1f} s")
        for batch in self._batches:
            for label, attributes in (("steered", ["positive"]), ("plain", [])):
                request = GenerationRequest(
                    prompt=range(8),
                    attributes=attributes,
                    min_tokens=self._tokens,
                    max_tokens=self._tokens,
                )
                jobs = [model.prepare_generation(request) for _ in range(batch)]
                step = _seconds(partial(run_to_end, decoder, jobs))
                step /= self._tokens
                figures = f"{1000 * step:.2f} ms a token, {batch / step:,.0f} tokens a second"
                print(f"  batch {batch}, {label}: {figures}", flush=True)

    def translation(self) -> None:
        try:
            from twinserve_models.kermit.requests import TranslationRequest
            from twinserve_models.kermit.translator import Translator
        except ImportError as error:
            self.failures += 1
            print(f"\nFAILED: the translator is not checked: {error.name} is not installed.")
            return

        def translate(translator: Translator, texts: Sequence[str]) -> list[str]:
            results = translator.translate([TranslationRequest(text=t, source="en") for t in texts])
            return [each.text for result in results for each in result.translations.values()]

        translator = Translator.load(device=self._device)
        print(f"\nThe translator, timed in {translator.precision}")
        for batch in self._batches:
            seconds = _seconds(partial(translate, translator, sentences(batch, 0)))
            print(f"  batch {batch}, three targets: {1000 * seconds:.0f} ms", flush=True)

    def run(self, check: Callable[..., None], *arguments: object) -> None:
        name = check.__name__.replace("_", " ")
        try:
            check(*arguments)
        except AssertionError as error:
            self.failures += 1
            print(f"  FAILED: {name}. {error}", flush=True)
        else:
            print(f"  ok: {name}", flush=True)


def _seconds(run: Callable[[], object]) -> float:
    """The median of three, after one to warm up. Results come to the host, so nothing is queued."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m loadtest.gpu_check", description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda or cuda:N")
    parser.add_argument("--rehearse", action="store_true", help="tiny models on the CPU instead")
    options = parser.parse_args(arguments)
    try:
        device = resolve_device("cpu" if options.rehearse else options.device)
    except LoadError:
        sys.exit(f"torch {torch.__version__} sees no {options.device}. --rehearse needs no GPU.")
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "The CPU"
    print(f"{name}, torch {torch.__version__}", flush=True)

    fallbacks = BufferingHandler(capacity=100)
    logging.getLogger(graphs.__name__).addHandler(fallbacks)

    def every_graph_was_captured() -> None:
        assert not fallbacks.buffer, [record.getMessage() for record in fallbacks.buffer]

    pair = tiny_pair() if options.rehearse else large_pair()
    check = Check(device, is_rehearsal=options.rehearse)
    for guided in (False, True):
        check.speed(pair, guided=guided)
    check.run(every_graph_was_captured)
    check.translation()
    return min(check.failures, 1)


if __name__ == "__main__":
    sys.exit(main())

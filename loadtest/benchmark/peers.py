"""The other engines. They are called in process, so they pay for no HTTP and no detokenising."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace

import ctranslate2
import torch
from loadtest.benchmark.workload import GPT2, START, TOP_P, Request
from tokenizers import Tokenizer

T5 = "google-t5/t5-small"
T5_TARGETS = ("German", "French", "Romanian")


class Conversions:
    """Models in CTranslate2's format, which are made once and kept in `cache`."""

    def __init__(self, cache: Path) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        self._cache = cache

    def folders(self) -> list[Path]:
        """Of GPT-2 and of t5-small."""
        return [self._folder(name) for name in (GPT2, T5)]

    def _folder(self, name: str) -> Path:
        folder = self._cache / name.replace("/", "--")
        if not folder.exists():
            unfinished = folder.with_suffix(".unfinished")
            ctranslate2.converters.TransformersConverter(name).convert(str(unfinished), force=True)
            unfinished.rename(folder)
        return folder


class _StaticBatches(ABC):
    """An engine that cannot add to a running batch: when idle, it takes all who are waiting."""

    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_pretrained(GPT2)

    def generate(self, requests: Sequence[Request], new_tokens: int) -> list[list[float]]:
        start = time.perf_counter()
        times: list[list[float]] = []
        while waiting := requests[len(times) :]:
            time.sleep(max(0.0, start + waiting[0].arrival - time.perf_counter()))
            now = time.perf_counter() - start
            prompts = [request.prompt for request in waiting if request.arrival <= now]
            steps: list[float] = []
            self._run(prompts, new_tokens, lambda steps=steps: steps.append(time.perf_counter()))
            times += [[at - start for at in steps[-new_tokens:]]] * len(prompts)
        return times

    @abstractmethod
    def _run(self, prompts: list[str], new_tokens: int, on_step: Callable[[], None]) -> None:
        """Unsteered top-p sampling."""


class Transformers(_StaticBatches):
    def __init__(self) -> None:
        from transformers import AutoModelForCausalLM

        super().__init__()
        self._model = AutoModelForCausalLM.from_pretrained(GPT2, dtype=torch.float32)
        self._start = self._tokenizer.token_to_id(START)
        self._tokenizer.enable_padding(direction="left", pad_id=self._start)

    @torch.inference_mode()
    def logprob(self, texts: Sequence[str]) -> float:
        total = 0.0
        for text in texts:
            tokens = torch.tensor(self._tokenizer.encode(START + text).ids)
            logprobs = self._model(tokens[None]).logits[0, :-1].log_softmax(1)
            total += float(logprobs.gather(1, tokens[1:, None]).sum())
        return total

    @torch.inference_mode()
    def _run(self, prompts: list[str], new_tokens: int, on_step: Callable[[], None]) -> None:
        encodings = self._tokenizer.encode_batch([START + prompt for prompt in prompts])
        self._model.generate(
            torch.tensor([encoding.ids for encoding in encodings]),
            attention_mask=torch.tensor([encoding.attention_mask for encoding in encodings]),
            do_sample=True,
            top_p=TOP_P,
            top_k=0,
            min_new_tokens=new_tokens,
            max_new_tokens=new_tokens,
            pad_token_id=self._start,
            streamer=SimpleNamespace(put=lambda _: on_step(), end=lambda: None),
        )


class CTranslate2(_StaticBatches):
    def __init__(self, folder: Path, precision: str) -> None:
        super().__init__()
        self._model = ctranslate2.Generator(
            str(folder), compute_type=precision, intra_threads=_cores()
        )

    def logprob(self, texts: Sequence[str]) -> float:
        scores = self._model.score_batch(self._pieces(texts), max_batch_size=1)
        return sum(sum(score.log_probs) for score in scores)

    def _run(self, prompts: list[str], new_tokens: int, on_step: Callable[[], None]) -> None:
        self._model.generate_batch(
            self._pieces(prompts),
            sampling_topp=TOP_P,
            sampling_topk=0,
            min_length=new_tokens,
            max_length=new_tokens,
            include_prompt_in_result=False,
            callback=lambda step: on_step() if step.batch_id == 0 else None,
        )

    def _pieces(self, texts: Sequence[str]) -> list[list[str]]:
        return [self._tokenizer.encode(START + text).tokens for text in texts]


class T5Small:
    """Greedy, on CTranslate2 in int8."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_pretrained(T5)
        self._model = ctranslate2.Translator(
            str(folder), compute_type="int8", intra_threads=_cores()
        )

    def translate(self, texts: Sequence[str], targets: int) -> float:
        """Seconds for one batch."""
        start = time.perf_counter()
        prompts = [f"translate English to {to}: {t}" for t in texts for to in T5_TARGETS[:targets]]
        pieces = [self._tokenizer.encode(prompt).tokens for prompt in prompts]
        self._model.translate_batch(pieces, beam_size=1, max_batch_size=64)
        return time.perf_counter() - start


def _cores() -> int:
    return len(os.sched_getaffinity(0))

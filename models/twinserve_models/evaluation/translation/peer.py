"""t5-small: the translator to compare with, and the independent judge of joint samples."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import torch

from twinserve_models.errors import LoadError
from twinserve_models.evaluation.translation.cases import Case, target_languages
from twinserve_models.evaluation.translation.quality import Line, scores

_BATCH = 32


class Peer:
    NAME = "google-t5/t5-small"
    SOURCE = "en"
    TARGETS: ClassVar[Mapping[str, str]] = {"de": "German", "fr": "French", "ro": "Romanian"}

    def __init__(self, device: torch.device) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        try:
            self._tokenizer = AutoTokenizer.from_pretrained(self.NAME)
            self._model = AutoModelForSeq2SeqLM.from_pretrained(self.NAME).to(device)
        except OSError as error:
            raise LoadError(f"{self.NAME} could not be loaded. Check the network.") from error

    def translate(self, texts: Sequence[str], target: str) -> list[str]:
        """Greedy, in batches of like length."""
        translations: dict[str, str] = {}
        ordered = sorted(set(texts), key=lambda text: (len(text), text))
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            prompts = [f"translate English to {self.TARGETS[target]}: {text}" for text in batch]
            inputs = self._tokenizer(prompts, padding=True, return_tensors="pt")
            limit = 2 * inputs["input_ids"].shape[1] + 10
            outputs = self._model.generate(**inputs.to(self._model.device), max_new_tokens=limit)
            decoded = self._tokenizer.batch_decode(outputs, skip_special_tokens=True)
            translations |= zip(batch, decoded, strict=True)
        return [translations[text] for text in texts]

    def quality(self, cases: Sequence[Case]) -> Iterator[Line]:
        for language in target_languages(cases):
            if cases[0].source == self.SOURCE and language in self.TARGETS:
                held = [case for case in cases if language in case.references]
                texts = self.translate([case.text for case in held], language)
                yield scores(self.SOURCE, language, texts, [c.references[language] for c in held])

"""Loading each model at its first use, and running jobs on it."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinserve.loading import load_steering, load_translator
from twinserve.settings import Settings
from twinserve_models.errors import TwinserveError
from twinserve_models.runtime.decoding import Decoder, Job, run_in_order
from twinserve_models.runtime.profiles import parse_device

if TYPE_CHECKING:
    from twinserve_models.routing.translators import Translators
    from twinserve_models.steering.model import SteeredModel


class Models:
    def __init__(
        self,
        model: str | Path | None = None,
        *,
        revision: str | None = None,
        device: str = "auto",
        precision: str = "auto",
        heads: Iterable[str | Path] = (),
        translator: str | Path | Iterable[str | Path] | None = None,
        translator_bytes: int = Settings.model_fields["translator_bytes"].default,
    ) -> None:
        parse_device(str(device))  # so that a bad name is refused now
        self._settings = Settings.model_construct(
            model=None if model is None else str(model),
            revision=revision,
            device=str(device),
            precision=precision,
            heads=list(map(Path, listed(heads))),
            translator=list(map(str, listed(translator or ()))),
            translator_bytes=translator_bytes,
        )
        # Copies with another glossary or memory share these, and so the models.
        self._load_steering = cache(partial(load_steering, self._settings))
        self._load_translator = cache(partial(load_translator, self._settings))
        self._idle_decoders: dict[object, Decoder[Any]] = {}

    def _run(
        self, model: "SteeredModel | Translators", jobs: Iterator[Job | TwinserveError]
    ) -> Iterator[Any]:
        # A decoder is costly to make on a GPU. One that is in use, or left midway, is not reused.
        decoder = self._idle_decoders.pop(model, None) or model.decoder()
        yield from run_in_order(decoder, jobs)
        self._idle_decoders[model] = decoder

    @cached_property
    def _steering(self) -> "SteeredModel":
        return self._load_steering()

    @cached_property
    def _translator(self) -> "Translators":
        return self._load_translator()


def listed(given: str | Path | Iterable[str | Path]) -> Iterable[str | Path]:
    return [given] if isinstance(given, str | Path) else given

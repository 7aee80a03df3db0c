"""Loading each model at its first use, and running jobs on it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinserve_models.errors import TwinserveError
from twinserve_models.runtime.decoding import Decoder, Job, run_in_order

if TYPE_CHECKING:
    from twinserve_models.kermit.translator import Translator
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
        translator: str | Path | None = None,
    ) -> None:
        from twinserve_models.runtime.devices import resolve_device

        self._model = None if model is None else str(model)
        self._revision = revision
        self._device = resolve_device(device)
        self._precision = precision
        self._heads = [Path(heads)] if isinstance(heads, str | Path) else list(map(Path, heads))
        self._translator_folder = translator
        self._idle_decoders: dict[object, Decoder[Any]] = {}

    def _run(
        self, model: "SteeredModel | Translator", jobs: Iterator[Job | TwinserveError]
    ) -> Iterator[Any]:
        # A decoder is costly to make on a GPU. One that is in use, or left midway, is not reused.
        decoder = self._idle_decoders.pop(model, None) or model.decoder()
        yield from run_in_order(decoder, jobs)
        self._idle_decoders[model] = decoder

    @cached_property
    def _steering(self) -> "SteeredModel":
        from twinserve_models.steering.model import SteeredModel

        return SteeredModel.load(
            self._model,
            revision=self._revision,
            device=self._device,
            precision=self._precision,
            heads=self._heads,
        )

    @cached_property
    def _translator(self) -> "Translator":
        from twinserve_models.kermit.translator import Translator

        return Translator.load(
            self._translator_folder, device=self._device, precision=self._precision
        )

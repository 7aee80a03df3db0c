"""A converted model as the pipeline's `Network`."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from twinserve_models.seq2seq.cache import converted_folder
from twinserve_models.seq2seq.converted import Converted
from twinserve_models.seq2seq.decoder import Seq2SeqDecoder
from twinserve_models.seq2seq.pieces import END, Pieces
from twinserve_models.seq2seq.residence import Residence
from twinserve_models.seq2seq.stand_ins import StandIns
from twinserve_models.seq2seq.tasks import Reading, Writing
from twinserve_models.translation.network import Order, Traits

_BATCH_TOKENS = {"cpu": 2560, "cuda": 8192}  # of sources, once for each beam
_SENTENCE_TOKENS = 160  # these models learnt from sentences, and leave out parts of longer texts


class Seq2SeqNetwork:
    """Making one converts the model if the cache lacks it, and loads none of it."""

    traits = Traits()

    def __init__(self, name: str, residence: Residence) -> None:
        self.residence = residence
        self._folder = converted_folder(name, residence.placement.storage)
        self.converted = converted = Converted.load(self._folder)
        # A reply should not show the server's paths.
        self.name = Path(name).resolve().name if Path(name).expanduser().is_dir() else name
        self.weights = residence.enrol(self.name, self._folder, converted.weight_bytes)
        self.fingerprint = f"{converted.fingerprint} {residence.placement.precision}"
        self._directions = {tag: each for each in converted.directions for tag in each.sources}
        self.pairs = {
            source: [target for target in directions.targets if target != source]
            for source, directions in self._directions.items()
        }

    def spells(self, text: str) -> bool:
        return self._source_pieces.spells(text)

    def fits(self, text: str) -> bool:
        tokens = self._source_pieces.encode(StandIns(text, self.spells).text)
        return len(tokens) <= min(_SENTENCE_TOKENS, self.converted.positions // 2)

    def tasks(self, order: Order) -> list[Writing]:
        stand_ins = StandIns(order.source.text, self.spells)
        return [
            Writing(
                target,
                *self.prompt(stand_ins.text, order.source.language, target),
                beams=order.request.beams or 1,
                positions=self.converted.positions,
                stand_ins=stand_ins,
                pieces=self._target_pieces,
            )
            for target in order.targets
        ]

    def reading(self, text: str, source: str, translation: str, target: str) -> Reading:
        return Reading(*self.prompt(text, source, target), self._target_pieces.encode(translation))

    def prompt(self, text: str, source: str, target: str) -> tuple[list[str], Sequence[str]]:
        """The input's tokens, and those that the output has to begin with."""
        directions, tokens = self._directions[source], self._source_pieces.encode(text)
        if self.converted.family.names_both:
            return [*directions.sources[source], *tokens, END], directions.targets[target]
        return [*directions.targets[target], *tokens, END], ()

    def decoder(self) -> Seq2SeqDecoder:
        submit = partial(self.residence.submit, self.weights)
        return Seq2SeqDecoder(submit, _BATCH_TOKENS[self.residence.placement.kind])

    @cached_property
    def _source_pieces(self) -> Pieces:
        return self._pieces(self.converted.source_pieces)

    @cached_property
    def _target_pieces(self) -> Pieces:
        file = self.converted.target_pieces
        return self._source_pieces if file == self.converted.source_pieces else self._pieces(file)

    def _pieces(self, file: str) -> Pieces:
        return Pieces(self._folder / file, self.converted.family.language_token)

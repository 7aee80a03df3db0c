"""A network that writes whatever a test tells it to, behind the real pipeline."""

from dataclasses import dataclass

from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.translation.decoder import TaskDecoder
from twinserve_models.translation.network import Output, Traits
from twinserve_models.translation.pipeline import Pipeline
from twinserve_models.translation.requests import TranslationRequest

LANGUAGES = ("en", "de", "fr", "cs", "es", "pl", "ja")


@dataclass
class Task:
    output: Output
    cost = size = rounds = 1
    is_done = False

    def outputs(self):
        return [self.output]


class Decoder(TaskDecoder):
    def _advance(self, batch):
        for tasks in batch.values():
            for task in tasks:
                task.is_done = True
        return {}


class StandIn:
    """`write` takes the sentence that the network reads. `read` lists those sentences."""

    name = fingerprint = "stand-in"

    def __init__(self, write=str, pairs=None, unspelt="", **traits):
        self._write, self._unspelt = write, set(unspelt)
        self.pairs = pairs or {s: [t for t in LANGUAGES if t != s] for s in LANGUAGES}
        self.traits = Traits(**traits)
        self.read = []

    def spells(self, text):
        return self._unspelt.isdisjoint(text)

    def fits(self, text):
        return len(text) <= 200

    def tasks(self, order):
        self.read.append(text := order.source.text)
        return [Task(Output(target, self._write(text), 0.8)) for target in order.targets]

    def decoder(self):
        return Decoder(100)

    def translate(self, text, source="en", target="de", memory=None, **options):
        request = TranslationRequest(text, source=source, targets=[target], **options)
        job = Pipeline(self).prepare_translation(request, memory=memory)
        [translation] = run_to_end(self.decoder(), [job])[0].translations.values()
        return translation

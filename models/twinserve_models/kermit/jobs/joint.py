"""The job of sampling new sentences in several languages at once."""

import random

import torch

from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.decoding.draft import Draft
from twinserve_models.kermit.jobs.phrases import doubling_pieces, make_phrase
from twinserve_models.kermit.jobs.rendering import spell, with_phrases
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.translation.checks.slurs import without_slurs
from twinserve_models.translation.requests import JointRequest, JointResult
from twinserve_models.translation.validation import check_given_tokens

_MAX_TOKENS = 32  # for each language, beside the given words


class JointJob:
    """`request` has been checked, and its languages resolved to the model's own tags."""

    def __init__(self, model: Kermit, request: JointRequest, seed: int) -> None:
        self._vocabulary = model.vocabulary
        self._seed = seed
        self._phrases = {
            language: [make_phrase(model.vocabulary, word) for word in words]
            for language in request.languages or ()
            for words in [request.partial.get(language, "").split()]
        }
        given = sum(len(each.tokens) for phrases in self._phrases.values() for each in phrases)
        check_given_tokens(given, "partial")
        seeds = random.Random(seed)
        self.tasks: list[Beam] = []
        for _ in range(request.n):
            generator = torch.Generator().manual_seed(seeds.getrandbits(63))
            draft = Draft(
                [], decoding="sample", temperature=request.temperature, generator=generator
            )
            for language, phrases in self._phrases.items():
                draft.add_target(
                    model.languages.index(language),
                    _MAX_TOKENS,
                    phrases=[phrase.tokens for phrase in phrases],
                    banned_pieces=doubling_pieces(model.vocabulary, phrases),
                )
            self.tasks.append(Beam(draft, width=1))
        self.cost = request.n * (given + len(self._phrases) * _MAX_TOKENS)

    def result(self) -> JointResult:
        texts = [
            {
                language: with_phrases(
                    without_slurs(
                        spell(self._vocabulary, beam.draft.written(segment), phrases), language
                    ),
                    phrases,
                )
                for segment, (language, phrases) in enumerate(self._phrases.items())
            }
            for beam in self.tasks
        ]
        return JointResult(self._seed, texts)

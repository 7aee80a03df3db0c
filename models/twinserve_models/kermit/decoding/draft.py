"""One sentence to be written: its canvas and its rules, and at the end its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from twinserve_models.kermit.network.canvas import Segment, Token, size
from twinserve_models.kermit.network.tags import NO_TAG, Tag
from twinserve_models.translation.requests import Decoding

Written = list[tuple[Token, int | None]]  # tokens, each with the given phrase that it belongs to


@dataclass
class Target:
    """The rules for one open segment, and how sure the network was while writing it."""

    max_tokens: int
    # For each token on the canvas: the number of the given phrase that it belongs to.
    phrase: list[int | None]
    placeholders: set[int]
    banned_pieces: set[int]
    insists: bool  # on the address that its tags ask for
    token_logprobs: list[float] = field(default_factory=list)  # of the inserted ones, in order
    empty_logprobs: list[float] = field(default_factory=list)  # of the last round's slots
    rating: float = 0.0  # the mean of those slots' ratings


@dataclass(eq=False)
class Draft:
    """A Beam writes it. Its canvas and targets change only when that is done."""

    canvas: list[Segment]
    targets: dict[int, Target] = field(default_factory=dict)  # by segment number
    decoding: Decoding = "parallel"
    temperature: float = 1.0
    generator: torch.Generator | None = None  # its seed decides a sample
    history: list[dict[int, Written]] | None = None  # the targets after each round, if wanted
    max_rounds: int | None = None  # it goes on beyond them only for a placeholder that it owes
    rounds: int = 0
    is_done: bool = False

    def add_target(
        self,
        language: int,
        max_tokens: int,
        phrases: Sequence[Sequence[Token]] = (),
        placeholders: Sequence[int] = (),
        banned_pieces: Sequence[int] = (),
        tags: Tag = NO_TAG,
        insists: bool = False,
    ) -> None:
        """Open a segment that must hold `phrases`, whole and in order, and `placeholders`.

        `banned_pieces` are those of the phrases that must not come a second time.
        """
        tokens = [token for phrase in phrases for token in phrase]
        self.targets[len(self.canvas)] = Target(
            max_tokens=max_tokens + len(tokens),
            phrase=[number for number, phrase in enumerate(phrases) for _ in phrase],
            placeholders=set(placeholders),
            banned_pieces=set(banned_pieces),
            insists=insists,
        )
        self.canvas.append(Segment(language, tokens, is_open=True, tags=tags))

    @property
    def size(self) -> int:
        return size(self.canvas)

    def written(self, segment: int) -> Written:
        return list(zip(self.canvas[segment].tokens, self.targets[segment].phrase, strict=True))

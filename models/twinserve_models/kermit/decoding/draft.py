"""One sentence being written: its canvas, its constraints and the choice of insertions."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch

from twinserve_models.kermit.network.canvas import Segment, Token, size
from twinserve_models.kermit.requests import Decoding

Written = list[tuple[Token, int | None]]  # tokens, each with the given phrase that it belongs to


class Proposal(NamedTuple):
    """What the network would put into one slot."""

    segment: int
    slot: int
    token: Token
    logprob: float  # of the token, given that the slot is not empty
    rank: float  # log p(slot, token) up to a constant; when sampling, with Gumbel noise


@dataclass
class Target:
    """The rules for one open segment, and how sure the network was while writing it."""

    max_tokens: int
    # For each token on the canvas: is it a given one that the next token must not be parted from?
    tied: list[bool] = field(default_factory=list)
    # For each token on the canvas: the number of the given phrase that it belongs to.
    phrase: list[int | None] = field(default_factory=list)
    owed_placeholders: set[int] = field(default_factory=set)
    banned_pieces: set[int] = field(default_factory=set)  # they would double a given phrase
    token_logprobs: list[float] = field(default_factory=list)
    empty_logprobs: list[float] = field(default_factory=list)  # of the latest round's slots

    def copy(self) -> "Target":
        return Target(**{name: copy.copy(value) for name, value in vars(self).items()})


@dataclass(eq=False)
class Draft:
    canvas: list[Segment]
    targets: dict[int, Target] = field(default_factory=dict)  # by segment number
    decoding: Decoding = "parallel"
    temperature: float = 1.0
    generator: torch.Generator | None = None
    history: list[dict[int, Written]] | None = None  # the targets after each round, if wanted
    first_token_rank: int = 0  # above 0, each target opens with a less likely token
    rounds: int = 0
    is_done: bool = False

    def add_target(
        self,
        language: int,
        max_tokens: int,
        phrases: Sequence[Sequence[Token]] = (),
        placeholders: Sequence[int] = (),
        banned_pieces: Sequence[int] = (),
    ) -> None:
        """Open a segment that must hold `phrases`, whole and in order, and `placeholders`."""
        tokens = [token for phrase in phrases for token in phrase]
        self.targets[len(self.canvas)] = Target(
            max_tokens=max_tokens + len(tokens),
            tied=[i < len(phrase) - 1 for phrase in phrases for i in range(len(phrase))],
            phrase=[number for number, phrase in enumerate(phrases) for _ in phrase],
            owed_placeholders=set(placeholders) - {token.piece for token in tokens},
            banned_pieces=set(banned_pieces),
        )
        self.canvas.append(Segment(language, tokens, is_open=True))

    @property
    def size(self) -> int:
        return size(self.canvas)

    def written(self, segment: int) -> Written:
        return list(zip(self.canvas[segment].tokens, self.targets[segment].phrase, strict=True))

    def can_insert(self, segment: int, slot: int) -> bool:
        target = self.targets[segment]
        return slot == 0 or not target.tied[slot - 1]

    def has_room(self, segment: int) -> bool:
        return len(self.canvas[segment].tokens) < self.targets[segment].max_tokens

    def follows_phrase(self, segment: int, slot: int) -> bool:
        return slot > 0 and self.targets[segment].phrase[slot - 1] is not None

    def advance(self, proposals: Sequence[Proposal]) -> None:
        """End a round. `proposals` are in slot order, and with none the draft is done."""
        self.rounds += 1
        self.is_done = not proposals
        if self.is_done:
            return
        if self.decoding == "parallel":
            chosen = self._without_doubles(proposals)
        else:
            chosen = [max(proposals, key=lambda proposal: proposal.rank)]
        for proposal in sorted(chosen, key=lambda proposal: -proposal.slot):
            target = self.targets[proposal.segment]
            self.canvas[proposal.segment].tokens.insert(proposal.slot, proposal.token)
            target.tied.insert(proposal.slot, False)
            target.phrase.insert(proposal.slot, None)
            target.owed_placeholders.discard(proposal.token.piece)
            target.token_logprobs.append(proposal.logprob)
        if self.history is not None:
            self.history.append({number: self.written(number) for number in self.targets})

    def _without_doubles(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """Slots cannot see each other's choice. Where two near ones agree, the surer one wins."""
        chosen: list[Proposal] = []
        room = Counter({n: t.max_tokens - len(t.tied) for n, t in self.targets.items()})
        for proposal in sorted(proposals, key=lambda proposal: -proposal.logprob):
            is_owed = proposal.token.piece in self.targets[proposal.segment].owed_placeholders
            is_double = any(
                (other.segment, other.token.piece) == (proposal.segment, proposal.token.piece)
                and (is_owed or abs(other.slot - proposal.slot) == 1)
                for other in chosen
            )
            if not is_double and (is_owed or room[proposal.segment] > 0):
                chosen.append(proposal)
                room[proposal.segment] -= 1
        return chosen

"""All that the pipeline knows about a network.

The pipeline gives it an `Order` for each sentence, in which one private-use character, a mark,
stands for each hidden string. The network makes tasks of the order, its decoder runs them, and
their outputs hold the same marks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from twinserve_models.runtime.decoding import Decoder
from twinserve_models.translation.protection.glossary import Term
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.requests import Address, Check, TranslationRequest
from twinserve_models.translation.traits import Control, Traits

__all__ = ["Control", "Network", "Order", "Output", "Task", "Traits"]


@dataclass(frozen=True)
class Order:
    """One sentence to write in each of `targets`."""

    source: ProtectedSentence
    targets: Sequence[str]
    request: TranslationRequest  # for how to decode: `decoding`, `beams`, `temperature`, `n`
    seed: int = 0  # of this sentence's samples
    terms: Sequence[Term] = ()  # if it `places_terms`; then there is one target
    known: Mapping[str, str] = field(default_factory=dict)  # by language, with the same marks
    partial: Mapping[str, Sequence[str]] = field(default_factory=dict)
    addresses: Mapping[str, Address] = field(default_factory=dict)  # by target, where one is wanted
    insists: bool = False  # on that address, since a first try has missed it


@dataclass
class Output:
    """One wording of an order in one language."""

    language: str
    text: str
    confidence: float  # from 0 to 1
    checks: Sequence[Check] = ()  # those that the network itself knows it to fail
    # The words that the user chose, each by a character from U+100000 on that `text` has for it.
    given: Mapping[str, str] = field(default_factory=dict)
    carried: str = ""  # the marks whose strings are among those words
    trace: Sequence[str] = ()  # the unfinished text after each round


class Task(Protocol):
    """A piece of a decoder's work."""

    @property
    def cost(self) -> int:
        """Roughly how many tokens it reads and writes in all."""

    @property
    def rounds(self) -> int:
        """How many passes of the network it has taken."""

    def outputs(self) -> Sequence[Output]:
        """Once it is done."""


class Network(Protocol):
    """All but its decoder is called from any thread."""

    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Changes with anything that changes its outputs."""

    @property
    def pairs(self) -> Mapping[str, Sequence[str]]:
        """From each language that it reads to those that it writes from it."""

    @property
    def traits(self) -> Traits: ...

    def spells(self, text: str) -> bool:
        """Whether its vocabulary can write this word or sign. If not, that is hidden."""

    def fits(self, text: str) -> bool:
        """Whether it can take this sentence whole. If not, the sentence is cut."""

    def tasks(self, order: Order) -> Sequence[Task]:
        """Between them, they give each target an output or more: `n` when sampling."""

    def decoder(self) -> Decoder[Any]:
        """It runs a job's `tasks`, then its `further_tasks()` until there are none."""

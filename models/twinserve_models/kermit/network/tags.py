"""What a network is told about a sentence besides its words."""

import re
from collections.abc import Collection
from enum import IntFlag
from typing import Literal, get_args

from twinserve_models.translation.traits import Control

Skill = Literal["formality", "interface", "counts"]  # a checkpoint has learnt some of these


class Tag(IntFlag):
    # On every token of a target:
    FORMAL = 1
    INFORMAL = 2
    # On every token of a canvas:
    INTERFACE = 4
    # On the placeholder of a count in a source. Czech nouns have a form for each.
    ONE = 8
    TWO_TO_FOUR = 16
    MORE_OR_NONE = 32
    FRACTION = 64


NO_TAG = Tag(0)
ADDRESS_TAGS = {"formal": Tag.FORMAL, "informal": Tag.INFORMAL}


def controls_with(skills: Collection[Skill]) -> set[Control]:
    """Those of a KERMIT that has learnt these."""
    return {each for each in get_args(Control) if each != "interface" or each in skills}


def count_tag(figure: str) -> Tag:
    """A price, a time, a date and a year have none."""
    if figure == "1":
        return Tag.ONE
    if figure in ("2", "3", "4"):
        return Tag.TWO_TO_FOUR
    if re.fullmatch(r"\d{1,3}(?:[.,\s]\d{3})*", figure):
        return Tag.MORE_OR_NONE
    return Tag.FRACTION if re.fullmatch(r"\d+[.,]\d\d?", figure) else NO_TAG

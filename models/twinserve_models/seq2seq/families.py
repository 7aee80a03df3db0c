"""The families of models that can be served, and how each one is told its languages."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from twinserve_models.errors import LoadError
from twinserve_models.translation.languages.names import standard_code
from twinserve_models.translation.languages.tags import parse_tag

_NO_LANGUAGE = ("mul", "und", "zxx")
_TASK = re.compile(r"translation_(\w+)_to_(\w+)")


@dataclass(frozen=True)
class Family:
    name: str
    model_type: str  # as in config.json
    tokenizer: str  # transformers' class
    pieces: str  # the SentencePiece file of the source's side
    # Where its languages are listed: in tokens of the vocabulary, in config.json's tasks, or in
    # tokenizer_config.json and, for a group of languages, the model card.
    listed_in: Literal["tokens", "tasks", "tokenizer"]
    language_token: str = r"(?!)"  # its group is the language's code
    # The source's token opens the input, and the target's the output. Otherwise only the target
    # is named, at the start of the input.
    names_both: bool = False
    lead: Sequence[str] = ()  # the tokens before a language's token
    target_pieces: str | None = None  # if that side has its own
    aliases: Mapping[str, str] = field(default_factory=dict)  # for codes that are not ISO's


FAMILIES = (
    Family(
        "Marian",
        model_type="marian",
        tokenizer="MarianTokenizer",
        pieces="source.spm",
        target_pieces="target.spm",
        listed_in="tokenizer",
        language_token=r">>(\w+)<<",
        aliases={"pob": "pt_BR", "jap": "ja"},
    ),
    Family(
        "M2M100",
        model_type="m2m_100",
        tokenizer="M2M100Tokenizer",
        pieces="sentencepiece.bpe.model",
        listed_in="tokens",
        language_token=r"__([a-z]{2,3})__",
        names_both=True,
        aliases={"ns": "nso"},
    ),
    Family(
        "NLLB",
        model_type="m2m_100",
        tokenizer="NllbTokenizer",
        pieces="sentencepiece.bpe.model",
        listed_in="tokens",
        language_token=r"([a-z]{3}_[A-Z][a-z]{3})",
        names_both=True,
    ),
    Family(
        "MADLAD",
        model_type="t5",
        tokenizer="T5Tokenizer",
        pieces="spiece.model",
        listed_in="tokens",
        language_token=r"<2([a-z]{2,3}(?:_[A-Z]\w+)?)>",
        lead=["▁"],
    ),
    Family(
        "T5", model_type="t5", tokenizer="T5Tokenizer", pieces="spiece.model", listed_in="tasks"
    ),
)


@dataclass(frozen=True)
class Directions:
    """Each source goes into each target. A language's value is the tokens that name it."""

    sources: Mapping[str, Sequence[str]]
    targets: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Declarations:
    """What a model's files say about it."""

    config: Mapping[str, Any]
    tokenizer_config: Mapping[str, Any]
    card: Mapping[str, Any]


def candidates(name: str, declared: Declarations) -> list[Family]:
    """The families that a model can be of. Its vocabulary tells MADLAD from T5."""
    model_type = declared.config.get("model_type")
    families = [family for family in FAMILIES if family.model_type == model_type]
    if not families:
        kind = f"a {model_type} model" if model_type else "not a model in transformers' format"
        raise LoadError(
            f"{name} is {kind}. A translator is one of these: "
            f"{', '.join(family.name for family in FAMILIES)}."
        )
    tokenizer = str(declared.tokenizer_config.get("tokenizer_class")).removesuffix("Fast")
    return [family for family in families if family.tokenizer == tokenizer] or families


def directions_by_tokens(
    family: Family, declared: Declarations, vocabulary: Iterable[str]
) -> list[Directions]:
    """None, if the model does not name its languages as this family does."""
    matches = filter(None, map(re.compile(family.language_token).fullmatch, vocabulary))
    named = _by_tag(family, {match[1]: [*family.lead, match[0]] for match in matches})
    if family.listed_in == "tokens":
        sources, targets = named if family.names_both else dict.fromkeys(named, ()), named
    else:
        sources, single = (_side(family, declared, key) for key in ("source_lang", "target_lang"))
        targets = named or single
        if not sources:  # a group, such as ROMANCE. The card lists both sides' languages.
            listed = declared.card.get("language")
            both = _by_tag(family, dict.fromkeys(listed if isinstance(listed, list) else (), ()))
            sources = {tag: () for tag in both if tag not in targets} or both
    return [Directions(sources, targets)] if sources and targets else []


def task_prefixes(declared: Declarations) -> dict[str, dict[str, str]]:
    """By source and target, the words that ask T5 for that translation."""
    prefixes: dict[str, dict[str, str]] = {}
    for task, settings in (declared.config.get("task_specific_params") or {}).items():
        if (match := _TASK.fullmatch(task)) and "prefix" in settings:
            prefixes.setdefault(match[1], {})[match[2]] = settings["prefix"]
    return prefixes


def _side(family: Family, declared: Declarations, key: str) -> Mapping[str, Sequence[str]]:
    """The value comes from the model's name, as in `en`, `tc-big-en`, `de+nl` or `da_no`."""
    last = str(declared.tokenizer_config.get(key) or "").rpartition("-")[2]
    codes = re.split(r"\+|_(?=[a-z]{2,3}(?:_|$))", last)
    return _by_tag(family, dict.fromkeys(filter(re.compile("[a-z]").match, codes), ()))


def _by_tag(family: Family, by_code: Mapping[Any, Sequence[str]]) -> Mapping[str, Sequence[str]]:
    """Codes of groups are left out. Of two codes for one language, the usual one gets the tag."""
    by_tag: dict[str, Sequence[str]] = {}
    parsed = {
        code: written
        for code in by_code
        if (written := parse_tag(family.aliases.get(code, str(code))))
        and standard_code(written.language) not in (None, *_NO_LANGUAGE)
    }
    for code in sorted(parsed, key=lambda code: standard_code(code) != parsed[code].language):
        tag = parsed[code].tag
        by_tag[code.replace("_", "-") if tag in by_tag else tag] = by_code[code]
    return dict(sorted(by_tag.items()))

"""Greetings and labels, which have a usual translation and no context for a network to go by."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.protection.placeholders import PLACEHOLDER, ProtectedSentence
from twinserve_models.translation.sentences.punctuation import end_like
from twinserve_models.translation.sentences.spelling import lower
from twinserve_models.translation.sentences.splitting import Sentence

_LONGEST = 60  # characters
_LABEL_ENDINGS = ("", ":", "...")  # `Help!` and `Run.` are no labels
_NEED_A_COMMA = ("no", "please", "maybe", "bitte", "non", "ne", "prosím")  # `No 7` greets no one


def look_up(sentence: Sentence, source: ProtectedSentence, target: str) -> str | None:
    """The whole sentence in `target`, if it is a label, or greetings and whom they are for."""
    if len(source.text) > _LONGEST:
        return None
    found = _look_up(source.text, source, target)
    if source.hidden and not sentence.verbatim:  # a word of the phrase may be new to the network
        return _look_up(source.restore(source.text, {}, None), source, target) or found
    return found


def is_set_phrase(text: str, language: str) -> bool:
    return any(lower(text) in _table(name, language, language) for name in ("greetings", "labels"))


def opens_like_a_letter(sentence: Sentence) -> bool:
    first, _, rest = lower(sentence.text[:_LONGEST]).partition(" ")
    wordings = _table("salutations", sentence.language, sentence.language)
    return bool(rest) and any(wording.split()[0] == first for wording in wordings)


def _look_up(whole: str, source: ProtectedSentence, target: str) -> str | None:
    text = whole.rstrip(" .,:!?")
    mark = whole[len(text) :].lstrip()
    labels = _labels(source.language, target) if mark in _LABEL_ENDINGS else {}
    found = labels.get(lower(text)) or _greeting(text, source, target)
    if not (found := found or _salutation(text, source, target)):
        return None
    return end_like(whole, found[0].upper() + found[1:], target)


def _greeting(text: str, source: ProtectedSentence, target: str) -> str | None:
    """`Yes, please`, `Thanks, Anna` or `Hi Anna`."""
    greetings = _table("greetings", source.language, target)
    opening, _, last = text.rpartition(" ")
    name = ""
    if lower(text) not in greetings and _is_name(last, source, target):
        text = opening.removesuffix(",")
        name = f"{opening[len(text) :]} {last}"
    parts = [lower(text)] if lower(text) in greetings else lower(text).split(", ")
    if name.startswith(" ") and parts[-1] in _NEED_A_COMMA:
        return None
    if not all(part in greetings for part in parts):
        return None
    return ", ".join(greetings[part] for part in parts) + name


def _salutation(text: str, source: ProtectedSentence, target: str) -> str | None:
    """`Dear Anna` or `Dear Mr. John Smith`. With no title, it must fit either gender."""
    salutations, words = _table("salutations", source.language, target), text.split()
    for cut in range(len(words) - 1, 0, -1):
        if not _is_name(words[cut], source, target):
            break
        written = source.restore(" ".join(words[:cut]), {}, None)  # a title may be hidden
        if opening := salutations.get(lower(written)):
            return " ".join([opening, *words[cut:]])
    return None


def _is_name(word: str, source: ProtectedSentence, target: str) -> bool:
    """A language with little text says little by lacking a name that two others keep."""
    kept_in = source.names.get(word, ())
    return bool(PLACEHOLDER.fullmatch(word)) or target in kept_in or len(kept_in) > 1


@cache
def _labels(source: str, target: str) -> Mapping[str, str]:
    """With CLDR's names for days and months."""
    ours, theirs = (list(_calendar(tag)) for tag in (source, target))
    named = dict(zip(map(lower, ours), theirs, strict=False))
    return named | _table("labels", source, target)


def _calendar(tag: str) -> Iterator[str]:
    if locale := known_locale(tag):
        for names in (locale.days, locale.months):
            yield from (name for _, name in sorted(names["stand-alone"]["wide"].items()))


@cache
def _table(name: str, source: str, target: str) -> dict[str, str]:
    """A cell lists its wordings with `|`. The first is written, and an earlier row wins."""
    text = (files(__package__) / "phrases" / f"{name}.tsv").read_text("utf-8")
    header, *rows = (line.split("\t") for line in text.splitlines())
    if source not in header or target not in header:
        return {}
    ours, theirs = header.index(source), header.index(target)
    return {
        lower(wording): row[theirs].partition("|")[0]
        for row in reversed(rows)
        for wording in row[ours].split("|")
    }

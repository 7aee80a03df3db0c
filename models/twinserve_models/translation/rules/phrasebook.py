"""Greetings and labels, which have a usual translation and no context for a network to go by."""

from functools import cache
from pathlib import Path

from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.spelling import lower
from twinserve_models.translation.sentences.splitting import Sentence

_TABLES = ("labels", "greetings", "salutations")
_LONGEST = 60  # characters
_LABEL_ENDINGS = ("", ":", "...")  # `Help!` and `Run.` are no labels


def look_up(sentence: Sentence, source: ProtectedSentence, target: str) -> str | None:
    """Without its final mark: a label, some greetings, or a salutation and whom it is for."""
    if len(source.text) > _LONGEST:
        return None
    labels, greetings, salutations = (_table(name, source.language, target) for name in _TABLES)
    text = source.text.rstrip(" .,:!?")
    # A word of the phrase may be hidden just for being new to the network.
    whole = lower(text if sentence.verbatim else source.restore(text, {}, None))
    if whole in labels and source.text[len(text) :].lstrip() in _LABEL_ENDINGS:
        return labels[whole]
    parts = [whole] if whole in greetings else text.split(", ")
    if lower(parts[0]) in greetings and all(
        lower(p) in greetings or _is_name(p, source) for p in parts
    ):
        return ", ".join(greetings.get(lower(part), part) for part in parts)
    words = text.split()
    for cut in range(len(words) - 1, 0, -1):
        if not _is_name(words[cut], source):
            break
        written = source.restore(" ".join(words[:cut]), {}, None)  # a title may be hidden
        if opening := salutations.get(lower(written)):
            return " ".join([opening, *words[cut:]])
    return None


def _is_name(word: str, source: ProtectedSentence) -> bool:
    return word in source.hidden or len(source.names.get(word, ())) > 1


@cache
def _table(name: str, source: str, target: str) -> dict[str, str]:
    """A cell lists its wordings with `|`. The first is written, and an earlier row wins."""
    text = (Path(__file__).parent / "phrases" / f"{name}.tsv").read_text("utf-8")
    header, *rows = (line.split("\t") for line in text.splitlines())
    if source not in header or target not in header:
        return {}
    ours, theirs = header.index(source), header.index(target)
    return {
        lower(wording): row[theirs].partition("|")[0]
        for row in reversed(rows)
        for wording in row[ours].split("|")
    }

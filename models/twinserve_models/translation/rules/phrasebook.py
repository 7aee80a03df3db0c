"""Greetings and labels, which have a usual translation and no context for a network to go by."""

from functools import cache
from pathlib import Path

from twinserve_models.translation.memory import Unit, Units
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.spelling import lower
from twinserve_models.translation.sentences.splitting import Sentence

_LONGEST = 60  # characters
_LABEL_ENDINGS = ("", ":", "...")  # `Help!` and `Run.` are no labels


def look_up(sentence: Sentence, source: ProtectedSentence, target: str) -> str | None:
    """Without its final mark: a label, some greetings, or a salutation and whom it is for."""
    if len(source.text) > _LONGEST:
        return None

    def find(table: str, phrase: str) -> str | None:
        return _phrases().find(lower(phrase), source.language, target, table)

    text = source.text.rstrip(" .,:!?")
    # A word of the phrase may be hidden just for being new to the network.
    whole = text if sentence.verbatim else source.restore(text, {}, None)
    if source.text[len(text) :].lstrip() in _LABEL_ENDINGS and (label := find("labels", whole)):
        return label
    parts = [whole] if find("greetings", whole) else text.split(", ")
    greetings = [(find("greetings", part), part) for part in parts]
    if greetings[0][0] and all(found or _is_name(part, source) for found, part in greetings):
        return ", ".join(found or part for found, part in greetings)
    words = text.split()
    for cut in range(len(words) - 1, 0, -1):
        if not _is_name(words[cut], source):
            break
        written = source.restore(" ".join(words[:cut]), {}, None)  # a title may be hidden
        if opening := find("salutations", written):
            return " ".join([opening, *words[cut:]])
    return None


def _is_name(word: str, source: ProtectedSentence) -> bool:
    return word in source.hidden or len(source.names.get(word, ())) > 1


@cache
def _phrases() -> Units:
    """A cell lists its wordings with `|`. The first is written, and an earlier row wins."""
    units = Units()
    for path in (Path(__file__).parent / "phrases").glob("*.tsv"):
        header, *rows = (line.split("\t") for line in path.read_text("utf-8").splitlines())
        for row in reversed(rows):
            cells = {tag: cell.split("|") for tag, cell in zip(header, row, strict=True)}
            unit = Unit({tag: wordings[0] for tag, wordings in cells.items()}, context=path.stem)
            for tag, wordings in cells.items():
                for wording in wordings:
                    units.add(unit, tag, lower(wording))
    return units

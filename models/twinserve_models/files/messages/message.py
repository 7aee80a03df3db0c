"""The way in for every catalogue: a message is a setting, has ICU's choices, or is plain."""

import re

from twinserve_models.files.inline.arguments import check_parts, count_in
from twinserve_models.files.inline.plurals import Form
from twinserve_models.files.inline.syntax import CHOICE
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.icu import check_icu, translate_icu
from twinserve_models.files.messages.plain import translate_plain
from twinserve_models.files.messages.settings import is_setting

# A long line that breaks in mid-sentence, and not before a label such as `hint:`.
_WRAP = re.compile(r"\n(?<=[^\n]{40}[\w,]\n)(?=[a-z]++(?!:))")
_JAVA_CHOICE = re.compile(r"\{\d{1,2},\s?choice,(?:[^{}]++|\{[^{}]*+\}){1,40}+\}")
_JAVA_BRANCH = re.compile(r"(?<=[\d∞][#<≤])[^|]+")
_CHOICE = re.compile(CHOICE)


def translate_message(
    message: str,
    target: Target,
    form: Form | None = None,
    is_printf: bool = False,
    *,
    is_java: bool = False,
    key: str = "",
) -> str:
    """`is_printf` and `is_java` say what the file declares, and `key` is the message's name."""
    if (recalled := target.recall(message, form)) is not None:
        return recalled
    if is_setting(message, target.source, key):
        return message
    doubles_apostrophes = is_java or bool(re.search(r"\w''\w|''\{", message) and "{" in message)
    if _CHOICE.search(message):
        return translate_icu(message, target, doubles_apostrophes)
    plain = _WRAP.sub(" ", message)
    counts = {count: form} if form and (count := count_in(plain)) else {}
    translated = translate_plain(plain, target, counts, is_printf, doubles_apostrophes)
    translated = _JAVA_CHOICE.sub(lambda choice: _with_branches(choice[0], target), translated)
    return message if translated == plain else translated


def check_message(source: str, translation: str, language: str, is_plural: bool = False) -> None:
    """Raises UnusableError if a program would fail on a person's translation."""
    check_parts(source, translation, is_plural)
    if _CHOICE.search(translation):
        check_icu(source, translation, language)


def _with_branches(choice: str, target: Target) -> str:
    """Java reads a branch once or twice, so no number of straight apostrophes is always right."""

    def translate(branch: re.Match[str]) -> str:
        words = re.sub("'+", "’", branch[0])
        translated = translate_plain(words, target).replace("'", "’")
        return branch[0] if translated == words else translated

    return _JAVA_BRANCH.sub(translate, choice[:-1]) + "}"

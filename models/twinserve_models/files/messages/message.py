"""The way in for every catalogue: a message is a setting, has ICU's choices, or is plain."""

import re

from twinserve_models.files.inline.arguments import count_in
from twinserve_models.files.inline.plurals import Form
from twinserve_models.files.inline.syntax import CHOICE
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.icu import translate_icu
from twinserve_models.files.messages.plain import translate_plain
from twinserve_models.files.messages.settings import is_setting

_WRAP = re.compile(r"\n(?<=[^\n]{40}[\w,]\n)(?=[a-z])")  # a long line that breaks in mid-sentence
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
    return message if translated == plain else translated

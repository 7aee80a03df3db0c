"""The messages of any catalogue: plain, ICU, or with a text for each plural form."""

import re
from collections.abc import Mapping

from twinserve_models.files.documents.document import Target
from twinserve_models.files.documents.icu import CHOICE, translate_icu
from twinserve_models.files.inline.placeholders import count_in, translate_plain
from twinserve_models.files.inline.plurals import Form, cldr_category

_WRAP = re.compile(r"(?<=[^\n]{40}[\w,])\n(?=[a-z])")  # a long line that breaks in mid-sentence
# A short label whose one & or _ marks the key that chooses it: `Save &As`, `E_xit`.
_ACCESS_KEY = re.compile(
    r"((?:[A-Z][\w ]{0,30} |[A-Z][a-z]{0,9}(?=.[a-z]))?)([&_])([A-Za-z][^;]{0,30})"
)


def translate_message(
    message: str, target: Target, form: Form | None = None, is_printf: bool = False
) -> str:
    if CHOICE.search(message):
        return translate_icu(message, target)
    label = _ACCESS_KEY.fullmatch(message) if len(re.findall("[&_]", message)) == 1 else None
    plain = label[1] + label[3] if label else _WRAP.sub(" ", message)
    count = form and count_in(plain)
    samples = {count: form.sample} if form and count else {}
    if (translated := translate_plain(plain, target, samples, is_printf)) == plain:
        return message
    return _with_access_key(translated, label[2], label[3][0]) if label else translated


def category_for(form: Form, messages: Mapping[str, str], source: str) -> str:
    """Which of the source's messages, by category, to write the target's `form` from."""
    category = cldr_category(source, form)
    if category not in messages:
        return "other"
    # "One book" will not do for a form that other numbers take too.
    hides_count = count_in(messages["other"]) and not count_in(messages[category])
    return "other" if hides_count and not form.is_only_for_one else category


def _with_access_key(label: str, mark: str, letter: str) -> str:
    """The same letter if the label's first words have it, or else their first."""
    words = re.split(r"[%${<]", label)[0]
    key = re.search(f"(?i){letter}", words) or re.search("[A-Za-z]", words)
    if key is None:
        return f"{label} ({mark}{letter.upper()})"
    return label[: key.start()] + mark + label[key.start() :]

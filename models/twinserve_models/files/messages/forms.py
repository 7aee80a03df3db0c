"""A plural's forms: which message each is written from, and which a language needs."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from twinserve_models.files.inline.arguments import arguments_in, count_in
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import Form, cldr_category, cldr_forms
from twinserve_models.files.inline.slots import SLOT


class Source(NamedTuple):
    category: str  # whose placeholders the message has
    message: str


def source_for(
    form: Form, messages: Mapping[str, str], language: str, count: str | None = None
) -> Source:
    """`messages` are in `language`, by category. `count` is how they show the number."""
    category, other = cldr_category(language, form), messages["other"]
    if category not in messages:
        return Source("other", other)
    own = messages[category]
    if count is None and not count_in(own):
        count = count_in(other)
    if form.is_only_for_one or not count or count in own or count not in other:
        return Source(category, own)
    # "One book" will not do for a form that other numbers take too, and "1 books" is wrong.
    return Source("other", _with_count(own, other, count) or other)


def require_quantities(present: Container[str], language: str) -> None:
    """`other` will do for rare numbers, and for one more form where only fractions take it."""
    forms = cldr_forms(language)
    lacking = [
        quantity
        for quantity, form in forms.items()
        if quantity not in present and form.sample.isdigit() and len(form.sample) < 4
        if (language[:2], quantity) != ("vi", "one")  # CLDR has added it, and few programs know
    ]
    is_spare = "other" in present and not forms["other"].sample.isdigit()
    if len(lacking) > is_spare:
        raise UnusableError(f'it lacks the plural form "{lacking[0]}"')


def _with_count(singular: str, plural: str, count: str) -> str | None:
    """`%d book` from `One book` and `%d books`, if the two run word for word."""
    words, plurals = singular.split(" "), plural.split(" ")
    place = next((n for n, word in enumerate(plurals) if count in word), len(plurals))
    if len(words) == len(plurals) - 1:  # "Delete book?"
        words.insert(place, "")
    if len(words) != len(plurals) or place + 1 >= len(words):
        return None
    if words[place + 1][:2].lower() != plurals[place + 1][:2].lower():
        return None
    words[place] = plurals[place]
    mixed = [p if SLOT.search(w + p) else w for w, p in zip(words, plurals, strict=True)]
    written = " ".join(mixed)
    is_whole = all(written.count(brace) == plural.count(brace) for brace in "{}")
    return written if is_whole and arguments_in(written) == arguments_in(plural) else None

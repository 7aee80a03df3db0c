"""Plurals as Android and Apple have them: a message for each CLDR category, or else `other`."""

from collections.abc import Container

from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import cldr_forms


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

"""Plurals as Android and Apple have them: a message for each CLDR category, or else `other`."""

from collections.abc import Container

from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import cldr_forms


def require_quantities(present: Container[str], language: str) -> None:
    """`other` will do for fractions, and for the millions that French counts apart."""
    for quantity, form in cldr_forms(language).items():
        is_common = form.sample.isdigit() and len(form.sample) < 4
        if quantity not in present and (is_common or quantity == "other"):
            raise UnusableError(f'it lacks the plural form "{quantity}"')

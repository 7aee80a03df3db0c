"""What is known of a language: its TOML file beside this one, over CLDR's defaults."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from babel import Locale

from twinserve_models.files.locales import known_locale
from twinserve_models.translation.languages.tags import parse_tag

FOLDER = Path(__file__).parent
NOTHING = "(?!)"  # as a pattern

_SHORTEST_STEM = 3


@dataclass(frozen=True, eq=False)
class Language:
    """A file may set any field but the first two. A `str` with NOTHING as default is a pattern."""

    code: str  # without a region
    locale: Locale | None

    # Sentences and marks
    quotes: Sequence[str] = ("“", "”")
    marks: Mapping[str, str] = field(default_factory=dict)  # its own spelling of final ones
    openers: Mapping[str, str] = field(default_factory=dict)  # what opens a sentence, by its end
    abbreviations: Sequence[str] = ()  # that end no sentence

    # Words
    capitalises_nouns: bool = False
    declines_names: bool = False
    # Endings, and what a dictionary form has for them. Each is a list with `|` between its items.
    inflections: Sequence[Sequence[str]] = ()
    stem_changes: Sequence[Sequence[str]] = ()  # patterns and replacements, to the same end
    titles: Sequence[str] = ()  # after which any word with a capital is a name, but for an office
    offices: Sequence[str] = ()
    acronyms: Sequence[str] = ()  # that spell a common word
    homonyms: str = NOTHING  # numerals, months and countries that may mean something else
    denials: str = NOTHING
    near_denials: str = NOTHING  # whatever else may translate one
    second_person: str = NOTHING  # where it has one form of address
    formal: str = NOTHING  # words that show which of two forms a sentence has
    informal: str = NOTHING
    polite_pronouns: str = NOTHING  # that have a capital inside a sentence
    familiar_pronouns: str = NOTHING  # that have another sense too
    third_person: str = NOTHING  # what such a pronoun, with no capital, may translate
    doubled_words: Sequence[str] | None = None  # that may stand twice in a row; None if not known
    slurs: Sequence[str] = ()  # patterns for whole words that only a slur may be translated with
    respellings: Sequence[Sequence[str]] = ()  # of a region: patterns in a word, and replacements

    # Figures
    labels: str = NOTHING  # words that make the next figure a version's or a section's number
    before_times: str = NOTHING  # words after which 7.30 may be a time
    after_amounts: str = NOTHING
    joiners: str = NOTHING  # words between the figures of a list or a range
    currencies: Mapping[str, str] = field(default_factory=dict)  # a pattern for each one's names
    short_scales: Mapping[str, int] = field(default_factory=dict)  # with their powers of ten
    ordinals: Mapping[str, str] = field(default_factory=dict)  # endings, by CLDR's category
    other_ordinals: Mapping[str, str] = field(default_factory=dict)  # further endings, likewise
    days: Mapping[str, str] = field(default_factory=dict)  # endings of a day of the month
    decades: str = NOTHING  # what follows the digits of one

    # Numbers in words
    numerals: Mapping[int, Sequence[str]] = field(default_factory=dict)  # to 20, tens, 100, 1000
    ones: str = ""  # a pattern for the forms of 1, if it helps to read a singular's count as a word
    compounds: Sequence[str] = ()  # of `{tens}` and `{units}`
    plus: str = NOTHING  # may stand before a remainder: two hundred and five

    def base_forms(self, word: str) -> list[str]:
        """The dictionary forms that `word` may come from. Most are no words: look them up."""
        forms = [word.removesuffix(end) + base for end, base in self._endings if word.endswith(end)]
        for pattern, replacement in self.stem_changes:
            forms += [re.sub(pattern, replacement, form) for form in (word, *forms)]
        return [f for f in dict.fromkeys(forms) if len(f) >= _SHORTEST_STEM and f != word]

    def without_homonyms(self, text: str) -> str:
        """At the same length."""
        return re.sub(rf"\b(?:{self.homonyms})\b", lambda found: "\1" * len(found[0]), text)

    def calendar(self, kind: str, width: str = "wide") -> dict[str, int]:
        """CLDR's names of the `months` or the `days`, in all their forms."""
        contexts = getattr(self.locale, kind, {})
        forms = (contexts[context][width] for context in ("format", "stand-alone") if contexts)
        return {name: number for names in forms for number, name in names.items()}

    @cached_property
    def months(self) -> Mapping[str, int]:
        return self.calendar("months")

    @cached_property
    def ordinal_endings(self) -> str:
        """As a pattern."""
        endings = [*map(re.escape, self.ordinals.values()), *self.other_ordinals.values()]
        return "|".join(endings) or NOTHING

    @cached_property
    def _endings(self) -> list[tuple[str, str]]:
        return [
            (ending, base)
            for endings, bases in self.inflections
            for ending in endings.split("|")
            for base in bases.split("|")
        ]


@lru_cache(maxsize=1024)
def language(tag: str) -> Language:
    """A region's file, such as de-CH.toml, goes over its language's."""
    if (written := parse_tag(tag)) is None:
        return Language(tag, None)
    code = written.language
    fields: dict[str, Any] = {}
    for group in _read("defaults")["group"]:
        if code in group.pop("languages").split():
            fields |= group
    fields |= _read(code) | _read(f"{code}-{written.region}")
    numerals = {int(value): forms.split("|") for value, forms in fields.pop("numerals", {}).items()}
    return Language(
        code, known_locale(written.tag) or known_locale(code), numerals=numerals, **fields
    )


def _read(name: str) -> dict[str, Any]:
    path = FOLDER / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8")) if path.exists() else {}

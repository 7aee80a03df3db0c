"""Countries: the network garbles those that it seldom saw, so CLDR names them."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache
from statistics import median

from twinserve_models.files.inline.plurals import known_locale
from twinserve_models.translation.languages.inflection import declines_names
from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.rules.country_grammar import GRAMMARS, Case, Mention, declined
from twinserve_models.translation.sentences.spelling import PLACEHOLDERS, WORD, lower

_LEARNT_SHARE = 3e-5  # of all words: from here on, the network can be trusted with a country
# By their English names, the entries that are formal titles, or no countries.
_NOT_PLAIN = re.compile(
    r"[^\w -]| - |Republic|Uni(?:ted|on)|Isl(?:and|e)|Territor|City|Region|SAR|French|Caribbean"
    "|Outlying|Pseudo|Eurozone|Western|American|Diego|Tristan|Sint|Sark|Réunion|Montserrat"
)
_ALSO_PEOPLE_OR_THINGS = re.compile(
    "Argentine|Chad|Dominika|Dominique|Georgia|Grenade|Jersey|Jordan|Maurice|Polen|Salvador"
    "|Schweden|Suisse|Ungarn"
)
_WORD_BEFORE = re.compile(r"\b(\w+|Mrs?\.|Ms\.|Dr\.) $")
_IN_A_LIST = re.compile(r",? (?:(?:und|oder|et|ou|a|i|nebo) )?")
_OWNS = r"(?:\b(?:of(?: the)?|von|d[eu]|de la|des) |\b(?:d|de l)'){0}|{0}'?s\b"
_STEM = 3


class Countries:
    """Those that the texts of one language name."""

    def __init__(self, lexicon: Lexicon, language: str) -> None:
        self._lexicon, self._language = lexicon, language
        names = _names(language)
        self._codes = {
            form: code
            for code, name in names.items()
            if all(code in _names(other) for other in lexicon.counts)
            and not _ALSO_PEOPLE_OR_THINGS.fullmatch(name)
            for form in ([declined(name, c) for c in Case] if declines_names(language) else [name])
        }
        self._first_words = {form.split()[0].split("-")[0] for form in self._codes}
        forms = "|".join(sorted(self._codes, key=len, reverse=True))
        genitive = "s?" * lexicon.capitalises_nouns(language)
        self._pattern = re.compile(rf"(?=[A-ZÀ-Ž])\b(?:{forms})(?={genitive}\b)")
        self._learnt = {code for code in self._codes.values() if _is_learnt(lexicon, code)}

    def find(self, text: str) -> Iterator[tuple[range, str]]:
        """Where a country stands, with its code: not as in Mexico City or New Guinea."""
        for match in self._pattern.finditer(text) if self._codes else ():
            start, end = match.span()
            if not self._is_in_a_name(text[:start], text[end:]):
                yield range(start, end), self._codes[match[0]]

    def is_learnt(self, code: str) -> bool:
        return code in self._learnt

    def _is_in_a_name(self, before: str, after: str) -> bool:
        if after.startswith("s"):  # a German genitive, which stands beside a noun
            return False
        if (
            before.endswith("-")
            or after.startswith("-")
            or (after[:1] == " " and after[1:2].isupper())
        ):
            return True
        word = _word_before(before)
        if not word[:1].isupper():
            return False
        counts = self._lexicon.counts[self._language]
        is_ordinary = counts[lower(word)] > counts[word] and word not in self._first_words
        return not (is_ordinary and WORD.findall(before) == [word])  # In Latvia


def lacks_country(source: ProtectedSentence, output: str, language: str) -> bool:
    """One that the network read may become an adjective, so only its first letters count."""
    if not source.countries:
        return False
    stems = {_stem(word) for word in WORD.findall(output)}
    return any(
        stems.isdisjoint(map(_stem, WORD.findall(_names(language)[code])))
        for code in source.countries
    )


def with_countries_named(source: ProtectedSentence, output: str, language: str, opens: bool) -> str:
    """In place of their placeholders. `opens` is whether `output` begins a sentence."""
    names = {m: _names(language)[h.country] for m, h in source.hidden.items() if h.country}
    grammar = GRAMMARS.get(base_language(language)) if names else None
    if not (grammar and source.words):
        return output.translate(str.maketrans(names))
    last_end, last_lead = -1, ""

    def named(match: re.Match[str]) -> str:
        nonlocal last_end, last_lead
        mark, lead = match["mark"], lower(match["lead"] or "")
        before, after = output[: match.start()], output[match.end() :]
        is_joined = after.startswith("-") or (match["ending"] and base_language(language) == "de")
        if is_joined or (before.endswith("(") and match[0] == mark):  # Lettlands, Riga (Lettonie)
            return match[0].replace(mark, names[mark])
        is_listed = not lead and last_end >= 0
        is_listed = is_listed and bool(_IN_A_LIST.fullmatch(output, last_end, match.start()))
        last_end, last_lead = match.end(), last_lead if is_listed else lead
        is_owner = bool(re.search(_OWNS.format(mark), source.text))
        german = source.text.partition(mark)[0] if base_language(language) != "de" else before
        follows_noun, has_ending = _word_before(german).istitle(), bool(match["ending"])
        text = grammar.write(
            Mention(names[mark], last_lead, is_listed, is_owner, follows_noun, has_ending)
        )
        is_first = match[0][0].isupper() or (opens and not before.strip(' "'))
        return text[0].upper() + text[1:] if is_first else text

    return _mentions(grammar.leads, grammar.articles, "".join(names)).sub(named, output)


def _mentions(leads: str, articles: str, marks: str) -> re.Pattern[str]:
    """A placeholder with the small words before it, and any ending that the network gave it."""
    lead, article = (rf"\b(?i:{words or '(?!)'})(?:(?<=')|(?= ))" for words in (leads, articles))
    ending = rf"(?P<ending>[^\W\d{PLACEHOLDERS}]*)"
    return re.compile(rf"(?:(?P<lead>{lead}) ?)?(?:{article} ?)?(?P<mark>[{marks}]){ending}")


def _is_learnt(lexicon: Lexicon, code: str) -> bool:
    """One language's count can mislead: German's Island is also that of Long Island."""
    shares = [
        min(lexicon.counts[language][word] for word in WORD.findall(_names(language)[code]))
        / lexicon.totals[language]
        for language in lexicon.well_covered
    ]
    return median(shares) >= _LEARNT_SHARE


def _word_before(text: str) -> str:
    return word[1] if (word := _WORD_BEFORE.search(text)) else ""


def _stem(word: str) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFD", lower(word)))[:_STEM]


@cache
def _names(language: str) -> Mapping[str, str]:
    english, locale = known_locale("en"), known_locale(language)
    return {
        code: name
        for code, name in (locale.territories.items() if locale else ())
        if english and code.isalpha() and not _NOT_PLAIN.search(english.territories[code])
    }

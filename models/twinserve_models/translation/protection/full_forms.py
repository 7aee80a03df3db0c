"""A sentence with abbreviations and accents in full, numbers in digits, and offsets to match."""

import re
from collections.abc import Iterator, Sequence

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.lexicon import Lexicon
from twinserve_models.translation.protection.times import minutes_apart, unsaid_halves
from twinserve_models.translation.protection.verbatim import blank_out
from twinserve_models.translation.rules.spelt_numbers import find_spelt_numbers
from twinserve_models.translation.rules.spoken_times import find_spoken_times
from twinserve_models.translation.sentences.abbreviations import Abbreviation, find_abbreviations
from twinserve_models.translation.sentences.splitting import Sentence

_CLOSERS = ' \u00a0)]"”“»'
# Without a currency, `5m` may be metres.
_ENGLISH_SCALE = re.compile(r"(?:[$€£¥₹]|(?<![\w.,])(?=[\d.,]++bn))\d[\d.,]*+(bn|tn|mn?|[MB])\b")
_SCALES = {"m": " million", "b": " billion", "t": " trillion"}
# The network takes U.N. for U.S., and drops letters of C.I.A. Two letters are mostly a person's.
_DOTTED_INITIALS = re.compile(
    r"(?<![\w.])(?:(?P<political>U\.[NK]\.|E\.U\.)|T\.V\.|O\.K\.|A\.I\.|(?<=\d )B\.C\."
    r"|(?P<many>(?:[A-Z]\.){3,}+))(?!\w)(?= (?P<next>\w+)|)"
)
_ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_ROMAN_CENTURY = re.compile(
    rf"\b(?=[IVX])(?P<tens>X{{0,2}})(?P<units>{'|'.join(_ROMAN_UNITS)})(?=(?:e|ème) siècle)"
)
_CAPITAL_E = re.compile(r"\bE(?P<rest>[^\W\d_]{3,})")
_ACCENTED_COUNT, _ACCENTED_RATIO = 200, 30  # high enough to leave Elise and Edouard alone


def spelt_out(
    sentence: Sentence,
    exempt: Sequence[range],
    language: str,
    lexicon: Lexicon,
    with_numbers: bool = False,
) -> tuple[Sentence, Sequence[range]]:
    """Those within `exempt` offsets or a verbatim string stay as they are."""
    text, spans = sentence.text, sentence.verbatim
    plain = blank_out(text, spans, "X")
    found = list(_shortened(plain, language, lexicon))
    if with_numbers:
        found += _in_digits(plain, language, found)
    for start, end, words, may_end in sorted(found, reverse=True):
        if any(offsets.start < end and start < offsets.stop for offsets in exempt):
            continue
        is_last = may_end and text[end - 1] == "." and _ends_before(text[end:], language, lexicon)
        full = words + "." * is_last
        text, growth = text[:start] + full + text[end:], len(full) - (end - start)
        spans = [
            s._replace(start=s.start + growth, end=s.end + growth) if s.start >= end else s
            for s in spans
        ]
        exempt = [range(r.start + growth, r.stop + growth) if r.start >= end else r for r in exempt]
    return sentence._replace(text=text, verbatim=spans), exempt


def _shortened(text: str, language: str, lexicon: Lexicon) -> Iterator[Abbreviation]:
    yield from find_abbreviations(text, language)
    yield from (Abbreviation(*change, False) for change in minutes_apart(text))
    if base_language(language) == "en":
        for scale in _ENGLISH_SCALE.finditer(text):
            yield Abbreviation(*scale.span(1), _SCALES[scale[1][0].lower()], False)
        for offset, half in unsaid_halves(text):
            yield Abbreviation(offset, offset, half, False)
        yield from _undotted(text, language, lexicon)
    elif base_language(language) == "fr":
        yield from _accented(text, language, lexicon)
        for century in _ROMAN_CENTURY.finditer(text):
            value = 10 * len(century["tens"]) + _ROMAN_UNITS.index(century["units"])
            yield Abbreviation(*century.span(), str(value), False)


def _in_digits(text: str, language: str, others: Sequence[Abbreviation]) -> list[Abbreviation]:
    """Where two overlap, the first wins: the twenty of `twenty past five` belongs to the time."""
    taken = {offset for start, end, *_ in others for offset in range(start, end)}
    found = []
    for start, end, digits in (
        *find_spoken_times(text, language),
        *find_spelt_numbers(text, language),
    ):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            found.append(Abbreviation(start, end, digits, False))
    return found


def _undotted(text: str, language: str, lexicon: Lexicon) -> Iterator[Abbreviation]:
    """But for a person's, as in J.R.R. Tolkien, and those that spell a word: W.H.O."""
    counts = lexicon.counts[language]
    for initials in _DOTTED_INITIALS.finditer(text):
        letters, following = initials[0].replace(".", ""), initials["next"]
        is_a_persons = following and lexicon.is_carried_over(language, following)
        is_a_word = counts[letters.lower()] > counts[letters]
        if initials["political"] or not (is_a_persons or (initials["many"] and is_a_word)):
            is_last = not text[initials.end() :].strip(_CLOSERS)
            yield Abbreviation(*initials.span(), letters, is_last)


def _accented(text: str, language: str, lexicon: Lexicon) -> Iterator[Abbreviation]:
    """French keyboards have no É, so people write Etat and Ecosse."""
    for word in _CAPITAL_E.finditer(text):
        accented = f"É{word['rest']}"
        least = max(_ACCENTED_COUNT, _ACCENTED_RATIO * lexicon.count(language, word[0]))
        if lexicon.count(language, accented) >= least:
            yield Abbreviation(*word.span(), accented, False)


def _ends_before(rest: str, language: str, lexicon: Lexicon) -> bool:
    """Whether a dot is a full stop as well: in `3 Mio. Das`, and not in `3 Mio. Euro`."""
    word = rest.lstrip(_CLOSERS).partition(" ")[0]
    return not word or (word.istitle() and lexicon.usual_case(language, word).islower())

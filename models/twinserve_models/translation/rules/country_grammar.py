"""A country's name in a sentence: `au Népal`, `in der Slowakei`, `v Lotyšsku`."""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple


class Case(IntEnum):
    NOMINATIVE = 0
    GENITIVE = 1
    DATIVE = 2
    ACCUSATIVE = 3
    LOCATIVE = 4
    INSTRUMENTAL = 5


class Mention(NamedTuple):
    name: str
    lead: str  # the preposition before it, or before the list that it is in; in lower case
    is_listed: bool  # a country before it has the preposition
    is_owner: bool  # the capital of Latvia
    follows_noun: bool  # on the German side, going by its capital
    has_ending: bool  # that the network gave its placeholder


class Grammar(NamedTuple):
    leads: str  # a pattern for the prepositions that matter
    articles: str  # and for the articles, which `write` chooses anew
    write: Callable[[Mention], str]


_ENGLISH_WITH_ARTICLE = re.compile("Bahamas|Comoros|Maldives|Netherlands|Philippines|Seychelles")


def _english(mention: Mention) -> str:
    name = "the " * bool(_ENGLISH_WITH_ARTICLE.fullmatch(mention.name)) + mention.name
    if mention.lead and not mention.is_listed:
        return f"{'in' if mention.lead == 'at' else mention.lead} {name}"
    if mention.is_owner and mention.has_ending:  # German's genitive came through
        return f"of {name}" if mention.follows_noun else f"{name}'s"
    return name


_GERMAN_FEMININE = re.compile(r"\w+ei|Schweiz|Ukraine|Antarktis|Republik .*")
_GERMAN_PLURAL = re.compile("Bahamas|Komoren|Malediven|Niederlande|Philippinen|Seychellen")
_GERMAN_DATIVE = "in|auf|aus|bei|mit|von|vor|zu|zwischen|neben|gegenüber"
_GERMAN_CONTRACTED = {"im": "in", "ins": "nach", "vom": "von", "zum": "zu", "zur": "zu"}


def _german(mention: Mention) -> str:
    name, lead = mention.name, _GERMAN_CONTRACTED.get(mention.lead, mention.lead)
    is_plural, is_feminine = _GERMAN_PLURAL.fullmatch(name), _GERMAN_FEMININE.fullmatch(name)
    if not (is_plural or is_feminine):
        if mention.is_owner and not lead:
            return (
                f"von {name}" if mention.follows_noun else name + ("'" if name[-1] == "s" else "s")
            )
    elif mention.is_owner and lead in ("", "von"):
        return f"der {name}"
    elif re.fullmatch(_GERMAN_DATIVE, lead):
        name = f"den {name.replace('lande', 'landen')}" if is_plural else f"der {name}"
    else:
        lead, name = "in" if lead == "nach" else lead, f"die {name}"
    return name if mention.is_listed else f"{lead} {name}".lstrip()


_FRENCH_BARE = re.compile(
    "Anguilla|Aruba|Bahreïn|Chypre|Cuba|Curaçao|Djibouti|Gibraltar|Guam|Guernesey|Haïti|Jersey"
    "|Madagascar|Malte|Maurice|Mayotte|Monaco|Nauru|Niue|Oman|Porto Rico|Saint-.*|Singapour|Taïwan"
)
_FRENCH_PLURAL = re.compile(r"\w+es|Bahamas|Fidji|Kiribati|Pays-Bas|Palaos|Samoa|Tonga")
_FRENCH_MASCULINE = ("Belize", "Cambodge", "Mexique", "Mozambique", "Suriname", "Zimbabwe")
_FRENCH_VOWEL = tuple("AEÉIOU")
# For each preposition: before a bare, a masculine, a feminine and a plural name, and an elision.
_FRENCH_LEADS = {
    "": ("", "le ", "la ", "les ", "l'"),
    "à": ("à ", "au ", "en ", "aux ", "en "),
    "de": ("de ", "du ", "de la ", "des ", "de l'"),
}


def _french(mention: Mention) -> str:
    name = mention.name
    lead = "de" if re.fullmatch("d[eu']|des", mention.lead) else "à" * bool(mention.lead)
    bare, masculine, feminine, plural, elided = _FRENCH_LEADS[lead]
    if _FRENCH_BARE.fullmatch(name) or name == "Israël":
        bare = "en " if lead == "à" and name in ("Haïti", "Israël") else bare
        return ("d'" if lead == "de" and name.startswith(_FRENCH_VOWEL) else bare) + name
    if _FRENCH_PLURAL.fullmatch(name):
        return plural + name
    if name.startswith(_FRENCH_VOWEL):
        return elided + name
    is_feminine = re.match(r"\w*e\b|Sierra", name) and name not in _FRENCH_MASCULINE
    return (feminine if is_feminine else masculine) + name


_CZECH_CASES = {
    lead: case
    for case, leads in {
        Case.GENITIVE: "z ze do od u bez kromě včetně kolem podle",
        Case.DATIVE: "k ke proti vůči díky",
        Case.ACCUSATIVE: "pro přes za mimo",
        Case.LOCATIVE: "v ve na o po",
        Case.INSTRUMENTAL: "s mezi nad před",  # `se` is mostly the reflexive
    }.items()
    for lead in leads.split()
}
# An ending in each case, in the order of `Case`. The first row that fits a word counts.
_CZECH_ENDINGS = [
    row.split("/")
    for row in """
        ie/ie/ii/ii/ii/ií ye/ye/yi/yi/yi/yí ea/eje/eji/eu/eji/eou ua/uy/ui/uu/ui/uou
        ka/ky/ce/ku/ce/kou ga/gy/ze/gu/ze/gou ra/ry/ře/ru/ře/rou la/ly/le/lu/le/lou
        oa/oy/oi/ou/oi/oou ňa/ni/ni/ňu/ni/ňou ža/ži/ži/žu/ži/žou a/y/ě/u/ě/ou o/a/u/o/u/em
        ius/ia/iu/ius/iu/iem ael/aele/aeli/ael/aeli/aelem š/še/ši/š/ši/šem j/je/ji/j/ji/jem
        ay/aye/ayi/ay/ayi/ayí ey/ey/ey/ey/ey/ey y//ám/y/ách/ami ypt/ypta/yptu/ypt/yptě/yptem
        á/é/é/ou/é/ou ý/ého/ému/ý/ém/ým ní/ního/nímu/ní/ním/ním e/e/e/e/e/e i/i/i/i/i/i
        u/u/u/u/u/u /u/u//u/em
    """.split()  # noqa: SIM905
]
_CZECH_CLUSTER = re.compile("v (?:[VF]|Š[pv]|Rw)|[sz] [SŠZ]|k [KG]")  # ve Francii
_CZECH_WITH_NA = re.compile(
    r"\w+(?<![ae])y|Aruba|Barbados|Fidži|Haiti|Island|Jamajka|Kuba|Kypr|Madagaskar|Malta|Mauricius"
    "|Nový Zéland|Slovensko|Srí Lanka|Tchaj-wan|Ukrajina"
)


def declined(name: str, case: Case) -> str:
    """A Czech name's last word and its adjectives change: na Novém Zélandu, v Jižní Koreji."""
    *before, noun = name.split()
    adjectives = ("á", "ý") if noun.endswith(("a", "e")) else ("ý", "ní")
    words = [_in_case(word, case) if word.endswith(adjectives) else word for word in before]
    return " ".join([*words, _in_case(noun, case)])


def _in_case(word: str, case: Case) -> str:
    endings = next(row for row in _CZECH_ENDINGS if word.endswith(row[Case.NOMINATIVE]))
    return word.removesuffix(endings[Case.NOMINATIVE]) + endings[case]


def _czech(mention: Mention) -> str:
    name, lead = mention.name, mention.lead
    case = _CZECH_CASES.get(lead, Case.GENITIVE if mention.is_owner else Case.NOMINATIVE)
    if lead in ("v", "ve", "na") and _CZECH_WITH_NA.fullmatch(name):
        lead = "na"
    elif re.fullmatch("[vzsk]e?", lead):
        lead = lead[0] + "e" * bool(_CZECH_CLUSTER.match(f"{lead[0]} {name}"))
    name = declined(name, case)
    return name if mention.is_listed else f"{lead} {name}".lstrip()


GRAMMARS = {
    "en": Grammar("at|of", "the", _english),
    "de": Grammar(
        "|".join([_GERMAN_DATIVE, *_GERMAN_CONTRACTED, "nach|für|gegen|über|durch|um|an|ohne"]),
        "d(?:ie|as|e[mnrs])",
        _german,
    ),
    "fr": Grammar("à|aux?|en|dans|d[eu']|des", "l[ae']|les", _french),
    "cs": Grammar("|".join(_CZECH_CASES), "", _czech),
}

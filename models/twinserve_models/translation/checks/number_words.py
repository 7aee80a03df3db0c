"""Whether a number in words came through. No placeholder guards it, as one does a figure."""

import re
from functools import cache

from twinserve_models.translation.languages.locales import base_language
from twinserve_models.translation.protection.placeholders import ProtectedSentence
from twinserve_models.translation.sentences.spelling import lower

_SMALLEST = 3  # two has too many other words: both, twice, a couple
_NAMES = {
    "en": "three four five six seven eight nine ten eleven twelve",
    "de": "drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "fr": r"trois quatre cinq six sept huit neuf(?=\s\w{3,}[sx]\b) dix onze douze",
    "cs": "tř(?:i|í|ech|emi) čtyř(?:i|ech|mi)? pěti? šesti? sedmi? osmi? devět|devíti deseti? "
    "jedenácti? dvanácti?",
}
# How any word for each may begin: dreijährig, une dizaine, čtyřletý.
_STEMS = {
    "en": "thr[ei]|third|tri four|quar five|fif six seven eigh nin ten|decade eleven twel|dozen",
    "de": "drei|dritt vier fünf sechs sieb acht neun zehn|jahrzehnt elf zwölf|dutzend",
    "fr": "trois|tri quat|quad cinq|quin six|semest sept huit neu[fv] di[xz]|décenn onz douz",
    "cs": "t[řr][iíeo] čt[yv][řr] p[ěaá]t šest sedm osm dev[ěíá]t des[eíá]t jedenáct dvanáct|tuc",
}


def lacks_number(source: ProtectedSentence, output: str, language: str) -> bool:
    """With a capital inside a sentence, it is part of a name: Nine News."""
    stems = _STEMS.get(base_language(language), "").split()
    text = lower(source.text[:1]) + source.text[1:]
    found = _numbers(source.language).finditer(text) if stems else ()
    return any(
        not re.search(rf"(?i)\b(?:{stems[n - 1]}|{n - 1 + _SMALLEST}\b)", output)
        for match in found
        if (n := match.lastindex)
    )


@cache
def _numbers(language: str) -> re.Pattern[str]:
    """With a group for each number."""
    names = "|".join(f"({name})" for name in _NAMES.get(base_language(language), "").split())
    return re.compile(rf"(?<![\w-])(?:{names})(?![\w-])")

"""One tag for each written language, however a model or a user spells its code."""

import re
from functools import lru_cache
from typing import NamedTuple

from babel.core import get_global

_CODE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?", re.IGNORECASE)


class Written(NamedTuple):
    language: str
    script: str | None
    region: str | None

    @property
    def tag(self) -> str:
        """As short as it can be: `zh` for `zho_Hans`, but `zh-Hant` and `pt-BR`."""
        usual = _likely_script(self.language, self.region)
        script = self.script if self.script != usual else None
        return "-".join(filter(None, (self.language, script, self.region)))


@lru_cache(maxsize=2048)
def parse_tag(code: str) -> Written | None:
    """With CLDR's code for the language, and the script that its users would expect."""
    if (match := _CODE.fullmatch(code)) is None:
        return None
    language, script, region = match.groups()
    alias = str(get_global("language_aliases").get(language.lower(), language.lower()))
    language = alias if "_" not in alias else language.lower()
    region = region and region.upper()
    return Written(language, script.title() if script else _likely_script(language, region), region)


def _likely_script(language: str, region: str | None) -> str | None:
    likely = get_global("likely_subtags")
    full = likely.get(f"{language}_{region}") or likely.get(language)
    return str(full).split("_")[1] if full else None

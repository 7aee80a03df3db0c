"""Direct speech, which is cut into sentences although it stands in quotes."""

import re

from twinserve_models.translation.protection.verbatim import Verbatim
from twinserve_models.translation.sentences.spelling import Kind

SPEECH = re.compile(r"""(?:^\s*|[:,]\s)["“„«»]([^"“”„«»]+)["”“»«]""")
MAY_END = re.compile(r"[.!?…।؟۔]\S{0,3}\s|[。！？].")
_SINGLE_QUOTED = re.compile(
    r"""["“„«] [^"“”„«»\n]*+ ["”“»]  # quotes within these stay single
    | (?: ^ | (?<=[:,.!?]\s) ) ['‘‚]
      (?P<speech> \w (?: [^'‘’‚"“”„«»\n] | \b['’]\b | (?<=s)['’](?=\ \w) )*+ )
      (?: (?<=[.,!?…]) ['’‘] (?!\w) | ['’‘] (?=[.,]) )""",
    re.VERBOSE | re.MULTILINE,
)


def find_single_quotes(text: str) -> list[Verbatim]:
    """Those around several sentences. Cut from its partner, each would read as an apostrophe."""
    return [
        Verbatim(offset, offset + 1, Kind.NAME)
        for match in _SINGLE_QUOTED.finditer(text)
        if match["speech"] and MAY_END.search(match["speech"])
        for offset in (match.start(), match.end() - 1)
    ]

"""Taking markup and newswire credits out of training texts.

A head would otherwise learn that "(Reuters)" means business, and steer towards it.
"""

import html
import re

_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1b\x7f]")  # with terminal colour codes
_BARE_ENTITY = re.compile(r" ?(?<!&)(#\d{2,4};|\b(?:quot|amp|lt|gt|nbsp|hellip);)")
_LINE_BREAKS = re.compile(r"(?:\s*<br\s*/?>)+\s*", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,300}>")
# A tag even where nothing closes it, as in a text that was cut short.
_SURELY_A_TAG = re.compile(
    r"</.*|.*(?:=.*|/>)|<(?:[abipu]|div|em|font|h[1-6r]|li|[ou]l|span|strong|t[dhr])>", re.I | re.S
)
# "Headline (AP) AP - Story", "Headline NEW YORK (Reuters) - Story", "Headline MOSCOW - Story"
_CREDIT = re.compile(
    r" \((?P<agency>[\w. ]{2,30})\) (?P=agency) -+ "
    r"|(?: +(?:[A-Z][A-Z.'/]{2,} ){0,2}[A-Z][A-Z.'/]{3,}(?:, [A-Z][\w. ]{1,15}?)?)"
    r"(?: \([\w./ ]{2,30}\))? ?-+ "
    r"| \((?:AP|AFP|Reuters|Bloomberg)\) -+ "
)


def strip_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def clean_text(text: str) -> str:
    text = html.unescape(html.unescape(_BARE_ENTITY.sub(r"&\1", strip_controls(text))))
    text = _without_tags(_LINE_BREAKS.sub("\n\n", text))
    text = re.sub(r"[^\S\n]+", " ", text.replace("\\$", "$").replace("\\", " "))
    return _CREDIT.sub(". ", text, count=1).strip()


def _without_tags(text: str) -> str:
    """`<Enter>` and `<your name>` are words."""
    closed = {name.lower() for name in re.findall(r"</(\w+)", text)}

    def replace(match: re.Match[str]) -> str:
        is_closed = re.split(r"\W", match[0].lower())[1] in closed
        return " " if is_closed or _SURELY_A_TAG.fullmatch(match[0]) else match[0]

    return _TAG.sub(replace, text)

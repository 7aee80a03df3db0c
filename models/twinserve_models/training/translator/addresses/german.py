"""Sie to du."""

import re

from twinserve_models.training.translator.addresses.words import (
    Unsure,
    in_case_of,
    table,
    with_ending,
)
from twinserve_models.translation.checks.address import speaks_of_others

_CLAUSE_END = re.compile(r"""([,;:.!?()]| - | und | oder )""")
_PREPOSITION = re.compile("für|an|auf|über|um|ohne|gegen|durch")
_CONJUNCTION = re.compile(
    """wenn|falls|dass|ob|weil|da|damit|bevor|nachdem|sobald|solange|während|bis|indem|obwohl|sofern
    |was|wie|wo|wann|warum|der|die|das|den|dem|denen""",
    re.VERBOSE,
)
_NO_ORDER = re.compile(
    "sind|haben|werden|können|müssen|dürfen|wollen|sollen|wissen|würden|(?:möch|soll|könn|müss)ten"
)
_PRESENT = table(
    """sind:bist haben:hast werden:wirst können:kannst müssen:musst dürfen:darfst wissen:weißt
    wollen:willst mögen:magst tun:tust lassen:lässt fahren:fährst halten:hältst laden:lädst
    laufen:läufst tragen:trägst schlagen:schlägst schlafen:schläfst fangen:fängst fallen:fällst
    waschen:wäschst"""
)
# These change their vowel in an order too.
_STRONG = table(
    """geben:gib nehmen:nimm sehen:sieh lesen:lies helfen:hilf sprechen:sprich brechen:brich
    treffen:triff werfen:wirf essen:iss treten:tritt empfehlen:empfiehl werben:wirb sterben:stirb"""
)
_ORDERS = _STRONG | table(
    "seien:sei tun:tu lassen:lass gehen:geh kommen:komm schauen:schau eln:le ern:ere en:e"
)


def informal(text: str, english: str) -> str:
    if text.startswith(("Sie", "Ihr")) and speaks_of_others(english, "en"):
        raise Unsure
    parts = _CLAUSE_END.split(text)
    says_you = bool(re.search(r"(?i)\byou\b", english))
    for place in range(0, len(parts), 2):
        if re.search(r"\bSie\b", parts[place]):
            before, after = "".join(parts[:place]), "".join(parts[place + 1 :])
            parts[place] = _clause(parts[place], before, after, says_you)
    text = re.sub(r"\bIhr(?=(?:e[mnrs]?)?\b)", "dein", "".join(parts).replace("Ihnen", "dir"))
    return re.sub(r'(?:^|(?<=[.!?] ))"?d(?=u\b|ein|ir\b)', lambda found: found[0].upper(), text)


def _clause(clause: str, before: str, after: str, says_you: bool) -> str:
    words = clause.split(" ")
    if words.count("Sie") != 1:
        raise Unsure
    at = words.index("Sie")
    previous = words[at - 1].lower() if at else ""
    if _PREPOSITION.fullmatch(previous):
        return clause.replace("Sie", "dich")
    if re.search(r"(?i)\b(?:wir|ich|man)\b", clause):
        raise Unsure  # it is an object
    words[at] = "du"
    if _CONJUNCTION.fullmatch(previous):
        if after[:1] == " ":
            raise Unsure  # its verb may stand after the `und`
        words[-1] = _present(words[-1]) if words[-1].islower() else _present("")
    elif not previous:
        words[at + 1 : at + 2] = [_present("".join(words[at + 1 : at + 2]))]
    elif _is_order(previous, words[: at - 1], before, after, says_you):
        if (order := with_ending(previous, _ORDERS)) is None:
            raise Unsure
        words[at - 1 : at + 1] = [in_case_of(words[at - 1], order)]
    else:
        words[at - 1] = in_case_of(words[at - 1], _present(previous))
    has_object = re.search(r"\bsich (?:d(?:as|ie|en|ies\w*)|k?ein\w*|Ihr\w*|[A-Z]|sicher)", clause)
    return re.sub(r"\bsich\b", "dir" if has_object else "dich", " ".join(words))


def _is_order(verb: str, leading: list[str], before: str, after: str, says_you: bool) -> bool:
    if _NO_ORDER.fullmatch(verb) or re.match(r"[^.!]*\?", after):
        return False
    opens = not any(leading) and not re.search(r"[\w,] ?$", before)
    if not says_you or opens or "bitte" in " ".join(leading).lower():
        return True
    if not any(leading):
        raise Unsure  # after a clause, an order and a statement look alike
    return False


def _present(verb: str) -> str:
    if irregular := with_ending(verb, _PRESENT):
        return irregular
    if not (stem := with_ending(verb, _STRONG)):
        if not re.fullmatch(r"[^\W\d]{2,}e[lr]?n", verb):
            raise Unsure
        stem = re.sub("e?n$", "", verb)
        stem += "e" * bool(re.search(r"(?:[dt]|(?:[bdfgkpt]|ch)[mn])$", stem))
    return stem + ("t" if stem[-1] in "sßxz" else "st")

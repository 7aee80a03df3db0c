"""Vy to ty, and back: Czech conversation in the corpora is nearly all informal."""

import re
from collections.abc import Set

from twinserve_models.training.translator.addresses.words import in_case_of, table, with_ending
from twinserve_models.translation.languages.language import language

_WORDS = table(
    """vy:ty vás:tě vám:ti vámi:tebou váš:tvůj vaše:tvoje vaši:tvou vaší:tvé vašeho:tvého
    vašemu:tvému vašem:tvém vaším:tvým vašich:tvých vašim:tvým vašimi:tvými jste:jsi nejste:nejsi
    vězte:věz"""
)
_AFTER_PREPOSITION = table("vás:tebe vám:tobě")
_PREPOSITION = r"(?i)\b(?:pro|na|o|od|u|do|za|z|v|k|ke|bez|proti|kvůli|díky|podle|kolem|než) $"
_VERBS = table("byste:bys áte:áš íte:íš ěte:i vřete:vři šlete:šli ete:eš te:")
# The polite past is often written in the plural.
_PAST = re.compile(r"(?i)\b(?!jestli|kvůli|zdali|chvíli|\w*koli|roli|poli)\w{2,}li\b|\bjist[ií]\b")
_SINGULARS = table("šli:šel li:l jisti:jistý jistí:jistý")
_FORMAL_WORDS = (
    {new: old for old, new in _WORDS.items()}
    | table("tebe:vás tobě:vám tvá:vaše tvé:vaše tvoji:vaši tvojí:vaší")
    | {"ses": "jste se", "sis": "jste si"}
)
_ORDER = re.compile(
    r"(?i)(?!.* (?:a|nebo) )((?:prosím,? |jen |prostě )?)(\w{3,})(?=[^,;.!?]*(?:, prosím)?[.!]$)"
)
_ORDER_ENDINGS = table("ři:řete li:lete i:ěte")


def formal_order(text: str, words: Set[str]) -> str | None:
    """Of one clause that opens with an informal order, as the formal one in `words` shows."""
    if not (found := _ORDER.match(text)) or found[2][-1] in "áéíýaeou":
        return None
    verb = found[2]
    order = with_ending(verb, _ORDER_ENDINGS) or verb + "te"
    is_known = {order.lower(), order.lower().removeprefix("ne")} & words
    return formal(found[1] + order + text[found.end() :]) if is_known else None


def formal(text: str) -> str:
    """Of a sentence with no informal order in it."""

    def rewritten(found: re.Match[str]) -> str:
        word = found[0].lower()
        new = _FORMAL_WORDS.get(word) or with_ending(word, {"bys": "byste", "š": "te"}) or word
        return in_case_of(found[0], new)

    text = re.sub(r"by (se|si)s\b", r"bys \1", text)
    return re.sub(rf"(?i)\b(?:ty|ti|{language('cs').informal})\b", rewritten, text)


def informal(text: str) -> str:
    def rewritten(found: re.Match[str]) -> str:
        word, before = found[0].lower(), text[: found.start()]
        words = _WORDS | _AFTER_PREPOSITION if re.search(_PREPOSITION, before) else _WORDS
        new = words.get(word) or with_ending(word, _VERBS) or word
        # Letters spell these pronouns with a capital.
        return new if word in words and re.search(r"[\w,] $", before) else in_case_of(found[0], new)

    def in_singular(clause: re.Match[str]) -> str:
        if not re.search(r"(?i)(?:js|bys)te\b", clause[0]):
            return clause[0]
        return _PAST.sub(lambda found: with_ending(found[0], _SINGULARS) or found[0], clause[0])

    text = re.sub(r"[^,.;:!?]+", in_singular, text)
    text = re.sub(rf"(?i)\b(?:{language('cs').formal})\b", rewritten, text)
    text = re.sub(r"\bjsi (se|si)\b(?! jist)", r"\1s", text)
    text = re.sub(r"\bsami\b", "sám", text)
    return re.sub(r"bys (se|si)\b", r"by \1s", text)

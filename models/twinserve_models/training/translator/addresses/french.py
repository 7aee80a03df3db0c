"""Vous to tu."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from twinserve_models.training.translator.addresses.words import (
    Unsure,
    in_case_of,
    table,
    with_ending,
)

_VERB = r"(?!chez|assez|nez\b|rendez-vous\b(?! (?:sur|dans|à)))(?:\w+ez|êtes|faites|dites)\b"
_CLITICS = r"(?:(?:ne|me|vous|nous|le|la|les|lui|leur|y|en) |[nml]')*"
_CLAUSE = re.compile(
    rf"(?i)(?P<subject>(?<!ne )\bvous )?(?P<clitics>\b{_CLITICS})(?P<verb>{_VERB})(?P<after>-vous)?"
)
_VOWEL = "[aeiouyhàâéèêîô]"
_WHOLE = table(
    """avez:as êtes:es allez:vas pouvez:peux voulez:veux devez:dois savez:sais soyez:sois ayez:aies
    sachez:saches puissiez:puisses buvez:bois partez:pars sortez:sors sentez:sens dormez:dors
    servez:sers courez:cours étiez:étais"""
)
_ENDINGS = table(
    """faites:fais dites:dis prenez:prends mettez:mets venez:viens tenez:tiens cevez:çois
    ouvrez:ouvres ffrez:ffres aissez:ais issez:is ndez:nds rdez:rds isez:is ivez:is ignez:ins
    oyez:ois riez:rais rez:ras iez:ais"""
)


class French:
    def __init__(self, sample: Iterable[str], counts: Mapping[str, int]) -> None:
        """`sample` shows the nouns' genders, and `counts` which words there are."""
        self._counts = counts
        self._feminine = Counter[str]()
        for text in sample:
            for article, noun in re.findall(r"\b(la|une|cette|sa|ma|le|un|ce|du) (\w+)", text):
                self._feminine[noun] += 1 if article in ("la", "une", "cette", "sa", "ma") else -1

    def informal(self, text: str) -> str:
        text = re.sub(r"(?i)\bveuillez (vous )?(\w+)", self._without_veuillez, text)
        text = _CLAUSE.sub(lambda found: self._clause(found, text), text)
        text = re.sub(r"(?i)\bvotre (\w+)", self._possessive, text)
        text = re.sub(r"\bvos\b", "tes", re.sub(r"\bVos\b", "Tes", text))
        stressed = r"\b((?:à|pour|avec|de|chez|sur|sans|par|en) )vous\b(?! \w+(?:er|ir|re)\b)"
        text = re.sub(stressed, r"\1toi", text).replace("vous-même", "toi-même")
        text = re.sub(rf"(?<![-\w])vous (?={_VOWEL}\w)", "t'", text)
        text = re.sub(r"\b([Qq]u)e (?=(?:as|es)-tu)", r"\1'", text)
        return re.sub(r"(?<![-\w])vous (?=\w)", "te ", text)

    def _without_veuillez(self, found: re.Match[str]) -> str:
        """As the plain order, which the next step rewrites."""
        order = with_ending(found[2], {"er": "ez", "ir": "issez"})
        if order is None or order not in self._counts:
            raise Unsure
        return in_case_of(found[0], f"{order}{'-vous' if found[1] else ''}")

    def _clause(self, found: re.Match[str], text: str) -> str:
        verb, is_asked = self._singular(found["verb"].lower()), "?" in text[found.end() :]
        is_inverted = found["after"] and is_asked
        if not (found["subject"] or is_inverted):
            if is_asked or re.search(r"(?i)\b(?:vous|qui)\b", text[: found.start()]):
                is_order = re.search(r"(?:[,.:]|\bplaît) $", text[: found.start()])
                if not is_order or is_asked:
                    raise Unsure  # it may share an earlier verb's subject
            verb = re.sub(r"(?<=e)s$|(?<=^va)s$", "", verb)
        after = "-tu" if is_inverted else "-toi" if found["after"] else ""
        subject = "tu " if found["subject"] else ""
        return in_case_of(found[0], subject + found["clitics"].lower() + verb + after)

    def _singular(self, verb: str) -> str:
        """As it is after `tu`."""
        stem = verb.removesuffix("ez")
        if verb in _WHOLE or self._counts.get(stem + "er", 0) < 3:
            if (irregular := _WHOLE.get(verb) or with_ending(verb, _ENDINGS)) is None:
                raise Unsure
            return irregular
        if changing := re.fullmatch(r"(\w+)[eé]([bcdglmnprstv]r?)", stem):  # achète, appelle
            stems = [f"{changing[1]}è{changing[2]}", stem + stem[-1]]
            stem = max(stems, key=lambda each: self._counts.get(each + "e", 0))
        return re.sub("y$", "i", stem) + "es"

    def _possessive(self, found: re.Match[str]) -> str:
        votes = -1 if re.match(_VOWEL, found[1].lower()) else self._feminine[found[1]]
        if not votes or found[1] == "propre":
            raise Unsure
        return in_case_of(found[0], f"{'ta' if votes > 0 else 'ton'} {found[1]}")

"""What a string catalog has for one key in one language: a string, or variations of it."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any

from twinserve_models.files.inline.arguments import check_parts
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import Form, cldr_forms
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.forms import require_quantities, source_for
from twinserve_models.files.messages.message import translate_message

Localization = dict[str, Any]

_HOLDERS = ("stringUnit", "stringSet")  # these have a state
_POSITIONED = re.compile(r"%\d+\$[\d.l]{0,6}[a-z@]")
_ARGUMENT_CHARACTERS = 80  # of a substitution, which a string may name any number of times
# A substitution and its own number, `%arg`, are both counts, so `%lld` stands in for them.
_ARGUMENT = re.compile(r"%%|%(?P<position>\d+\$)?(?:#@(?P<name>\w+)@|(?P<object>@)|arg|lld)")


def value_of(localization: Localization) -> str:
    """A plain string as it is. Otherwise one string for people to read, a NUL, and all as JSON."""
    unit = localization.get("stringUnit", {})
    if (
        len(localization) == 1
        and unit.keys() - {"state"} == {"value"}
        and "\0" not in unit["value"]
    ):
        return str(unit["value"])
    if not (strings := [each for each in strings_in(localization) if each]):
        return ""
    bare = json.dumps(with_state(localization, None), ensure_ascii=False, sort_keys=True)
    return f"{strings[-1].replace(chr(0), '')}\0{bare}"


def localization_of(value: str) -> Localization:
    _, is_varied, spelt = value.partition("\0")
    return dict(json.loads(spelt)) if is_varied else {"stringUnit": {"value": value}}


def with_state(node: Localization, state: str | None) -> Localization:
    """With its keys in Xcode's order."""
    changed = {
        k: with_state(v, state) if isinstance(v, dict) else v for k, v in sorted(node.items())
    }
    for holder in filter(node.__contains__, _HOLDERS):
        own = {key: value for key, value in changed[holder].items() if key != "state"}
        changed[holder] = {"state": state, **own} if state else own
    return changed


def holders_in(node: Localization) -> Iterator[Localization]:
    for key, inner in node.items():
        if isinstance(inner, dict):
            yield from [inner] if key in _HOLDERS else holders_in(inner)


def strings_in(node: Localization) -> Iterator[str]:
    for holder in holders_in(node):
        yield from holder["values"] if "values" in holder else [holder.get("value", "")]


def is_well_formed(node: object, depth: int = 4) -> bool:
    if not isinstance(node, dict) or depth < 0:
        return False
    unit, phrases = node.get("stringUnit", {}), node.get("stringSet", {})
    kinds, substitutions = node.get("variations", {}), node.get("substitutions", {})
    if not all(isinstance(each, dict) for each in (unit, phrases, kinds, substitutions)):
        return False
    strings = phrases.get("values", [])
    groups = [substitutions, *kinds.values()]
    return (
        isinstance(strings, list)
        and all(
            isinstance(each, str) for each in (*strings, *unit.values(), phrases.get("state", ""))
        )
        and all(isinstance(each, dict) for each in groups)
        and all(is_well_formed(inner, depth - 1) for each in groups for inner in each.values())
    )


def translated(node: Localization, target: Target, form: Form | None = None) -> Localization:
    written = dict(node)
    if "stringUnit" in node:
        written["stringUnit"] = {
            "value": _translate(node["stringUnit"].get("value", ""), target, form)
        }
    if "stringSet" in node:
        phrases = node["stringSet"].get("values", [])
        written["stringSet"] = {"values": [_translate(each, target, None) for each in phrases]}
    if "substitutions" in node:
        written["substitutions"] = {
            k: translated(v, target) for k, v in node["substitutions"].items()
        }
    if "variations" in node:
        written["variations"] = {
            kind: _plural(cases, target)
            if kind == "plural" and "other" in cases
            else {name: translated(case, target, form) for name, case in cases.items()}
            for kind, cases in node["variations"].items()
        }
    return written


def check_localization(
    key: str, source: Localization, translation: Localization, language: str
) -> None:
    """Each language may vary a string in its own way, so each string is compared in full."""
    plurals, own_plurals = list(_plurals_in(translation)), list(_plurals_in(source))
    unused = {"one"} if any("one" not in cases for cases in own_plurals) else set()
    for cases in plurals:
        if cases.keys() - {"zero"} != {"other"}:  # Xcode's way to say that no form differs
            require_quantities(cases.keys() | unused, language)
    is_plural = bool(plurals or own_plurals)
    wanted = {device: string for device, string, is_usual in _in_full(source, {}) if is_usual}
    for device, string, _ in _in_full(translation, {}):
        own = wanted.get(device) or wanted.get("other") or next(iter(wanted.values()), string)
        try:
            check_parts(own, string, is_plural)
        except UnusableError:
            if "%" not in key:
                raise
            check_parts(key, string, is_plural)  # it shows all that the program passes


def _plurals_in(node: Localization) -> Iterator[Localization]:
    for kind, cases in node.get("variations", {}).items():
        yield from [cases] * (kind == "plural")
        for case in cases.values():
            yield from _plurals_in(case)
    for substitution in node.get("substitutions", {}).values():
        yield from _plurals_in(substitution)


def _in_full(
    node: Localization, substitutions: Mapping[str, str], device: str = "other"
) -> Iterator[tuple[str, str, bool]]:
    """Each string with its substitutions' arguments, its device, and whether it is an `other`."""
    if "substitutions" in node:
        substitutions = {name: _arguments_of(own) for name, own in node["substitutions"].items()}

    def expand(argument: re.Match[str]) -> str:
        own = substitutions.get(argument["name"])
        if own and argument["position"]:
            return re.sub(r"^%(?:\d+\$)?", f"%{argument['position']}", own)
        return own or argument[0]

    if "stringUnit" in node:
        yield device, _ARGUMENT.sub(expand, node["stringUnit"].get("value", "")), True
    for kind, cases in node.get("variations", {}).items():
        for name, case in cases.items():
            is_usual = kind != "plural" or name == "other"
            inner = _in_full(case, substitutions, device if kind == "plural" else name)
            yield from ((own, string, usual and is_usual) for own, string, usual in inner)


def _arguments_of(substitution: Localization) -> str:
    """The number that it is chosen by, and the others that it shows."""
    position = f"{substitution['argNum']}$" if "argNum" in substitution else ""
    number = f"%{position}{substitution.get('formatSpecifier', 'lld')}"
    others = _POSITIONED.findall(" ".join(strings_in(substitution)))
    return " ".join(dict.fromkeys([number, *others]))[:_ARGUMENT_CHARACTERS]


def _plural(cases: Mapping[str, Localization], target: Target) -> Localization:
    """Apple looks for `zero` first in every language."""
    messages = {name: case.get("stringUnit", {}).get("value", "") for name, case in cases.items()}
    plain = {name: _ARGUMENT.sub(_stand_in, message) for name, message in messages.items()}
    written = {"zero": translated(cases["zero"], target)} if "zero" in cases else {}
    for name, form in cldr_forms(target.language).items():
        category, message = source_for(form, plain, target.source)
        case = cases[category]
        if "stringUnit" in case:
            case = {**case, "stringUnit": {"value": _restored(message, messages[category])}}
        written.setdefault(name, translated(case, target, form))
    return written


def _translate(message: str, target: Target, form: Form | None) -> str:
    plain = _ARGUMENT.sub(_stand_in, message)
    return _restored(translate_message(plain, target, form), message)


def _stand_in(argument: re.Match[str]) -> str:
    if argument[0] == "%%":
        return "%%"
    return f"%{argument['position'] or ''}{'@' if argument['object'] else 'lld'}"


def _restored(plain: str, message: str) -> str:
    """Arguments that are spelt alike have kept their order."""
    waiting: dict[str, deque[str]] = defaultdict(deque)
    for argument in _ARGUMENT.finditer(message):
        waiting[_stand_in(argument)].append(argument[0])
    return _ARGUMENT.sub(lambda m: waiting[m[0]].popleft() if waiting[m[0]] else m[0], plain)

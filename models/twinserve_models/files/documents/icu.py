"""ICU MessageFormat. Each way through its choices is translated as a whole sentence."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import MAX_DEPTH, Spliced, Target, unchanged
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.placeholders import Masks, translate_plain
from twinserve_models.files.inline.plurals import CATEGORIES, cldr_category, cldr_forms

MAX_BRANCHES = 256
MAX_CHARACTERS = 50_000  # of all branches, each of which repeats the words around its choice

CHOICE = re.compile(r"\{\s*([\w.-]+)\s*,\s*(plural|selectordinal|select)\s*,\s*(offset:\s*\d+)?")
_ARGUMENT = re.compile(r"\{\{[^{}]*\}\}|\{\s*([\w.-]+)\s*(?:,[^{}]*)?\}")
_SELECTOR = re.compile(r"\s*(=?[\w.-]+)\s*\{")
_END = re.compile(r"\s*\}")
_LITERAL = r"(?:[^'{0}]+|''|'[{0}](?:[^']|'')*+'?|')++"
_QUOTED = r"''|'([{0}](?:[^']|'')*+)'?"


class IcuError(UnusableError):
    def __init__(self, problem: str, position: int) -> None:
        super().__init__(f"this is not valid ICU: {problem} at character {position + 1}")


@dataclass(frozen=True)
class _Argument:
    source: str
    name: str


@dataclass(frozen=True, eq=False)
class _Choice:
    name: str
    kind: str
    offset: str
    branches: dict[str, list["_Node"]]


@dataclass(frozen=True)
class _Count:
    """A plural's `#`."""

    of: _Choice


_Node = str | _Argument | _Count | _Choice


class IcuMessage(Spliced):
    """A text that is one message."""

    def _parse(self) -> None:
        try:
            translate_icu(self.text, unchanged("en", "en"))
        except UnusableError as error:
            raise DataError(f"{self.name}: {error}.") from None
        self._add(0, len(self.text), partial(translate_icu, self.text))


def translate_icu(message: str, target: Target) -> str:
    nodes, end = _parse(message, 0, None, 0)
    if end < len(message):
        raise IcuError("a } closes nothing", end)
    writer = _Writer(target, doubles_apostrophes="''" in message)
    written = writer.write(nodes, None, {})
    if not writer.has_changed:
        return message
    _parse(written, 0, None, 0)
    return written


def _specials(inside: _Choice | None) -> str:
    return "{}#" if inside and inside.kind != "select" else "{}"


def _parse(text: str, position: int, inside: _Choice | None, depth: int) -> tuple[list[_Node], int]:
    """The nodes up to a closing brace or the end, and where that is."""
    if depth > MAX_DEPTH:
        raise IcuError(f"more than {MAX_DEPTH} levels of nesting", position)
    nodes: list[_Node] = []
    literal, quoted = (re.compile(p.format(_specials(inside))) for p in (_LITERAL, _QUOTED))
    while position < len(text) and text[position] != "}":
        if match := literal.match(text, position):
            nodes.append(quoted.sub(lambda m: (m[1] or "'").replace("''", "'"), match[0]))
            position = match.end()
        elif inside and text[position] == "#":
            nodes.append(_Count(inside))
            position += 1
        elif match := CHOICE.match(text, position):
            choice = _Choice(match[1], match[2], match[3] or "", {})
            nodes.append(choice)
            position = _parse_branches(text, match.end(), choice, depth)
        elif match := _ARGUMENT.match(text, position):
            nodes.append(_Argument(match[0], match[1]))
            position = match.end()
        else:
            raise IcuError("a { opens no argument", position)
    return nodes, position


def _parse_branches(text: str, position: int, choice: _Choice, depth: int) -> int:
    while selector := _SELECTOR.match(text, position):
        choice.branches[selector[1]], end = _parse(text, selector.end(), choice, depth + 1)
        position = min(end + 1, len(text))
    if (closing := _END.match(text, position)) is None:
        raise IcuError(f"the {choice.kind} of {choice.name} is not closed", position)
    if "other" not in choice.branches:
        raise IcuError(f"the {choice.kind} of {choice.name} has no other", position)
    return closing.end()


class _Writer:
    """Moves the words around each choice into its branches, and translates what that leaves."""

    def __init__(self, target: Target, doubles_apostrophes: bool) -> None:
        self.has_changed = False
        self._target = target
        self._doubles_apostrophes = doubles_apostrophes
        self._steps = self._characters = 0

    def write(self, nodes: list[_Node], inside: _Choice | None, samples: Mapping[str, str]) -> str:
        self._steps += 1
        if self._steps > MAX_BRANCHES:
            raise UnusableError(f"its choices make more than {MAX_BRANCHES} branches")
        choices = [(n, node) for n, node in enumerate(nodes) if isinstance(node, _Choice)]
        if not choices:
            return self._sentence(nodes, inside, samples)
        # Plurals go inside selects, since `#` is only known directly in its own plural.
        index, choice = min(choices, key=lambda pair: pair[1].kind != "select")
        branches = []
        for selector, branch, sample in self._branches(choice):
            sentence = [*nodes[:index], *branch, *nodes[index + 1 :]]
            written = self.write(sentence, choice, {**samples, choice.name: sample})
            branches.append(f"{selector} {{{written}}}")
        body = " ".join([choice.offset, *branches]).strip()
        return f"{{{choice.name}, {choice.kind}, {body}}}"

    def _branches(self, choice: _Choice) -> Iterator[tuple[str, list[_Node], str]]:
        """The target's selectors, each with the source's branch and a sample number."""
        branches, is_ordinal = choice.branches, choice.kind == "selectordinal"
        for selector, branch in branches.items():
            if choice.kind == "select" or selector not in CATEGORIES:
                yield selector, branch, ""
        if choice.kind == "select":
            return
        forms = cldr_forms(self._target.language, is_ordinal)
        self.has_changed |= set(forms) != set(branches) & set(CATEGORIES)
        for category, form in forms.items():
            own = cldr_category(self._target.source, form, is_ordinal)
            branch = branches.get(own, branches["other"])
            # "One book" will not do for a form that other numbers take too.
            shows = partial(_shows_count, choice)
            if not form.is_only_for_one and not shows(branch) and shows(branches["other"]):
                branch = branches["other"]
            yield category, branch, form.sample

    def _sentence(
        self, nodes: list[_Node], inside: _Choice | None, samples: Mapping[str, str]
    ) -> str:
        masks, message, figures = Masks("_i"), "", dict[str, str]()
        for node in nodes:
            if isinstance(node, str):
                message += node
                continue
            if isinstance(node, _Count):
                if node.of is not inside and node.of.offset:
                    raise UnusableError("a # with an offset cannot move into another choice")
                own = "#" if node.of is inside else f"{{{node.of.name}, number}}"
                node = _Argument(own, node.of.name)
            assert isinstance(node, _Argument)
            sample = samples.get(node.name)
            mask = masks.argument(node.source, node.source == "#" or "number" in node.source)
            figures |= {mask: sample} if sample else {}
            message += mask
        self._characters += len(message)
        if self._characters > MAX_CHARACTERS:
            raise UnusableError(f"its branches make more than {MAX_CHARACTERS:,} characters")
        translated = translate_plain(message, self._target, figures)
        self.has_changed |= translated != message
        return masks.restore(translated, partial(self._escape, specials=_specials(inside)))

    def _escape(self, text: str, specials: str) -> str:
        def quote(match: re.Match[str]) -> str:
            doubled = match[0].replace("'", "''")
            return f"'{doubled}'" if match[1] else doubled

        apostrophes = "'+" if self._doubles_apostrophes else f"'+(?=[{specials}<]|$)|''+"
        return re.sub(f"([{specials}][{specials}']*)|{apostrophes}", quote, text)


def _shows_count(choice: _Choice, branch: list[_Node]) -> bool:
    return any(
        any(_shows_count(choice, inner) for inner in node.branches.values())
        if isinstance(node, _Choice)
        else node == _Count(choice) or (isinstance(node, _Argument) and node.name == choice.name)
        for node in branch
    )

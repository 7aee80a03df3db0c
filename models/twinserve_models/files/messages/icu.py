"""ICU MessageFormat. Each way through its choices is translated as a whole sentence."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import CATEGORIES, Form, cldr_forms
from twinserve_models.files.inline.slots import SLOT, Masks
from twinserve_models.files.inline.syntax import CHOICE
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.forms import require_quantities, source_for
from twinserve_models.files.messages.plain import translate_plain

MAX_BRANCHES = 256
MAX_CHARACTERS = 50_000  # of all branches, each of which repeats the words around its choice
MAX_NESTING = 64

_NODE = re.compile(
    rf"""(?P<hashes>\#+|'\#+'(?!'))
    | (?P<quoted>'[{{}}](?:[^']|'')*+'?)
    | (?P<text>(?:[^'{{}}\#]+|''|'(?![{{}}]|\#+'))++)
    | (?P<choice>{CHOICE})
    | (?P<argument>\{{\{{[^{{}}]*\}}\}}|\{{\s*(?P<of>[\w.-]+)\s*(?:,[^{{}}]*)?\}})""",
    re.VERBOSE,
)
_SELECTOR = re.compile(r"\s*+(=?[\w.-]++)\s*+\{")
_SENTENCE_GAP = re.compile(r"(?:(?<=^[.!?])|(?<=[^\W\dA-Z]{4}[.!?]))(\s++)(?![a-z])")
_END = re.compile(r"\s*\}")


class IcuError(UnusableError):
    def __init__(self, problem: str, position: int) -> None:
        super().__init__(f"this is not valid ICU: {problem} at character {position + 1}")


@dataclass(frozen=True)
class _Argument:
    source: str
    name: str


@dataclass(frozen=True)
class _Quoted:
    """Braces or a `#` that stand for themselves."""

    source: str


@dataclass(frozen=True, eq=False)
class _Choice:
    name: str
    kind: str
    offset: str
    branches: dict[str, list["_Node"]] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # of the branches


@dataclass(frozen=True)
class _Count:
    """A plural's `#`."""

    of: _Choice


_Node = str | _Argument | _Quoted | _Count | _Choice


def translate_icu(message: str, target: Target, doubles_apostrophes: bool = False) -> str:
    writer = _Writer(message, target, doubles_apostrophes or "''" in message)
    written = "".join(writer.write(nodes, None, {}) for nodes in _sentences(_parse_whole(message)))
    if not writer.has_changed:
        return message
    _parse_whole(written)
    return written


def check_icu(source: str, translation: str, language: str) -> None:
    """A person's translation has to parse. A lone `other` in it says that no form differs."""
    try:
        _parse_whole(source)
    except IcuError:
        return  # its program reads another syntax
    forms, waiting = cldr_forms(language), _parse_whole(translation)
    for node in waiting:
        if isinstance(node, _Choice):
            if node.kind == "plural" and node.branches.keys() & CATEGORIES != {"other"}:
                exact = (name for name, form in forms.items() if f"={form.sample}" in node.branches)
                require_quantities({*node.branches, *exact}, language)
            waiting += (inner for branch in node.branches.values() for inner in branch)


def _sentences(nodes: list[_Node]) -> Iterator[list[_Node]]:
    """Only a choice's own sentence moves into its branches, unless a tag may run on beyond it."""
    sentence: list[_Node] = []
    open_tags = 0
    for node in nodes:
        if not isinstance(node, str):
            sentence.append(node)
            continue
        for number, piece in enumerate(_SENTENCE_GAP.split(node)):
            open_tags += piece.count("<") - 2 * piece.count("</") + len(SLOT.findall(piece))
            if number % 2 and not open_tags:
                yield from (sentence, [piece])
                sentence = []
            else:
                sentence.append(piece)
    yield sentence


def _parse_whole(text: str, plural: _Choice | None = None) -> list[_Node]:
    nodes, end = _parse(text, 0, plural, 0)
    if end < len(text):
        raise IcuError("a } closes nothing", end)
    return nodes


def _parse(text: str, position: int, plural: _Choice | None, depth: int) -> tuple[list[_Node], int]:
    """The nodes up to a closing brace or the end, and where that is. `plural` is the nearest."""
    if depth > MAX_NESTING:
        raise IcuError(f"more than {MAX_NESTING} levels of nesting", position)
    nodes: list[_Node] = []
    while position < len(text) and text[position] != "}":
        if (match := _NODE.match(text, position)) is None:
            raise IcuError("a { opens no argument", position)
        source, position = match[0], match.end()
        if match["choice"]:
            nodes.append(choice := _Choice(match["subject"], match["kind"], match["offset"] or ""))
            inner = plural if choice.kind == "select" else choice
            position = _parse_branches(text, position, choice, inner, depth)
        elif match["argument"]:
            nodes.append(_Argument(source, match["of"]))
        elif plural and source[0] == "#":
            nodes += [_Count(plural)] * len(source)
        else:
            nodes.append(source if match["text"] else _Quoted(source))
    return nodes, position


def _parse_branches(
    text: str, position: int, choice: _Choice, plural: _Choice | None, depth: int
) -> int:
    while selector := _SELECTOR.match(text, position):
        choice.branches[selector[1]], end = _parse(text, selector.end(), plural, depth + 1)
        choice.sources[selector[1]] = text[selector.end() : end]
        position = min(end + 1, len(text))
    if (closing := _END.match(text, position)) is None:
        raise IcuError(f"the {choice.kind} of {choice.name} is not closed", position)
    if "other" not in choice.branches:
        raise IcuError(f"the {choice.kind} of {choice.name} has no other", position)
    return closing.end()


class _Writer:
    """Moves the words around each choice into its branches, and translates what that leaves."""

    def __init__(self, message: str, target: Target, doubles_apostrophes: bool) -> None:
        self.has_changed = False
        self._message, self._target = message, target
        self._doubles_apostrophes = doubles_apostrophes
        self._steps = self._characters = 0

    def write(self, nodes: list[_Node], inside: _Choice | None, forms: Mapping[str, Form]) -> str:
        self._steps += inside is not None
        if self._steps > MAX_BRANCHES:
            raise UnusableError(f"its choices make more than {MAX_BRANCHES} branches")
        choices = [(n, node) for n, node in enumerate(nodes) if isinstance(node, _Choice)]
        if not choices:
            return self._sentence(nodes, inside, forms)
        # Plurals go inside selects, since `#` is only known directly in its own plural.
        index, choice = min(choices, key=lambda pair: pair[1].kind != "select")
        branches = []
        for selector, branch, form in self._branches(choice):
            sentence = [*nodes[:index], *branch, *nodes[index + 1 :]]
            written = self.write(sentence, choice, {**forms, choice.name: form} if form else forms)
            branches.append(f"{selector} {{{written}}}")
        body = " ".join([choice.offset, *branches]).strip()
        return f"{{{choice.name}, {choice.kind}, {body}}}"

    def _branches(self, choice: _Choice) -> Iterator[tuple[str, list[_Node], Form | None]]:
        """The target's selectors, each with the source's branch and the form that it is for."""
        for selector, branch in choice.branches.items():
            if choice.kind == "select" or selector not in CATEGORIES:
                is_whole = selector[0] == "=" and selector[1:].isdigit() and not choice.offset
                exact = Form(selector[1:], is_ordinal=choice.kind == "selectordinal")
                yield selector, branch, exact if is_whole else None
        if choice.kind == "select":
            return
        forms = dict(cldr_forms(self._target.language, choice.kind == "selectordinal"))
        sources, other = dict(choice.sources), choice.branches["other"]
        if "=1" in sources and "one" not in sources and not choice.offset:
            sources["one"] = sources["=1"]
            forms = {name: form for name, form in forms.items() if not form.is_only_for_one}
        self.has_changed |= set(forms) != set(choice.branches) & set(CATEGORIES)
        own = (n.source for n in other if isinstance(n, _Argument) and n.name == choice.name)
        count = "#" if "#" in sources["other"] else next(own, "")
        for category, form in forms.items():
            _, source = source_for(form, sources, self._target.source, count)
            yield category, _parse_whole(source, choice), form

    def _sentence(
        self, nodes: list[_Node], inside: _Choice | None, forms: Mapping[str, Form]
    ) -> str:
        masks, message, counts = Masks(self._message), "", dict[str, Form]()
        for node in nodes:
            if isinstance(node, _Count):
                if node.of is not inside and node.of.offset:
                    raise UnusableError("a # with an offset cannot move into another choice")
                own = "#" if node.of is inside else f"{{{node.of.name}, number}}"
                node = _Argument(masks.argument(own, is_number=True), node.of.name)
            if isinstance(node, _Argument):
                counts |= {node.source: forms[node.name]} if node.name in forms else {}
                message += node.source
            elif isinstance(node, _Quoted):
                message += masks.argument(_quoted(node.source, inside))
            else:
                message += str(node)
        self._characters += len(message)
        if self._characters > MAX_CHARACTERS:
            raise UnusableError(f"its branches make more than {MAX_CHARACTERS:,} characters")
        written = translate_plain(message, self._target, counts, False, self._doubles_apostrophes)
        if written.count("#") > message.count("#"):
            raise UnusableError("the translation has a # of its own")
        self.has_changed |= written != message
        written = masks.restore(written, str)
        # A last apostrophe would quote the brace that ends the branch.
        return re.sub(r"(?<!['{}#])'$", "''", written) if inside else written


def _quoted(source: str, inside: _Choice | None) -> str:
    """A `#` needs quotes in a plural, and only there."""
    if source.strip("'#"):
        return source
    hashes = source.strip("'")
    return f"'{hashes}'" if inside and inside.kind != "select" else hashes

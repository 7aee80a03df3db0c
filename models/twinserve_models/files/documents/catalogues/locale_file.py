"""What nested JSON and YAML have in common: messages, notes about them, and plural keys."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from twinserve_models.files.documents.document import Catalogue, Document
from twinserve_models.files.documents.nodes import LITERAL, Entry, Group
from twinserve_models.files.inline.plurals import CATEGORIES, Form, cldr_forms
from twinserve_models.files.inline.target import Target
from twinserve_models.files.messages.forms import source_for
from twinserve_models.files.messages.message import check_message, translate_message

# i18next's `file_one` and `place_ordinal_one`, or Rails's `one` under a key of its own.
_PLURAL_KEY = re.compile(rf"(|.*[._])({'|'.join(CATEGORIES)})", re.DOTALL)
_BESIDE_MESSAGE = {"description", "placeholders", "id"}  # notes for translators
_KEY_CHARACTERS = 200  # the end of a path, which tells a setting from a message
_MILLION = "1000000"


class LocaleFile(Catalogue):
    def tree(self, language: str, output: Document | None) -> Group:
        """With a key for each of the language's plural forms."""
        return _with_plurals(self.root, language) if self._has_plurals else self.root

    def check(self, source: Entry, translation: str, language: str) -> None:
        other = self._others.get((source.line, source.name.removesuffix(source.context)))
        check_message(other or source.value, translation, language, bool(source.context))

    def _scalar(
        self, name: str, span: tuple[int, int, int], string: str | None, spell: Callable[[str], str]
    ) -> Entry:
        """`span` has the start of its key, and the start and end of its value."""
        entry = self.cut(Entry, name, (*span, span[-1]), spell=spell, context=LITERAL)
        if string is not None:
            entry.value, entry.context = string, ""
        else:
            entry.is_alias, entry.is_null = entry.text.startswith("*"), entry.text in ("~", "null")
        return entry

    def _mark_messages(self, root: Group) -> Group:
        """Tells the strings that people read from notes, which Chrome, FormatJS and ARB have."""
        self._has_plurals = False
        self._others: dict[tuple[int, str], str] = {}
        is_chrome = all(
            isinstance(child, Group)
            and {c.name for c in child.children} <= {"message", *_BESIDE_MESSAGE}
            for child in root.children
        )
        for child in root.children:
            child.is_optional = child.name.startswith(("@", "$"))
        self._mark(root, "", is_chrome and any(e.name == "message" for e in root.entries()), 0)
        return root

    def _mark(self, group: Group, path: str, is_chrome: bool, depth: int) -> None:
        is_wrapper = (is_chrome and depth == 1) or any(
            child.name == "defaultMessage" for child in group.children
        )
        for child in group.children:
            if is_wrapper and child.name in _BESIDE_MESSAGE:
                child.is_optional = child.name == "description"
            elif not child.is_optional:
                key = path if group.is_ordered else f"{path}.{child.name}"[-_KEY_CHARACTERS:]
                if isinstance(child, Group):
                    self._mark(child, key, is_chrome, depth + 1)
                elif child.context != LITERAL and child.value.strip():
                    child.write = partial(translate_message, child.value, key=key.lstrip("."))
        for stem, forms in _plurals_in(group):
            self._has_plurals = True
            for category, entry in forms.items():
                entry.context = category
                self._others[entry.line, stem] = forms["other"].value


def _write_form(messages: dict[str, str], key: str, form: Form, target: Target) -> str:
    _, message = source_for(form, messages, target.source)
    return translate_message(message, target, form, key=key)


def _plurals_in(group: Group) -> Iterator[tuple[str, dict[str, Entry]]]:
    """Each plural's entries by category. `step_one` beside `step_two` is no plural."""
    stems: dict[str, dict[str, Entry]] = {}
    if not any(child.name.endswith("other") for child in group.children):
        return
    for child in group.children:
        if isinstance(child, Entry) and child.write and (key := _PLURAL_KEY.fullmatch(child.name)):
            stems.setdefault(key[1], {})[key[2]] = child
    for stem, forms in stems.items():
        is_alone = stem or len(forms) == sum(bool(child.name) for child in group.children)
        is_count = "two" not in forms or "few" in forms or _is_ordinal(stem)
        if "other" in forms and is_alone and is_count and _has_number(forms):
            yield stem, forms


def _has_number(forms: dict[str, Entry]) -> bool:
    return "one" in forms or "count}" in forms["other"].value.replace(" ", "")


def _is_ordinal(stem: str) -> bool:
    return stem.endswith("_ordinal_")


def _with_plurals(group: Group, language: str) -> Group:
    written: dict[Entry | Group, Sequence[Entry]] = {}
    for stem, forms in _plurals_in(group):
        written |= {entry: () for category, entry in forms.items() if category != "zero"}
        written[forms["other"]] = list(_forms_for(stem, forms, language, group.separator))
    children: list[Entry | Group] = []
    for child in group.children:
        children += written.get(
            child, [_with_plurals(child, language) if isinstance(child, Group) else child]
        )
    return replace(group, children=children)


def _forms_for(
    stem: str, forms: dict[str, Entry], language: str, separator: str
) -> Iterator[Entry]:
    """A source's `zero` stays in every language, since both libraries look for it first."""
    messages, other = {name: entry.value for name, entry in forms.items()}, forms["other"]
    for category, form in cldr_forms(language, _is_ordinal(stem)).items():
        if category == "zero" and category in forms:
            continue
        if (entry := forms.get(category)) is None:
            key = other.lead[other.lead.rfind("\n") + 1 :].lstrip()  # less its comments
            lead = category.join(key.rsplit("other", 1))
            entry = replace(
                other, name=stem + category, lead=lead, trail="", gap=separator, frame=[]
            )
        write = partial(_write_form, messages, stem + category, form)
        # French counts millions apart, but words them as it does any other plural.
        context = "other" if form.sample == _MILLION else category
        yield replace(entry, write=write, context=context, gap=entry.gap or separator)

"""gettext's PO and POT."""

import gettext
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from twinserve_models.files.documents.budget import count_piece
from twinserve_models.files.documents.catalogues.po_syntax import (
    MESSAGE,
    NEXT_FORM,
    UNCLOSED,
    comment_lines,
    spell_comments,
    spell_field,
    strings_in,
    unquote,
)
from twinserve_models.files.documents.document import Catalogue, Document, Finished
from twinserve_models.files.documents.nodes import LITERAL, Entry, Group, Unit, Written
from twinserve_models.files.inline.arguments import has_lone_sign
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import Form, forms_of
from twinserve_models.files.inline.target import Target
from twinserve_models.files.locales import locale_of
from twinserve_models.files.messages.forms import source_for
from twinserve_models.files.messages.message import check_message, translate_message

_FUZZY = "#, fuzzy"
_PREVIOUS = re.compile(r"(?m)^[ \t]*#~?\|")
_PLURAL_FORMS = re.compile(r"\s*nplurals\s*=\s*([1-6])\s*;\s*plural\s*=([^;]+);?\s*")
_PRINTF_LANGUAGES = "awk c gcc-internal java-printf javascript lua objc perl php python ruby tcl"
_PRINTF_FLAGS = {f"#, {name}-format" for name in _PRINTF_LANGUAGES.split()}


@dataclass(eq=False, slots=True, kw_only=True)
class _Message(Unit):
    """`lead` is its comments, `text` its msgctxt and msgids, and `trail` its msgstrs."""

    forms: Sequence[Form] = ()  # the target's, if it is a plural

    def rewritten(self, source: Entry, new: Written | None, framed: Sequence[str]) -> str:
        assert isinstance(source, _Message)
        is_same = new is None or (self is not source and not new.value and not self.translation)
        is_same = is_same and (self.value, self.context) == (source.value, source.context)
        if is_same and source.frame == framed and not self.text.startswith("#~"):
            return self.whole()
        lines = self.frame
        if source.frame != framed:
            sources = set(framed)
            own = [line for line in lines if line not in sources and not line.startswith("#:")]
            lines = list(dict.fromkeys([*own, *source.frame]))
        if is_same and not self.text.startswith("#~"):
            marks = [line for line in comment_lines(self.lead) if _is_mark(line)]
            return spell_comments([*marks, *lines]) + self.text + self.trail
        assert new
        if self.value != source.value:  # msgfmt would check the old one's placeholders
            lines = [line for line in lines if not line.endswith("-format")] + source.frame
        marks = [_FUZZY] * new.needs_review
        if new.previous is not None:
            keywords = zip(("msgid", "msgid_plural"), new.previous.split(NEXT_FORM), strict=False)
            marks += [f"#| {line}" for pair in keywords for line in spell_field(*pair).split("\n")]
        texts = source.adapt(new.value).split(NEXT_FORM)
        if source.forms:
            fields = [spell_field(f"msgstr[{n}]", text) for n, text in enumerate(texts)]
        else:
            fields = [spell_field("msgstr", texts[0])]
        comments = spell_comments([*marks, *dict.fromkeys(lines)])
        return comments + source.text.rstrip() + "\n" + "\n".join(fields)

    def is_checked_anew(self, framed: Sequence[str]) -> bool:
        return any(line.endswith("-format") and line not in framed for line in self.frame)

    def as_translation(self) -> Entry:
        value = self.translation.value if self.translation else ""
        return replace(self, write=partial(_write, value, self.frame, ()))

    def when_obsolete(self) -> str:
        """As msgmerge leaves it."""
        lines = [line for line in comment_lines(self.lead) if not line.startswith("#:")]
        comments = _PREVIOUS.sub("#~|", spell_comments(lines))
        return comments + re.sub(r"(?m)^[ \t]*(?=\S)", "#~ ", self.text + self.trail)


class Po(Catalogue):
    is_bilingual = keys_are_sources = True
    allows_mark = False  # msgfmt refuses it
    encoding_label = re.compile(r'(?m)^(?:msgstr )?"Content-Type:[^"\n]*?charset=([\w.-]+)')

    def _parse(self) -> Group:
        self._header: dict[str, str] = {}
        self._header_entry: Entry | None = None
        nodes, position, used = list[Entry](), 0, set[str]()
        while match := MESSAGE.match(self.text, position):
            nodes.append(node := self._node(match))
            position = match.end()
            if node.write and node.name in used:
                raise self.fault(node.line, "this msgid is there twice")
            used.add(node.name if node.write else "")
        if rest := re.compile(r"(?m)^[ \t]*[^#\s]").search(self.text, position):
            unclosed = UNCLOSED.search(self.text, position)
            problem = "a string's quotes do not match" if unclosed else "this is not valid PO"
            raise self.fault(self.line_at((unclosed or rest).start()), problem)
        for node in nodes:
            if not node.write and node.name in used:
                node.name = ""  # an obsolete message beside a live one
        self.source = self._header.get("X-Source-Language") or None
        self.target = self._header.get("Language") or None
        return self._enclose(
            Group(name="po", start=0, end=len(self.text), separator="\n\n"), nodes, 0
        )

    def tree(self, language: str, output: Document | None) -> Group:
        forms = _forms(_plural_forms(language, output))
        children: list[Entry | Group] = []
        for node in self.root.children:
            if isinstance(node, _Message) and node.write and NEXT_FORM in node.value:
                write = partial(_write, node.value, node.frame, forms)
                node = replace(node, forms=forms, write=write, adapt=partial(_in_forms, len(forms)))
            if not isinstance(node, _Message) or not node.text.startswith("#~"):
                children.append(node)
        return replace(self.root, children=children)

    def finish(self, text: str, language: str, output: Document | None) -> str:
        """Gives it a header, or adds to the one that it has what msgfmt needs."""
        is_new = not (isinstance(output, Po) and output.root.children)
        model = self if is_new else output
        assert isinstance(model, Po)
        fields = {"Project-Id-Version": "PACKAGE VERSION", "MIME-Version": "1.0"} | model._header
        if is_new:
            fields |= {"Last-Translator": "twinserve", "Language-Team": "none", "Language": ""}
        if not fields.get("PO-Revision-Date", "")[:1].isdigit():
            fields["PO-Revision-Date"] = fields.get("POT-Creation-Date", "")
        charset = fields.get("Content-Type", "").partition("charset=")[2]
        has_charset = not is_new and charset not in ("", "CHARSET")
        has_forms = _forms(model._header.get("Plural-Forms", "")) or "\nmsgstr[" not in text
        if has_charset and has_forms:
            return text
        fields |= {
            "Language": fields.get("Language") or language.replace("-", "_"),
            "Content-Type": f"text/plain; charset={charset if has_charset else 'UTF-8'}",
            "Content-Transfer-Encoding": "8bit",
            "Plural-Forms": _plural_forms(language, output),
        }
        lines = "".join(f"{name}: {value}\n" for name, value in fields.items())
        header = f'msgid ""\n{spell_field("msgstr", lines)}'
        if (old := model._header_entry) is None:
            return f"{header}\n\n{text}"
        comments = re.sub(rf"(?m)^{_FUZZY}\n", "", old.lead)
        return text.replace(old.whole(), comments + header, 1)

    def check(self, source: Entry, translation: str, language: str) -> None:
        assert isinstance(source, _Message)
        texts, message = translation.split(NEXT_FORM), source.value.split(NEXT_FORM)[-1]
        if len(texts) != (len(source.forms) or 1) or not all(texts):
            raise UnusableError(f"it needs {len(source.forms) or 1} plural forms")
        for text in texts:
            check_message(message, text, language, is_plural=bool(source.forms))
            if _PRINTF_FLAGS & {*source.frame} and has_lone_sign(text) > has_lone_sign(message):
                raise UnusableError("it has a % that is not written as %%")

    def shown_key(self, name: str) -> str:
        return name.lstrip("\4").replace("\4", "|")

    def finished(self) -> Iterator[Finished]:
        samples = [form.sample for form in _forms(self._header.get("Plural-Forms", ""))]
        for entry in self.entries:
            if (held := entry.held()) and not held.needs_review:
                sources, texts = entry.value.split(NEXT_FORM), held.value.split(NEXT_FORM)
                forms = dict(zip(samples, texts, strict=False)) if len(sources) > 1 else None
                for source, text in zip(sources, (texts[0], texts[-1]), strict=False):
                    yield Finished(source, text, entry.context, forms)

    def _node(self, match: re.Match[str]) -> Entry:
        start, end = match.span("all")
        lead, ids, strings = match.group("comments", "ids", "strings")
        context, value = unquote(match["context"]), unquote(match["id"])
        texts = strings_in(strings)
        if not value and match["context"] is None:
            header = self.cut(Entry, "", (start, match.start("ids"), end, end), context=LITERAL)
            if self._header_entry is None and not ids.startswith("#~"):
                pairs = (line.partition(":") for line in texts[0].split("\n") if line.strip())
                self._header = {name.strip(): text.strip() for name, _, text in pairs}
                self._header_entry = header
            return header
        message = self.cut(_Message, f"{context}\4{value}", (start, *match.span("ids"), end))
        message.line, message.context, message.adapt = self.line_at(start), context, _in_one_form
        message.value = _sources(match)
        lines = comment_lines(lead) if lead else []
        message.frame = [line for line in lines if not _is_mark(line)]
        if not (is_obsolete := ids.startswith("#~")):
            message.write = partial(_write, message.value, message.frame, ())
            count_piece(0, is_entry=True)
        if any(texts):
            is_fuzzy = _FUZZY in lines
            previous = _previous(lines) if is_fuzzy else None
            message.translation = Written(
                NEXT_FORM.join(texts), is_fuzzy, previous, False, is_obsolete
            )
        return message


def _in_forms(count: int, value: str) -> str:
    """With just so many forms. The last stands in for those that it lacks."""
    texts = value.split(NEXT_FORM)
    return NEXT_FORM.join((texts + texts[-1:] * count)[:count])


_in_one_form = partial(_in_forms, 1)


def _is_mark(line: str) -> bool:
    """A comment that says how the translation stands, and nothing about its source."""
    return line == _FUZZY or line.startswith("#|")


def _previous(lines: Sequence[str]) -> str | None:
    fields = "\n".join(line[2:] for line in lines if line.startswith("#|"))
    match = MESSAGE.match(f'{fields}\nmsgstr ""')
    return _sources(match) if match else None


def _sources(message: re.Match[str]) -> str:
    return NEXT_FORM.join(unquote(each) for each in message.group("id", "plural") if each)


def _write(value: str, comments: Sequence[str], forms: Sequence[Form], target: Target) -> str:
    one, _, other = value.partition(NEXT_FORM)
    is_printf = not _PRINTF_FLAGS.isdisjoint(comments)
    translate = partial(
        translate_message, is_printf=is_printf, is_java="#, java-format" in comments
    )
    if not forms:
        return translate(one, target)
    sources = {"one": one, "other": other}
    return NEXT_FORM.join(translate(source_for(f, sources, "en").message, target, f) for f in forms)


def _plural_forms(language: str, output: Document | None) -> str:
    """The output's, for which people have written its forms, or else the language's."""
    declared = output._header.get("Plural-Forms", "") if isinstance(output, Po) else ""
    if _forms(declared):
        return declared
    from babel.messages.plurals import get_plural

    return get_plural(locale_of(language)).plural_forms


@lru_cache(maxsize=64)
def _forms(header: str) -> list[Form]:
    """Empty if the header is not a valid Plural-Forms."""
    if (match := _PLURAL_FORMS.fullmatch(header)) is None:
        return []
    try:
        return list(forms_of(gettext.c2py(match[2]), range(int(match[1]))).values())
    except (ValueError, ZeroDivisionError):
        return []

"""gettext's PO and POT."""

import copy
import gettext
import re
from collections.abc import Sequence
from functools import lru_cache, partial

import polib
from babel.messages.plurals import get_plural

from twinserve_models.files.documents.document import Document, Entry, Target, Written
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.plurals import Form, forms_of, locale_of
from twinserve_models.files.messages.forms import source_for
from twinserve_models.files.messages.message import translate_message

_NEXT_FORM = "\0"  # between the forms of one entry, as in a compiled catalogue
# polib would double the backslash of an escape such as \033, and so change a msgid.
_RARE_ESCAPE = re.compile(r'(\\[\\ntrvbf"])|\\')
_BACKSLASH = "\U000f005c"
# polib ends a line at Unicode's separators too, which come with text pasted from design tools.
_HIDDEN_BREAKS = {ord(each): 0xF0000 + ord(each) for each in "\x85\u2028\u2029"}
_SHOWN_BREAKS = {hidden: shown for shown, hidden in _HIDDEN_BREAKS.items()}
_UNCLOSED = re.compile(r'(?m)^[ \t]*(?:msg\S+[ \t]++|(?="))(?!"(?:[^"\\\n]|\\.)*+"[ \t]*$)')
_PLURAL_FORMS = re.compile(r"\s*nplurals\s*=\s*([1-6])\s*;\s*plural\s*=([^;]+);?\s*")
_PRINTF_FLAGS = {"c-format", "python-format", "php-format", "perl-format", "javascript-format"}


class Po(Document):
    is_bilingual = True

    def _parse(self) -> None:
        if unclosed := _UNCLOSED.search(self.text):
            raise self.fault(self.line_at(unclosed.start()), "a string's quotes do not match")
        text = _RARE_ESCAPE.sub(lambda match: match[1] or _BACKSLASH, self.text)
        try:
            # The blank line keeps polib from taking the text for the name of a file.
            self._catalogue = polib.pofile(f"\n{text.translate(_HIDDEN_BREAKS)}", encoding="utf-8")
        except (OSError, ValueError) as error:
            line = re.search(r"line (\d+)", str(error))
            raise self.fault(int(line[1]) - 1 if line else 1, "this is not valid PO") from None
        self.target = self._catalogue.metadata.get("Language") or None
        self._messages: dict[str, polib.POEntry] = {}
        for message in self._catalogue:
            if message.obsolete:
                continue
            if self._messages.setdefault(key := _key(message), message) is not message:
                raise self.fault(_line(message), "this msgid is there twice")
            source = message.msgid.translate(_SHOWN_BREAKS)
            self.entries.append(Entry(key, _line(message), source, partial(_write, message)))

    def translations(self) -> list[Entry]:
        """Not those that msgmerge has carried over from a source that has since changed."""
        return [
            Entry(key, _line(message), text, partial(translate_message, text), message.fuzzy)
            for key, message in self._messages.items()
            if all(_translation(message)) and not (message.fuzzy and message.previous_msgid)
            for text in [_NEXT_FORM.join(_translation(message)).translate(_SHOWN_BREAKS)]
        ]

    def assemble(self, written: Sequence[Written | None], target: Target) -> str:
        earlier = target.earlier if isinstance(target.earlier, Po) else None
        before = dict(earlier._messages) if earlier else {}
        catalogue = self._headed(target, earlier)
        for (key, original), new in zip(self._messages.items(), written, strict=True):
            catalogue.append(_filled(original, new, before.pop(key, None), target))
        # Translations whose source has gone stay as comments, as msgmerge leaves them.
        obsolete = earlier._catalogue.obsolete_entries() if earlier else []
        if earlier is None and self.target in (None, target.language):
            obsolete = self._catalogue.obsolete_entries()
        used = {(message.msgctxt, message.msgid) for message in catalogue}
        for message in map(copy.copy, [*before.values(), *obsolete]):
            if any(_translation(message)) and (message.msgctxt, message.msgid) not in used:
                used.add((message.msgctxt, message.msgid))
                message.obsolete = True
                catalogue.append(message)
        text = str(catalogue).removeprefix("#\n" * (not catalogue.header))
        return text.replace(_BACKSLASH, "\\").translate(_SHOWN_BREAKS)

    def plural_forms(self) -> str | None:
        declared: str = self._catalogue.metadata.get("Plural-Forms", "")
        return declared if _forms(declared) else None

    def _headed(self, target: Target, earlier: "Po | None") -> polib.POFile:
        catalogue, model = polib.POFile(), (earlier or self)._catalogue
        catalogue.header = model.header
        fields = {"Project-Id-Version": "PACKAGE VERSION", "MIME-Version": "1.0"} | model.metadata
        if earlier is None:
            fields |= {"Last-Translator": "twinserve", "Language-Team": "none", "Language": ""}
        if not fields.get("PO-Revision-Date", "")[:1].isdigit():
            fields["PO-Revision-Date"] = fields.get("POT-Creation-Date", "")
        catalogue.metadata = fields | {
            "Language": fields.get("Language") or target.language.replace("-", "_"),
            "Content-Type": "text/plain; charset=UTF-8",
            "Content-Transfer-Encoding": "8bit",
            "Plural-Forms": _plural_forms(target),
        }
        return catalogue


def _key(message: polib.POEntry) -> str:
    return repr((message.msgctxt, message.msgid, message.msgid_plural))


def _line(message: polib.POEntry) -> int:
    return max(1, (message.linenum or 0) - 1)


def _translation(message: polib.POEntry) -> list[str]:
    return [text for _, text in sorted(message.msgstr_plural.items())] or [message.msgstr]


def _write(message: polib.POEntry, target: Target) -> str:
    if _BACKSLASH in message.msgid + message.msgid_plural:
        raise UnusableError("it holds an octal or other rare escape")
    is_printf = bool(_PRINTF_FLAGS.intersection(message.flags))
    one, other = (each.translate(_SHOWN_BREAKS) for each in (message.msgid, message.msgid_plural))
    write = partial(translate_message, is_printf=is_printf, is_java="java-format" in message.flags)
    if not other:
        return write(one, target)
    sources = {"one": one, "other": other}
    return _NEXT_FORM.join(
        write(source_for(form, sources, "en").message, target, form)
        for form in _forms(_plural_forms(target))
    )


def _filled(
    original: polib.POEntry, new: Written | None, old: polib.POEntry | None, target: Target
) -> polib.POEntry:
    message = copy.copy(original)
    texts = new.text.split(_NEXT_FORM) if new else [""] * len(_forms(_plural_forms(target)))
    if message.msgid_plural:
        message.msgstr_plural = dict(enumerate(texts))
    else:
        message.msgstr = texts[0]
    message.previous_msgctxt = message.previous_msgid = message.previous_msgid_plural = None
    needs_review = bool(new and new.needs_review)
    if old is not None:
        message.tcomment = old.tcomment or message.tcomment
        if any(_translation(old)) and not (new and new.is_kept):
            replaced = (f"Was: {polib.escape(text)}" for text in _translation(old) if text)
            message.tcomment = "\n".join(filter(None, [message.tcomment, *replaced]))
            needs_review = new is not None
    message.flags = ["fuzzy"] * needs_review + [flag for flag in message.flags if flag != "fuzzy"]
    return message


def _plural_forms(target: Target) -> str:
    """The earlier output's, for which people have written its forms, or else the language's."""
    declared = target.earlier.plural_forms() if isinstance(target.earlier, Po) else None
    return declared or get_plural(locale_of(target.language)).plural_forms


@lru_cache(maxsize=64)
def _forms(header: str) -> list[Form]:
    """Empty if the header is not a valid Plural-Forms."""
    if (match := _PLURAL_FORMS.fullmatch(header)) is None:
        return []
    try:
        return list(forms_of(gettext.c2py(match[2]), range(int(match[1]))).values())
    except (ValueError, ZeroDivisionError):
        return []

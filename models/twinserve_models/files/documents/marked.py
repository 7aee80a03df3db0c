"""A text in Markdown, HTML or ICU as plain lines, and the same markup around their translations."""

from collections.abc import Iterable

from twinserve_models.errors import DataError, InputError
from twinserve_models.files.documents.batch import Answer, Batch
from twinserve_models.files.documents.document import Spliced, unchanged
from twinserve_models.files.documents.html import Html
from twinserve_models.files.documents.icu import IcuError, translate_icu
from twinserve_models.files.documents.markdown import Markdown
from twinserve_models.files.documents.parts import UnusableError


class _IcuMessage(Spliced):
    def _parse(self) -> None:
        self._add(0, len(self.text), lambda target: translate_icu(self.text, target))


_FORMATS = {"markdown": Markdown, "html": Html, "icu": _IcuMessage}


class MarkedText:
    def __init__(self, text: str, format: str, source: str, targets: Iterable[str]) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        try:
            document = _FORMATS[format](text.replace("\r\n", "\n").replace("\r", "\n"), "text")
            if format == "icu":
                translate_icu(text, unchanged())
        except (DataError, IcuError, UnusableError) as error:
            raise InputError(
                str(error).replace("this is", "text is", format == "icu"), "text"
            ) from None
        self._batch = Batch(document, source, targets)
        self.text = "\n".join(question.text for question in self._batch.questions)

    def rebuild(self, language: str, translation: str) -> tuple[str, list[str]]:
        """The marked text from the translation of `text`, and a warning for each part left out."""
        lines = zip(self._batch.questions, translation.split("\n"), strict=False)
        output = self._batch.write(language, {question: Answer(line) for question, line in lines})
        warnings = [f"{language}: line {each.line}: {each.message}" for each in output.findings]
        return output.text.replace("\n", self._newline), warnings

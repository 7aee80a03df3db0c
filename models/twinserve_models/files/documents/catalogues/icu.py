"""A text that is one ICU message."""

from functools import partial

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import Page
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.inline.target import unchanged
from twinserve_models.files.messages.icu import translate_icu


class IcuMessage(Page):
    def _read(self) -> None:
        try:
            translate_icu(self.text, unchanged("en", "en"))
        except UnusableError as error:
            raise DataError(f"{self.name}: {error}.") from None
        self.add("message", (0, len(self.text)), partial(translate_icu, self.text))

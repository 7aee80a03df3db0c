"""A text that is one ICU message."""

from functools import partial

from twinserve_models.errors import DataError
from twinserve_models.files.documents.document import Spliced, unchanged
from twinserve_models.files.inline.parts import UnusableError
from twinserve_models.files.messages.icu import translate_icu


class IcuMessage(Spliced):
    def _parse(self) -> None:
        try:
            translate_icu(self.text, unchanged("en", "en"))
        except UnusableError as error:
            raise DataError(f"{self.name}: {error}.") from None
        self._add(0, len(self.text), partial(translate_icu, self.text))

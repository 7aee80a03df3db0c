"""What the Office formats share: their text is made from an archive, and goes back into it."""

from abc import abstractmethod
from typing import Self

from twinserve_models.files.documents.document import Document
from twinserve_models.files.documents.office.package import Package


class Packed(Document):
    package: Package
    needs_copy = False  # once `packed` has left out some of what people did to this file

    @classmethod
    def opened(cls, content: bytes, name: str, like: Document | None) -> Self:
        package = Package(content, name)
        document = cls(cls._unpack(package, is_source=like is None), name, like)
        document.package = package
        return document

    @staticmethod
    @abstractmethod
    def _unpack(package: Package, is_source: bool) -> str: ...

    @abstractmethod
    def packed(self, text: str) -> bytes:
        """Its archive with another text: a source's translation, or an output's update."""

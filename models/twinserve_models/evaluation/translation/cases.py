"""Test sentences with their references."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from twinserve_models.translation.requests import TranslationRequest


@dataclass(frozen=True)
class Case:
    text: str
    source: str
    references: dict[str, list[str]] = field(default_factory=dict)

    def request(self, **options: Any) -> TranslationRequest:
        """For all the reference languages at once, unless `options` give other targets."""
        options.setdefault("targets", list(self.references))
        return TranslationRequest(text=self.text, source=self.source, **options)


def cases_from(records: Sequence[Mapping[str, str]], source: str) -> list[Case]:
    """Rows with the same source sentence pool their references, which stay as published."""
    cases: dict[str, Case] = {}
    for record in records:
        references = {key: text for key, text in record.items() if key != source and text.strip()}
        if (text := record.get(source, "")).strip() and references:
            case = cases.setdefault(text, Case(text, source))
            for language, reference in references.items():
                case.references.setdefault(language, []).append(reference)
    return list(cases.values())


def target_languages(cases: Sequence[Case]) -> list[str]:
    return list(dict.fromkeys(language for case in cases for language in case.references))

"""POST /translate: texts into several languages at once."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from twinserve.api.call import AdmittedCall, Call, ModelRoute
from twinserve.api.errors import ErrorType, Problem
from twinserve.api.options import given_options, with_options
from twinserve.api.replies import Reply, optional, sign
from twinserve.api.validation import Body
from twinserve.service import TRANSLATION
from twinserve_models.errors import InputError
from twinserve_models.options import options_of
from twinserve_models.runtime.decoding import Job
from twinserve_models.translation.requests import Check, TranslationRequest, TranslationResult

router = APIRouter(route_class=ModelRoute, tags=["translation"])

_OPTIONS = options_of(TranslationRequest)
# The way to a thread and back takes longer than an item, but a hang-up cannot stop a thread.
_ITEMS_AT_ONCE = 16


class Item(Body):
    text: str
    source: str | None = Field(default=None, description="By default the request's.")
    known: dict[str, str] = Field(default={}, description=_OPTIONS["known"].help)
    partial: dict[str, str] = Field(default={}, description=_OPTIONS["partial"].help)


@with_options(TranslationRequest)
class TranslateBody(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"text": "A dog runs on the beach.", "source": "en", "targets": ["de", "fr"]}
            ]
        }
    )

    text: str | Annotated[list[str | Item], Field(min_length=1, fail_fast=True)] = Field(
        description="A text of any number of sentences and lines, or a list of them."
    )


class FailedCheck(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    check: Check
    sentence: str = Field(description="The source's.")


class TranslatedText(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    text: str
    confidence: float = Field(description="From 0 to 1.")
    glossary_applied: list[str] = Field(description="The glossary's terms that matched.")
    alternatives: list[str]
    problems: list[FailedCheck] = Field(description="The sentences that a person should look at.")
    model: str = Field(description="The translator that wrote it; `A + B` through English.")
    from_memory: int = Field(description="How many sentences a translation memory gave.")


class Translated(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    source: str
    rounds: int = Field(description="Forward passes of the slowest sentence, with the last one.")
    translations: dict[str, TranslatedText]
    warnings: list[str]
    trace: list[dict[str, str]] | None = optional("Present if asked for.")


class Untranslated(BaseModel):
    error: Problem


class TranslateReply(Reply):
    seed: int | None = optional("Present when sampling.")
    results: list[Translated | Untranslated]


@router.post("/translate")
async def translate(body: TranslateBody, call: AdmittedCall) -> TranslateReply:
    """Translate into all targets in parallel. In a list, one bad item does not fail the rest."""
    shared = TranslationRequest("", **given_options(body, TranslationRequest))
    if shared.decoding == "sample" and shared.seed is None:
        shared = replace(shared, seed=secrets.randbits(31))
    call.check_choices(shared.n)
    items = _items(body.text, shared)
    call.check_items(items, "text")
    prepared: list[Job | Untranslated]
    if isinstance(body.text, str):
        prepared = [await call.in_thread(_prepare, call, shared, items[0])]
    else:
        # A fault in the shared fields is the request's, and would otherwise be every item's.
        await call.in_thread(_prepare, call, shared, Item(text=""))
        prepared = []
        for start in range(0, len(items), _ITEMS_AT_ONCE):
            some = items[start : start + _ITEMS_AT_ONCE]
            prepared += await call.in_thread(
                list, (_prepare_or_explain(call, shared, item) for item in some)
            )

    jobs = [job for job in prepared if not isinstance(job, Untranslated)]
    results = iter(await run_translations(call, jobs))
    return TranslateReply(
        **sign(call.id, call.models.translator),
        seed=shared.seed if shared.decoding == "sample" else None,
        results=[
            entry if isinstance(entry, Untranslated) else Translated.model_validate(next(results))
            for entry in prepared
        ],
    )


async def run_translations(call: Call, jobs: Sequence[Job]) -> list[TranslationResult]:
    results: list[TranslationResult] = await call.run(TRANSLATION, jobs)
    for result in results:
        call.metrics.insertion_rounds.observe(result.rounds)
    return results


def _items(text: str | Sequence[str | Item], shared: TranslationRequest) -> list[Item]:
    if isinstance(text, str):
        return [Item(text=text, known=dict(shared.known), partial=dict(shared.partial))]
    for name in ("known", "partial"):
        if getattr(shared, name):
            raise InputError(
                f'{name} belongs to one text. In a list, write {{"text": …, "{name}": …}}.', name
            )
    return [Item(text=entry) if isinstance(entry, str) else entry for entry in text]


def _prepare(call: Call, shared: TranslationRequest, item: Item) -> Job:
    call.check_texts([item.text], "text")
    call.check_texts(item.known.values(), "known")
    request = replace(shared, **item.model_dump(exclude_none=True))
    job = call.models.translator.prepare_translation(request)
    call.count([job])
    return job


def _prepare_or_explain(call: Call, shared: TranslationRequest, item: Item) -> Job | Untranslated:
    try:
        return _prepare(call, shared, item)
    except InputError as error:
        problem = Problem(type=ErrorType.INVALID_REQUEST, message=str(error), param=error.param)
        return Untranslated(error=problem)

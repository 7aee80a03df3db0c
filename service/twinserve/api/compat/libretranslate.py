"""LibreTranslate's protocol."""

import codecs
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import JSONResponse

from twinserve.api.access import authorise
from twinserve.api.call import AdmittedCall, Call, ModelRoute, TheService
from twinserve.api.errors import ApiError, ErrorType
from twinserve.api.json_body import parse_json
from twinserve.api.replies import optional
from twinserve.api.routes.probes import health
from twinserve.api.routes.translate import run_translations
from twinserve.settings import Settings
from twinserve_models.errors import InputError
from twinserve_models.files.documents.batch import opening_prose
from twinserve_models.files.documents.formats import SUFFIXES, open_text
from twinserve_models.translation.languages.names import language_name
from twinserve_models.translation.requests import LIMITS, UNDETERMINED, TranslationRequest

PREFIX = "/libretranslate"
_STATUSES = {ErrorType.INVALID_REQUEST: 400, ErrorType.UNAUTHORIZED: 403}
_MAX_FIELDS = 1000
_GUESSED_WORDS = 2
_WEB_APP_PAUSE_MS = 500  # after the last key, before a page translates what was typed

T = TypeVar("T")
_Texts = str | Annotated[list[str], Field(min_length=1, fail_fast=True)]


class LibreError(BaseModel):
    error: str


def error_response(error: ApiError) -> JSONResponse:
    status = _STATUSES.get(error.problem.type, error.status_code)
    return JSONResponse({"error": error.problem.message}, status, error.headers)


class _AnyEncodingRoute(ModelRoute):
    """Takes fields from the query, and from JSON or a form. The key is one of them."""

    async def read(self, request: Request, settings: Settings) -> object:
        fields, body = _parse_form(request.scope["query_string"]), await request.body()
        if body.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            fields |= parse_json(body, settings)
        elif request.headers.get("content-type", "").lower().startswith("multipart/"):
            fields |= _flatten(await request.form(max_files=0, max_fields=_MAX_FIELDS))
        else:
            fields |= _parse_form(body)
        if self.body_field is not None:
            authorise(request, str(fields.get("api_key") or ""))
        return fields


def _parse_form(encoded: bytes) -> dict[str, Any]:
    """Starlette would read the raw bytes that `curl -d` sends as Latin-1."""
    try:
        pairs = parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError as error:
        raise InputError(f"The fields are not a form in UTF-8: {error}.") from error
    return _flatten(ImmutableMultiDict(pairs))


def _flatten(fields: ImmutableMultiDict[str, Any]) -> dict[str, Any]:
    texts = fields.getlist("q")
    return dict(fields) | ({"q": texts} if len(texts) > 1 else {})


class DetectBody(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"q": "Guten Morgen!"}]})

    q: _Texts
    api_key: str | None = None


class LibreTranslateBody(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"q": "Good morning!", "source": "en", "target": "de"}]}
    )

    q: _Texts
    source: str = "auto"
    target: str
    format: Literal["text", "html", ""] | None = None
    alternatives: int = Field(0, ge=0, le=LIMITS.n, description="The most other wordings to give.")
    api_key: str | None = None


class Detection(BaseModel):
    language: str
    confidence: float = Field(description="From 0 to 100; 0 where the language is a mere guess.")


class LibreTranslation(BaseModel):
    """Each field is a list when `q` is."""

    translatedText: str | list[str]  # noqa: N815
    detectedLanguage: Detection | list[Detection] | None = optional("With auto.")  # noqa: N815
    alternatives: list[str] | list[list[str]] | None = optional("Present if asked for.")


class Language(BaseModel):
    code: str
    name: str
    targets: list[str]


router = APIRouter(
    prefix=PREFIX,
    route_class=_AnyEncodingRoute,
    tags=["LibreTranslate protocol"],
    responses={status: {"model": LibreError} for status in ("4XX", "5XX")},
)


@router.get("/languages")
async def languages(service: TheService) -> list[Language]:
    """The languages, each with those that it translates into."""
    routes = service.models.translator.routes
    reached = {tag: {tag, *routes.targets(tag)} for tag in routes.languages}
    return [
        Language(code=tag, name=language_name(tag), targets=[t for t in reached if t in own])
        for tag, own in reached.items()
    ]


@router.get("/frontend/settings")
async def frontend_settings(service: TheService) -> dict[str, Any]:
    """What LibreTranslate's apps ask before they offer anything."""
    settings, target = service.settings, service.models.translator.languages[0]
    return {
        "apiKeys": settings.requires_key,
        "keyRequired": settings.requires_key,
        "charLimit": min(settings.max_text_chars, LIMITS.characters),
        "frontendTimeout": _WEB_APP_PAUSE_MS,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": SUFFIXES,
        "language": {
            "source": {"code": "auto", "name": "Auto Detect"},
            "target": {"code": target, "name": language_name(target)},
        },
    }


router.get("/health")(health)


@router.post("/detect")
async def detect(body: DetectBody, call: AdmittedCall) -> list[Detection]:
    """Which of the served languages a text is in. Those of a list come once each, surest first."""
    confidences = defaultdict(list)
    for found in await _detect(call, _checked_texts(call, body.q)):
        confidences[found.language].append(found.confidence)
    ranked = sorted(confidences.items(), key=lambda each: -sum(each[1]))
    return [Detection(language=tag, confidence=round(fmean(own), 1)) for tag, own in ranked]


@router.post("/translate")
async def libre_translate(body: LibreTranslateBody, call: AdmittedCall) -> LibreTranslation:
    """Translate text or HTML, for clients of LibreTranslate."""
    given = _checked_texts(call, body.q)
    call.check_choices(body.alternatives, "alternatives")
    format = body.format or "text"
    sources, detections = [body.source] * len(given), []
    if body.source.lower() == "auto":
        prose = [await _prose(call, text, format) for text in given]
        detections = await _detect(call, prose)
        sources = list(map(_source, prose, detections))
    requests = [
        TranslationRequest(text=text, source=source, targets=[body.target], format=format)
        for text, source in zip(given, sources, strict=True)
    ]
    wordings = await _wordings(call, requests, body.alternatives)

    def like_q(values: list[T]) -> Any:
        return values[0] if isinstance(body.q, str) else values

    return LibreTranslation(
        translatedText=like_q([own[0] for own in wordings]),
        detectedLanguage=like_q(detections) if detections else None,
        alternatives=like_q([own[1:] for own in wordings]) if body.alternatives else None,
    )


async def _wordings(
    call: Call, requests: Sequence[TranslationRequest], alternatives: int
) -> list[list[str]]:
    """For each request, its translation and then the samples that differ from it."""
    prepare = call.models.translator.prepare_translation
    jobs = await call.prepare_list(prepare, requests, "q")
    if alternatives:
        samples = [replace(r, decoding="sample", n=alternatives, seed=0) for r in requests]
        try:
            jobs += await call.prepare_list(prepare, samples, "q")
        except InputError as error:
            if error.param != "decoding":  # a translator that cannot sample has no other wordings
                raise
    wordings: list[list[str]] = [[] for _ in requests]
    for position, result in enumerate(await run_translations(call, jobs)):
        [translation] = result.translations.values()
        wordings[position % len(requests)] += [translation.text, *translation.alternatives]
    return [list(dict.fromkeys(own)) for own in wordings]


def _checked_texts(call: Call, q: _Texts) -> list[str]:
    texts = [q] if isinstance(q, str) else q
    call.check_items(texts, "q")
    call.check_texts(texts, "q")
    return texts


async def _prose(call: Call, text: str, format: str) -> str:
    """A page's scripts and styles would pass for English."""
    if format == "text":
        return text
    return await call.in_thread(lambda: opening_prose(open_text(text, format).document))


async def _detect(call: Call, texts: Sequence[str]) -> list[Detection]:
    found = [await call.in_thread(call.models.translator.detect, text) for text in texts]
    return [Detection(language=tag, confidence=round(100 * share, 1)) for tag, share in found]


def _source(prose: str, found: Detection) -> str:
    """`auto` refuses a text in no served language. A word or two tell too little for that."""
    is_short = len(prose.split()) <= _GUESSED_WORDS and prose.isascii()
    is_guess = not found.confidence and found.language != UNDETERMINED
    return found.language if is_short and is_guess else "auto"

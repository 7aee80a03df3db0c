"""POST /translate/file: a whole document into one language."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from twinserve.api.call import AdmittedCall, Call, UploadRoute
from twinserve.api.garbage import collect_soon
from twinserve.api.replies import Reply, sign
from twinserve.api.routes.translate import run_translations
from twinserve_models.errors import DataError, InputError, TwinserveError
from twinserve_models.files.documents.budget import awaited, limited
from twinserve_models.files.documents.formats import (
    ARCHIVE_SUFFIXES,
    SUFFIXES,
    Saved,
    open_document,
)
from twinserve_models.files.documents.results import Kind, TranslatedFile
from twinserve_models.options import options_of
from twinserve_models.runtime.decoding import Job
from twinserve_models.translation.documents import FileTranslation
from twinserve_models.translation.protection.glossary_table import GlossaryRows, parse_glossary
from twinserve_models.translation.requests import Address, TranslationRequest, TranslationResult

router = APIRouter(route_class=UploadRoute, tags=["translation"])

BYTES = "application/octet-stream"
_OPTIONS = options_of(TranslationRequest)
_NAME_CHARACTERS = 120
_JOBS_AT_A_TIME = 64  # between them, a hang-up or the limit on work ends the preparing

Document = Annotated[UploadFile, File(description=f"One of {' '.join(SUFFIXES)}.")]
Target = Annotated[str, Form(max_length=40, description="A language's code or name.")]
Source = Annotated[str, Form(max_length=40, description="By default the file's own, or detected.")]
Formality = Literal["default", Address]
Pattern = Annotated[str, Field(max_length=200)]


class ForReview(BaseModel):
    kind: Kind
    message: str
    line: int | None = Field(description="In the source.")
    text: str = Field(description="How the entry starts.")


class FileReport(Reply):
    name: str
    source: str
    text: str = Field(description="The whole translated file, unless it is .docx or .xlsx.")
    base64: str | None = Field(description="The whole translated file, if it is one of those.")
    translated: int = Field(description="Entries: messages, paragraphs or cues.")
    kept: int = Field(description="Entries that the file already had in the target's language.")
    from_memory: int = Field(description="Entries that a translation memory has filled.")
    findings: list[ForReview]


@router.post(
    "/translate/file", response_model=FileReport, responses={200: {"content": {BYTES: {}}}}
)
async def translate_file(
    call: AdmittedCall,
    file: Document,
    target: Target,
    source: Source = "auto",
    glossary: Annotated[
        UploadFile | None, File(description="A table with a column for each language.")
    ] = None,
    skip_keys: Annotated[
        list[Pattern] | None, Form(max_length=100, description="Keys to leave as they are.")
    ] = None,
    formality: Annotated[Formality, Form(description=_OPTIONS["formality"].help)] = "default",
    interface: Annotated[bool | None, Form(description=_OPTIONS["interface"].help)] = None,
    report: Annotated[bool, Form(description="Reply in JSON, with what needs a human.")] = False,
) -> Response | FileReport:
    """Translate a catalogue, a page, subtitles or an Office file. The reply is that file."""
    terms = await _read_glossary(call, glossary) if glossary and glossary.size else ()
    translated = await translate_upload(
        call, file, source, target, terms, skip_keys or (), formality=formality, interface=interface
    )
    if not report:
        return attachment(translated)
    is_archive = translated.name.lower().endswith(ARCHIVE_SUFFIXES)
    return FileReport(
        **sign(call.id, call.models.translator),
        name=translated.name,
        source=translated.source,
        text="" if is_archive else translated.content.decode(),
        base64=b64encode(translated.content).decode() if is_archive else None,
        translated=translated.translated,
        kept=translated.kept,
        from_memory=translated.from_memory,
        findings=[ForReview(**vars(finding)) for finding in translated.findings],
    )


async def translate_upload(
    call: Call,
    file: UploadFile,
    source: str,
    target: str,
    glossary: GlossaryRows = (),
    skip_keys: Sequence[str] = (),
    **options: Any,
) -> TranslatedFile:
    content, translator = await file.read(), call.models.translator
    request = TranslationRequest("", source=source, targets=[target], **options)

    def plan() -> FileTranslation:
        saved = _open(content, _name_of(file), skip_keys, call.settings.max_file_entries)
        work = FileTranslation(lambda: translator, saved, request, glossary, translator.memory)
        work.plan()
        return work

    with awaited(), ExitStack() as stack:
        stack.callback(collect_soon)
        try:
            work = await call.in_thread(plan)
        except DataError as error:
            raise InputError(str(error), "file") from None
        except InputError as error:
            raise InputError(str(error), error.param and error.param.removesuffix("s")) from None
        outcomes = await _run(call, work.jobs())
        try:
            [translated] = await call.in_thread(work.finish, outcomes)
        except DataError as error:
            raise InputError(str(error), "file") from None
    return translated


def _open(content: bytes, name: str, skip_keys: Sequence[str], limit: int) -> Saved:
    """Some entries are known only once all is parsed, such as those that are to be skipped."""
    with limited(limit, counts_entries=not skip_keys):
        saved = open_document(content, name)
    saved.document.skip(skip_keys)
    if (entries := len(saved.document.entries)) > limit:
        raise DataError(f"The file has {entries} entries; the limit is {limit}. Split it.")
    return saved


async def _run(
    call: Call, waiting: Iterator[Job | TwinserveError]
) -> list[TranslationResult | TwinserveError]:
    prepared: list[Job | TwinserveError] = []
    while some := await call.in_thread(lambda: [*islice(waiting, _JOBS_AT_A_TIME)]):
        call.count(job for job in some if not isinstance(job, TwinserveError))
        prepared += some
    jobs = [job for job in prepared if not isinstance(job, TwinserveError)]
    results = iter(await run_translations(call, jobs))
    return [job if isinstance(job, TwinserveError) else next(results) for job in prepared]


def attachment(file: TranslatedFile) -> Response:
    """Never under its own type, or a browser would run an uploaded page as one of this server's."""
    plain_name = re.sub(r"[^\w.-]", "_", file.name, flags=re.ASCII)
    disposition = f'attachment; filename="{plain_name}"'
    if plain_name != file.name:
        disposition += f"; filename*=UTF-8''{quote(file.name, safe='')}"
    headers = {
        "Content-Disposition": disposition,
        "X-Content-Type-Options": "nosniff",
        "X-Needs-Review": str(len(file.findings)),
        "X-Source-Language": file.source,
    }
    return Response(file.content, headers=headers, media_type=BYTES)


async def _read_glossary(call: Call, table: UploadFile) -> GlossaryRows:
    content, served = await table.read(), call.models.translator.languages
    try:
        return await call.in_thread(parse_glossary, content, _name_of(table), served)
    except DataError as error:
        raise InputError(str(error), "glossary") from None


def _name_of(file: UploadFile) -> str:
    name = re.split(r"[/\\]", file.filename or "")[-1][-_NAME_CHARACTERS:]
    return "".join(filter(str.isprintable, name)).lstrip(".") or "file"

"""LibreTranslate's way with files: an upload gives an address, from which to fetch the result."""

import asyncio
import secrets
from collections import Counter
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, Request, Response
from pydantic import BaseModel

from twinserve.api.call import AdmittedCall, TheService, UploadRoute
from twinserve.api.compat.libretranslate import PREFIX, LibreError
from twinserve.api.errors import ApiError, ErrorType
from twinserve.api.routes.translate_file import (
    BYTES,
    Document,
    Source,
    Target,
    attachment,
    translate_upload,
)
from twinserve.settings import Settings
from twinserve_models.errors import InputError
from twinserve_models.files.documents.results import TranslatedFile

_LEAST_BYTES = 4096  # that a file counts for, so that their number is bounded too

router = APIRouter(
    prefix=PREFIX,
    tags=["LibreTranslate protocol"],
    responses={status: {"model": LibreError} for status in ("4XX", "5XX")},
)


class Downloads:
    """Replies that wait in memory. One that was promised is never dropped before its time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waiting: dict[str, Response] = {}
        self._bytes: Counter[str] = Counter()  # by key

    def add(self, file: TranslatedFile, key: str, *, is_only_key: bool) -> str:
        """A key's further files may fill half of what the other keys leave."""
        size, limit = max(len(file.content), _LEAST_BYTES), self._settings.max_download_bytes
        if size > limit:
            raise InputError(f"The translation has {size} bytes; the limit is {limit}.", "file")
        own, free = self._bytes[key], limit - self._bytes.total()
        if size > free or (own and not is_only_key and own + size > free - size):
            raise ApiError(ErrorType.OVERLOADED, "Too many files wait to be downloaded. Try later.")
        # LibreTranslate's clients take the name to save under from the end of the address.
        name = f"{secrets.token_hex(16)}.{file.name}"
        self._waiting[name] = attachment(file)
        self._bytes[key] += size
        asyncio.get_running_loop().call_later(
            self._settings.download_seconds, self._drop, name, key, size
        )
        return name

    def get(self, name: str) -> Response:
        if (kept := self._waiting.get(name)) is None:
            seconds = self._settings.download_seconds
            raise ApiError(
                ErrorType.NOT_FOUND, f"No such file. One is kept for {seconds:g} seconds."
            )
        return Response(kept.body, headers=kept.headers)

    def _drop(self, name: str, key: str, size: int) -> None:
        del self._waiting[name]
        self._bytes -= Counter({key: size})


async def _downloads(request: Request, service: TheService) -> Downloads:
    if not hasattr(request.app.state, "downloads"):
        request.app.state.downloads = Downloads(service.settings)
    downloads: Downloads = request.app.state.downloads
    return downloads


TheDownloads = Annotated[Downloads, Depends(_downloads)]


class Address(BaseModel):
    translatedFileUrl: str  # noqa: N815


async def libre_translate_file(
    request: Request,
    call: AdmittedCall,
    service: TheService,
    downloads: TheDownloads,
    file: Document,
    target: Target,
    source: Source = "auto",
    api_key: Annotated[str, Form()] = "",  # the route has checked it
) -> Address:
    """Translate a document, for clients of LibreTranslate."""
    translated = await translate_upload(call, file, source, target)
    name = downloads.add(translated, call.key, is_only_key=len(service.keys.names) <= 1)
    return Address(translatedFileUrl=str(request.url_for("download_file", name=quote(name))))


router.add_api_route(
    "/translate_file", libre_translate_file, methods=["POST"], route_class_override=UploadRoute
)


@router.get(
    "/download_file/{name}", response_class=Response, responses={200: {"content": {BYTES: {}}}}
)
async def download_file(name: str, downloads: TheDownloads) -> Response:
    """A translated file. Its address cannot be guessed, so it needs no key."""
    return downloads.get(name)

"""GET /: a page for trying the API in a browser."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[2] / "playground"
# Stated here, because the system's own table may call a script plain text, which browsers refuse.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {path.name: path for path in _FOLDER.iterdir() if path.suffix in _MEDIA_TYPES}
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
}


@router.get("/")
async def page() -> FileResponse:
    return await asset("index.html")


@router.get("/playground/{name}")
async def asset(name: str) -> FileResponse:
    if (path := _FILES.get(name)) is None:
        raise HTTPException(404)
    return FileResponse(path, headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])

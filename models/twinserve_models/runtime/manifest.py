"""A checkpoint's JSON, which says what it holds and can be read without torch."""

import json
from pathlib import Path
from typing import Any

from twinserve_models.errors import LoadError

FORMAT_VERSION = 2
MANIFEST = "checkpoint.json"
BUNDLED = Path(__file__).parents[1] / "checkpoints"


def read_manifest(folder: Path, kind: str) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except OSError as error:
        raise LoadError(
            f"{folder} is not a checkpoint ({MANIFEST}: {error.strerror}). "
            "Give a folder that `twinserve train` wrote."
        ) from error
    except ValueError as error:
        raise LoadError(f"{path} is truncated or damaged. Copy the checkpoint again.") from error
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise LoadError(
            f"{folder} has checkpoint format {version}, and this twinserve reads formats up to "
            f"{FORMAT_VERSION}. Upgrade twinserve."
        )
    fields = {"format_version": int, "kind": str, "sha256": str, "config": dict}
    if version is None or not all(isinstance(manifest.get(k), t) for k, t in fields.items()):
        raise LoadError(f"{path} is not a twinserve manifest: it needs {', '.join(fields)}.")
    if manifest["kind"] != kind:
        raise LoadError(f"{folder} holds a {manifest['kind']} checkpoint, not a {kind} checkpoint.")
    return dict(manifest)

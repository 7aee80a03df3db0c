"""The images, styles and settings that a site's translation needs beside its pages."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from twinserve_models.errors import DataError
from twinserve_models.files.output import explained, replacing

RECORD = ".twinserve-copies.json"  # the digest of each file as it was last copied


@dataclass
class Copies:
    behind: list[Path] = field(default_factory=list)  # missing, or copies of an older source
    kept: list[Path] = field(default_factory=list)  # people's versions, of a source that is new


def copy_files(files: Sequence[Path], source: Path, out: Path, is_check: bool) -> Copies:
    """Only a copy that no one has changed is ever replaced."""
    copies, recorded, digests = Copies(), _read_record(out / RECORD), {}
    for path in files:
        name = path.relative_to(source).as_posix()
        copy = out / name
        digests[name], found = _digest(path), _digest(copy) if copy.is_file() else None
        if found == digests[name]:
            continue
        is_ours = found == recorded.get(name, "") or not copy.exists()
        if is_ours and not copy.is_symlink():
            copies.behind.append(copy)
            if not is_check:
                _copy(path, copy)
        elif digests[name] != recorded.get(name):
            copies.kept.append(copy)
    if digests and digests != recorded and not is_check:
        with replacing(out / RECORD) as stream:
            stream.write(json.dumps(digests, indent=0).encode() + b"\n")
    return copies


def _copy(path: Path, copy: Path) -> None:
    with explained(copy):
        copy.parent.mkdir(parents=True, exist_ok=True)
    with path.open("rb") as original, replacing(copy) as stream:
        shutil.copyfileobj(original, stream)


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error


def _read_record(path: Path) -> dict[str, str]:
    """Without one, every file that differs from its source is a person's."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}

"""The cache of converted models. It is read first, so only a model's first use needs the hub."""

import hashlib
import logging
import re
import subprocess
import sys
from pathlib import Path
from typing import Literal

from twinserve_models.errors import LoadError
from twinserve_models.seq2seq.families import candidates
from twinserve_models.seq2seq.originals import fetch, read_declarations

logger = logging.getLogger(__name__)

Storage = Literal["int8", "float32"]

_LAYOUT = 1  # of a converted folder; a change of it converts every model again
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@\S+)?")


def converted_folder(name: str, storage: Storage) -> Path:
    """`name` is a model's folder, or else its name on the hub."""
    folder = Path(name).expanduser()
    is_local = folder.is_dir()
    if is_local:
        candidates(name, read_declarations(folder))
    elif folder.exists() or not _HUB_NAME.fullmatch(name):
        raise LoadError(f"The translator {name} is neither a folder nor a name like owner/model.")
    identity = f"{_LAYOUT} {_state_of(folder) if is_local else name}"
    label = re.sub(r"[^\w.]+", "-", folder.resolve().name if is_local else name)[:80]
    out = _root() / f"{label}-{storage}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
    if not out.exists():
        original = folder if is_local else fetch(name)
        logger.warning("%s is being converted, which is needed only once.", name)
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LoadError(
                f"{out.parent}: {error.strerror}. Set HF_HOME to a folder that can be written."
            ) from error
        _convert_apart(name, original, out, storage)
    return out


def _root() -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "twinserve")


def _state_of(folder: Path) -> str:
    """A model that is trained further in its folder is converted again."""
    stats = {path.name: path.stat() for path in sorted(folder.glob("[!.]*")) if path.is_file()}
    return str([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])


def _convert_apart(name: str, original: Path, out: Path, storage: Storage) -> None:
    # -P keeps the working folder, which may be the model's, off the path of imports.
    command = [sys.executable, "-P", "-m", "twinserve_models.seq2seq.conversion"]
    done = subprocess.run(
        [*command, name, original, out, storage],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode < 0:
        raise LoadError(
            f"The conversion of {name} was ended by signal {-done.returncode}. It needs about "
            "twice the memory of the model's float32 weights."
        )
    if done.returncode:
        raise LoadError(done.stderr.strip().rpartition("\n")[2])

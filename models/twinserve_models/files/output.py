"""Writing a file so that no failure, and no second run, leaves a broken one in its place."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from twinserve_models.errors import DataError


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Refuses now, before any work is done, a file that is read-only or that another run holds."""
    with ExitStack() as stack:
        with explained(path):
            if path.is_dir():
                raise OSError(errno.EISDIR, "it is a folder")
            if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
                raise OSError(errno.EACCES, "it is read-only")
            if not is_special(path):
                lock = path.resolve().with_name(f".{path.resolve().name}.lock")
                lock.parent.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(lock, blocking=False))
                except Timeout:
                    raise OSError(errno.EBUSY, "another run is writing it") from None
                stack.callback(lock.unlink, missing_ok=True)
        yield


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Writes NAME.partial, which becomes the file at the end. An interruption leaves both."""
    if is_special(path):
        with explained(path), path.open("wb") as stream:
            yield stream
        return
    real = path.resolve()  # so that a link stays a link
    partial = real.with_name(f"{real.name}.partial")
    try:
        with explained(path):
            with partial.open("wb") as stream:
                if real.exists():
                    shutil.copymode(real, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(real)
    except Exception:
        partial.unlink(missing_ok=True)
        raise


@contextmanager
def explained(name: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # as in `| head`, which ends a command quietly
    except OSError as error:
        raise DataError(f"{name} cannot be written: {error.strerror}.") from error


def is_special(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout."""
    return path.exists() and (not path.is_file() or path.match("/dev/std*"))

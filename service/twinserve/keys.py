"""The API keys and their names, from --api-key and --api-key-file."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from twinserve.settings import Settings
from twinserve_models.errors import LoadError

ANONYMOUS = "anonymous"  # every caller of a server with no keys
_MAX_KEYS = 1000  # each is a series in the metrics
_MAX_FILE_BYTES = 1 << 20
_ENTRY = re.compile(r"([\w.@-]{1,64})\s+([!-~]+)")


class Keyring:
    def __init__(self, settings: Settings) -> None:
        """Raises LoadError, which names a bad line and never quotes it."""
        # Only digests are compared, so the time of a look-up says nothing about a key.
        self._names = {
            _digest(key.get_secret_value()): f"api-key-{number}"
            for number, key in enumerate(settings.api_key, 1)
        }
        if settings.api_key_file is not None:
            for place, name, key in _entries(settings.api_key_file):
                if name in self._names.values() or _digest(key) in self._names:
                    raise LoadError(f"{place} repeats a name or a key. Give each its own.")
                self._names[_digest(key)] = name
        self.names = frozenset(self._names.values())

    def name_of(self, offered: str) -> str | None:
        """None if the key is wrong."""
        return self._names.get(_digest(offered)) if self._names else ANONYMOUS


def _entries(path: Path) -> Iterator[tuple[str, str, str]]:
    lines = [(number, line.strip()) for number, line in enumerate(_read(path).splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    # A file that is caught half written must not open the server to all.
    if not 0 < len(lines) <= _MAX_KEYS:
        raise LoadError(f"{path} has {len(lines)} keys. It needs 1 to {_MAX_KEYS} of `name key`.")
    for number, line in lines:
        place = f"{path}, line {number},"
        if (entry := _ENTRY.fullmatch(line)) is None:
            raise LoadError(
                f"{place} is not `name key`: a name of up to 64 letters, digits and . _ @ -, "
                "then a key of ASCII characters with no spaces."
            )
        yield place, entry[1], entry[2]


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise LoadError(f"{path} is over the limit of {_MAX_FILE_BYTES} bytes for a key file.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise LoadError(f"Cannot read the key file {path}: {error.strerror}.") from None
    except UnicodeError:
        raise LoadError(f"{path} is not in UTF-8. Save it in that encoding.") from None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()

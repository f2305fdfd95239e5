"""Object code on disk. The cache only ever saves time: whatever goes wrong with it, the code is compiled again."""

import contextlib
import hashlib
import os
from pathlib import Path

from linkwork.errors import InputError
from linkwork.store import write_bytes

SIZE_LIMIT = 200_000_000
_SUFFIX = ".lwcode"
_LIBRARY = Path(__file__).parents[2]


class Generator:
    """The packages that write a kind of kernel. `digest` is of their source, and is taken as they are imported."""

    def __init__(self, *packages: str) -> None:
        self._folders = [_LIBRARY / package for package in packages]
        self.digest = self._digest_now()

    def _digest_now(self) -> str:
        digest = hashlib.sha256()
        for path in (path for each in self._folders for path in sorted(each.rglob("*.py"))):
            with contextlib.suppress(OSError):  # An editor's lock file, say. What cannot be read was not imported.
                digest.update(hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    def is_unchanged(self) -> bool:
        """If not, this process may have a mixture of old and new modules, and what it writes must not be kept."""
        return self._digest_now() == self.digest


def folder() -> Path:
    if chosen := os.environ.get("LINKWORK_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("linkwork", appauthor=False)


def _digest(key: str, code: bytes) -> bytes:
    # The key is part of the digest, so a sound file under the wrong name is refused too.
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    path = folder() / (key + _SUFFIX)
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, code = content[:32], content[32:]
    if digest != _digest(key, code):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Marks it as recently used.
    return code


def write(key: str, code: bytes) -> None:
    with contextlib.suppress(OSError, InputError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_bytes(folder() / (key + _SUFFIX), _digest(key, code) + code)
        _trim()


def _trim() -> None:
    """Delete the entries used longest ago, down to the size limit."""
    entries = [(path.stat(), path) for path in folder().glob("*" + _SUFFIX)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > SIZE_LIMIT:
            path.unlink(missing_ok=True)

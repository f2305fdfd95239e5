"""A hidden folder in which files are written before they are moved into place, and the clearing of abandoned ones."""

import contextlib
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from linkwork.store import move

LOCK = ".lock"
_PREFIX = ".partial-"
# The folders of version 0.1.0; those of `staging`, and the files of `store.atomic`.
_PARTIAL = re.compile(re.escape(_PREFIX) + r"([a-z0-9_]{8}|[0-9a-f]{12}(\.\w+)?)")
# The seconds without a write after which one that has no lock is taken to be abandoned.
_LONGEST_SILENCE = 3600


def _lock(file: BinaryIO) -> None:
    """Raise OSError if it is taken. The system lets it go when the process ends, however that happens.

    A process id would not do: it is used again, and means nothing to another machine that shares the folder.
    """
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextlib.contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """A new folder in `parent`, which holds the file `LOCK` and is removed after the block."""
    folder = parent / (_PREFIX + secrets.token_hex(6))
    folder.mkdir()  # On Windows, files that were made in one of tempfile's folders would stay their owner's alone.
    try:
        with (folder / LOCK).open("wb", buffering=0) as file:
            # The file stays empty until it is locked, and for good on a file system that has no locks.
            with contextlib.suppress(OSError):
                _lock(file)
                file.write(b"locked")
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def written_in(folder: Path) -> list[Path]:
    """The whole files in one of those. A process that helped may have been killed in the middle of another."""
    return [path for path in sorted(folder.iterdir()) if path.name != LOCK and not _PARTIAL.fullmatch(path.name)]


def _is_abandoned(path: Path) -> bool:
    if (path / LOCK).is_file() and (path / LOCK).stat().st_size:
        with (path / LOCK).open("r+b") as file:
            _lock(file)
        return True
    parts = [path, *path.iterdir()] if path.is_dir() else [path]
    return time.time() - max(part.stat().st_mtime for part in parts) > _LONGEST_SILENCE


def clear_abandoned(parent: Path) -> None:
    """Remove what killed commands left half written. Whatever is in doubt stays."""
    for path in parent.glob(_PREFIX + "*"):
        with contextlib.suppress(OSError):
            if _PARTIAL.fullmatch(path.name) and not path.is_symlink() and _is_abandoned(path):
                (shutil.rmtree if path.is_dir() else os.unlink)(path)


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Make each move from source to target, or else none: on Windows, a file that is open elsewhere cannot be moved."""
    begun = []
    try:
        for source, target in moves:
            if os.path.lexists(target):
                raise FileExistsError(f"{target.name} has just been written by another program")
            begun.append((source, target))
            move(source, target)
    except BaseException:
        for source, target in reversed(begun):
            with contextlib.suppress(OSError):
                move(target, source)
        raise

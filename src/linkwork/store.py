"""Atomic writes, so that a file is either absent, as it was, or whole; and versioned files of arrays."""

import contextlib
import errno
import io
import os
import secrets
import sys
import time
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from linkwork.errors import InputError

ARRAY_FORMAT = 1
# Seconds. A virus scanner or an indexer holds a new file open for a moment.
_PAUSES = (0.01, 0.05, 0.2, 0.5)


def move(source: Path, target: Path) -> None:
    """`os.replace`, which Windows refuses for as long as another program has either file open."""
    if sys.platform != "win32" or target.is_dir():
        return os.replace(source, target)
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
    name = (target if target.exists() else source).name
    raise PermissionError(errno.EACCES, f"{name} is open in another program, or is read-only. Close it and try again")


@contextlib.contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write, which takes the place of `path` only if the block finishes."""
    path = Path(path)
    # The suffix stays last, since image and video writers choose the format by it.
    partial = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        partial.touch()
        yield partial
        move(partial, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_arrays(path: str | os.PathLike[str], arrays: Mapping[str, object]) -> None:
    """An .npz file with `format` among its arrays. (`np.savez` would take a name such as "file" for its own.)"""
    import numpy as np

    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in {"format": ARRAY_FORMAT, **arrays}.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.asarray(array), allow_pickle=False)


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Any] | None:
    """What `write_arrays` wrote; or None if the file is missing, damaged, or of another format."""
    import numpy as np

    try:
        with zipfile.ZipFile(path) as archive:
            # Reading an entry whole checks its CRC before NumPy sees it.
            entries = {name.removesuffix(".npy"): io.BytesIO(archive.read(name)) for name in archive.namelist()}
        arrays = {name: np.lib.format.read_array(entry, allow_pickle=False) for name, entry in entries.items()}
        return arrays if arrays.pop("format") == ARRAY_FORMAT else None
    except Exception:  # Damage can show as almost any error.
        return None

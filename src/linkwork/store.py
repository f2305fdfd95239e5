"""Atomic writes: a file is either absent, as it was, or whole."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from linkwork.errors import InputError


@contextlib.contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write, which takes the place of `path` only if the block finishes."""
    path = Path(path)
    # The suffix stays last, since image and video writers choose the format by it.
    partial = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        partial.touch()
        yield partial
        os.replace(partial, path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)

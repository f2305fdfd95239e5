"""The folder that a command writes its results to."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.metadata
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from linkwork.errors import InputError
from linkwork.version import __version__

SUMMARY = "summary.json"


def _fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ResultFolder:
    """Files are written aside and moved in together at the end, so an interrupted command changes nothing.

    The summary lists each file with its SHA-256. A later command replaces the files that still match, and refuses
    to touch any other: that one is the user's own.
    """

    def __init__(self, path: Path, names: Iterable[str]) -> None:
        self.path, self._names = path, [*names, SUMMARY]
        self._check()

    def _ours(self) -> set[str]:
        try:
            summary = json.loads((self.path / SUMMARY).read_bytes())
            listed = dict(summary["files"]) if "linkwork" in summary["versions"] else None
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return set()
        if listed is None:
            return set()
        present = (path for path in self.path.iterdir() if path.name in listed and path.is_file())
        return {SUMMARY, *(path.name for path in present if _fingerprint(path) == listed[path.name])}

    def _check(self) -> set[str]:
        ours = self._ours()
        for name in self._names:
            if name not in ours and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by linkwork, or has been changed since. "
                    "Move it away, or choose another folder with --out."
                )
        return ours

    def make(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}. Choose another --out.") from None

    @contextlib.contextmanager
    def writing(self, summary: dict[str, Any]) -> Iterator[Path]:
        """Yield a folder to write into. `summary` may be filled in meanwhile; it gains "files" and is saved too."""
        self.make()
        try:
            aside = Path(tempfile.mkdtemp(prefix=".partial-", dir=self.path))
            try:
                yield aside
                summary["files"] = {path.name: _fingerprint(path) for path in sorted(aside.iterdir())}
                (aside / SUMMARY).write_text(to_json(summary), encoding="utf-8")
                self._names += summary["files"]  # Also those that could not be foreseen.
                for name in self._check() - {SUMMARY}:
                    (self.path / name).unlink()
                # The summary goes first, so that no file of ours is ever there without being listed.
                for name in (SUMMARY, *summary["files"]):
                    os.replace(aside / name, self.path / name)
            finally:
                shutil.rmtree(aside, ignore_errors=True)
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror or error}. Choose another --out.") from None


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("casadi", "llvmlite", "numpy")}
    return {"linkwork": __version__, "python": platform.python_version(), **libraries}


def to_json(summary: dict[str, Any]) -> str:
    """Strict JSON, in which what is not finite is null."""
    return json.dumps(json.loads(json.dumps(summary), parse_constant=lambda _: None), indent=2) + "\n"

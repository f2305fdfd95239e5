"""The folder that a command writes its results to."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.metadata
import json
import os
import platform
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from linkwork.errors import InputError, warn
from linkwork.files.staging import clear_abandoned, move_all, staging, written_in
from linkwork.registry import studies
from linkwork.version import __version__

SUMMARY = "summary.json"

# A summary of version 0.1.0 does not name its command, but has a key that no other command's has.
_COMMAND_BY_KEY = {
    "outcome": "run",
    "pixels": "map",
    "controllers": "compare",
    "initial_cost": "tune",
    "parameters": "fit",
    "precision": "export {name}",
    **{key: command for study in studies() for key, command in study.summary_keys.items()},
}


def _fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _unchanged(folder: Path, fingerprints: dict[str, str]) -> list[Path]:
    present = (path for path in sorted(folder.iterdir()) if path.name in fingerprints and path.is_file())
    return [path for path in present if _fingerprint(path) == fingerprints[path.name]]


@dataclass(frozen=True)
class _Results:
    """What one command left in a folder. `files` and `earlier` map names to SHA-256s."""

    summary: Path
    command: str
    files: dict[str, str]
    earlier: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> _Results | None:
        """None for a file that is not a summary of linkwork's."""
        try:
            summary = json.loads(path.read_bytes())
            if "linkwork" not in summary["versions"]:
                return None
            implied = (name.format_map(summary) for key, name in _COMMAND_BY_KEY.items() if key in summary)
            command = str(summary["command"] if "command" in summary else next(implied, ""))
            return cls(path, command, dict(summary["files"]), dict(summary.get("earlier_summaries", {})))
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return None

    @property
    def kept_as(self) -> str:
        """The name of the summary once another command has written to the folder."""
        return "-".join(["summary", *re.findall(r"\w+", self.command)]) + ".json"


def _results_in(folder: Path) -> list[_Results]:
    if not (latest := _Results.read(folder / SUMMARY)):
        return []
    return [latest, *filter(None, map(_Results.read, _unchanged(folder, latest.earlier)))]


def is_result(path: Path) -> bool:
    """Whether a command wrote this file, and it is still as the summary beside it says."""
    listed = (each.files[path.name] for each in _results_in(path.parent) if path.name in each.files)
    return any(fingerprint == _fingerprint(path) for fingerprint in listed)


class ResultFolder:
    """Files are written aside and moved in together at the end, so an interrupted command changes nothing.

    The summary names its `command`, and lists each file with its SHA-256. The same command later replaces the files
    that still match. All others stay: the user's own, another command's, and the `inputs` that this one reads. If one
    of those has a name among `names`, the folder is refused. Only another command's summary makes way, by a new name.
    """

    def __init__(self, path: Path, names: Iterable[str], *, command: str, inputs: Iterable[Path] = ()) -> None:
        self.path, self._command, self._inputs = path, command, list(inputs)
        self._survey(names)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(each.exists() and each.samefile(path) for each in self._inputs)

    def _survey(self, names: Iterable[str]) -> tuple[list[Path], list[_Results]]:
        """The files that are to be replaced, and the results of other commands. Refuse if anything is in the way."""
        found = _results_in(self.path)
        others = [each for each in found if each.command != self._command]
        own = [each for each in found if each not in others]
        replaced = [path for each in own for path in (*_unchanged(self.path, each.files), each.summary)]
        free = {*replaced, *(each.summary for each in others)}
        for name in (*names, SUMMARY, *(each.kept_as for each in others)):
            if self._is_input(path := self.path / name):
                raise InputError(f"{path} is read by this command, which would replace it. Choose another --out.")
            if path not in free and os.path.lexists(path):
                writer = next((each.command for each in others if name in each.files), None)
                whose = "not written by linkwork, or has been changed since"
                whose = f'written by "linkwork {writer}", whose results would be lost' if writer else whose
                raise InputError(f"{path} was {whose}. Move it away, or choose another folder with --out.")
        return [path for path in dict.fromkeys(replaced) if not self._is_input(path)], others

    def make(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}. Choose another --out.") from None
        clear_abandoned(self.path)

    @contextlib.contextmanager
    def writing(self, summary: dict[str, object]) -> Iterator[Path]:
        """Yield a folder to write into. `summary` may be filled in meanwhile; it gains "files" and is saved too."""
        self.make()
        try:
            with staging(self.path) as aside:
                yield aside
                self._move_in(aside, summary)
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"cannot write to {self.path}: {cause}; or choose another --out.") from None

    def _move_in(self, aside: Path, summary: dict[str, object]) -> None:
        files = {path.name: _fingerprint(path) for path in written_in(aside)}
        replaced, others = self._survey(files)  # Also for the names that could not be foreseen.
        summary |= {"command": self._command, "files": files}
        if others:
            summary["earlier_summaries"] = {each.kept_as: _fingerprint(each.summary) for each in others}
        (aside / SUMMARY).write_text(to_json(summary), encoding="utf-8", newline="\n")
        renamed = [each for each in others if each.summary.name == SUMMARY]
        # An old summary leaves after its files and the new one comes first, so that no file is there unlisted.
        move_all(
            [
                *((path, aside / f".old-{path.name}") for path in replaced),
                *((each.summary, self.path / each.kept_as) for each in renamed),
                *((aside / name, self.path / name) for name in (SUMMARY, *files)),
            ]
        )
        for each in renamed:
            warn(f'{self.path} also holds the results of "linkwork {each.command}". Its summary is now {each.kept_as}.')


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("casadi", "llvmlite", "numpy")}
    return {"linkwork": __version__, "python": platform.python_version(), **libraries}


def to_json(summary: object) -> str:
    """Strict JSON, in which what is not finite is null."""
    return json.dumps(json.loads(json.dumps(summary), parse_constant=lambda _: None), indent=2) + "\n"

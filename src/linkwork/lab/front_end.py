"""The files in `page/`, which the lab serves and a published page contains."""

import posixpath
import re
from pathlib import Path

FOLDER = Path(__file__).with_name("page")
_IMPORT = re.compile(r'(?<=from ")\.[^"]*')


def text_of(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def modules_of(entry: str) -> dict[str, str]:
    """With all that it imports. In their text, each import is named by its path from the folder."""
    found = dict[str, str]()

    def added(name: str) -> str:
        if name not in found:
            found[name], folder = "", posixpath.dirname(name) or "."
            found[name] = _IMPORT.sub(lambda path: added(posixpath.normpath(f"{folder}/{path[0]}")), text_of(name))
        return name

    added(entry)
    return found

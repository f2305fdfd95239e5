"""The lab's own front end, with a scenario's kernels, in one file."""

import base64
import gzip
import json
import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from linkwork.errors import InputError
from linkwork.lab.front_end import modules_of, text_of
from linkwork.store import write_bytes

NAME = "index.html"
_ENTRY = "published.js"
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' data:; worker-src blob:; "
    "style-src 'unsafe-inline'; img-src data:"
)


@dataclass(frozen=True)
class Page:
    """A page that runs by itself. As the last line of a notebook's cell, it is shown there live.

    Attributes:
        html: all of it.
    """

    title: str
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it to a file that ends in .html, or else as index.html in that folder. Return the file."""
        file = Path(path) if Path(path).suffix.lower() in (".html", ".htm") else Path(path, NAME)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {file}: {error.strerror}.") from None
        write_bytes(file, self.html.encode())
        return file

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 640px; border: 0"'
        return f'<iframe title="{escape(self.title)}" {frame} srcdoc="{escape(self.html)}"></iframe>'


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _packed(contents: object) -> str:
    """As gzip in base 64, in which no text of the user's can end a script. Bytes come last, and the JSON says where."""
    binary = bytearray()

    def placed(data: bytes) -> object:
        binary.extend(data)
        return {"(bytes)": [len(binary) - len(data), len(binary)]}

    text = json.dumps(contents, default=placed, allow_nan=False, separators=(",", ":"))
    return _encoded(gzip.compress(text.encode() + b"\n" + binary, mtime=0))


def assembled(title: str, contents: dict[str, object]) -> Page:
    modules = modules_of(_ENTRY)
    _, _, body = text_of(NAME).partition("</head>")
    head = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title>
<link rel="icon" href="data:image/svg+xml;base64,{_encoded(text_of("icon.svg").encode())}">
<style>{text_of("lab.css")}</style>
<script type="text/plain" id="contents">{_packed(contents | {"modules": modules, "entry": _ENTRY})}</script>
<script defer src="data:text/javascript;base64,{_encoded(text_of("unpack.js").encode())}"></script>
</head>"""
    return Page(title, head + body)

"""Pieces of HTML, for notebooks and reports. All text is escaped here."""

import base64
import mimetypes
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

_MOST_ROWS = 40


def table(titles: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    heading = f"<caption>{escape(caption)}</caption>" * bool(caption)
    return "\n".join([f"<table>{heading}", line("th", titles), *(line("td", cells) for cells in rows), "</table>"])


def shortened(rows: Sequence[Sequence[object]]) -> list[Sequence[object]]:
    return [*rows[:_MOST_ROWS], *[[f"and {len(rows) - _MOST_ROWS:,} more"]] * (len(rows) > _MOST_ROWS)]


def embedded(path: Path, description: str) -> str:
    """A picture or a film, with its bytes inside."""
    source = f"data:{mimetypes.guess_type(path)[0]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    if path.suffix.lower() == ".mp4":
        return f'<video controls loop title="{escape(description)}" src="{source}"></video>'
    return f'<img alt="{escape(description)}" src="{source}">'


class Playable(type(Path())):  # type: ignore[misc]
    """The path of an animation, which a notebook plays."""

    def _repr_html_(self) -> str | None:
        return embedded(self, self.name) if self.suffix.lower() in (".gif", ".mp4") and self.is_file() else None

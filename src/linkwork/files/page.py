"""A report as one HTML file that needs no other."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from linkwork import markup

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 0.3rem 0.8rem; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
td:not(:last-child) { white-space: nowrap }
.wide { overflow-x: auto }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1.5rem }
dt { color: #666 }
dd { margin: 0; overflow-wrap: anywhere }
img, video { max-width: 100% }
pre { background: #f5f5f5; padding: 1rem; overflow: auto }
"""


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>",
        ]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self._parts.append(f'<div class="wide">{markup.table(titles, rows)}</div>')

    def bullets(self, lines: Iterable[str]) -> None:
        self._parts.append(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")

    def definitions(self, entries: Mapping[str, str]) -> None:
        pairs = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in entries.items())
        self._parts.append(f"<dl>{''.join(pairs)}</dl>")

    def picture(self, path: Path, description: str) -> None:
        self._parts.append(markup.embedded(path, description))

    def listing(self, title: str, text: str) -> None:
        self._parts.append(f"<details><summary>{escape(title)}</summary><pre>{escape(text)}</pre></details>")

    def write(self, path: Path) -> None:
        path.write_text("\n".join([*self._parts, "</html>\n"]), encoding="utf-8")

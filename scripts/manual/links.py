"""Check the built HTML: all that it links to or loads is in the site, and nothing is loaded from the network."""

import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str] = set()
        self.links: list[str] = []
        self.loads: list[str] = []
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".css":
            self.loads = re.findall(r"""(?:url\(|@import\s*(?=["']))["']?([^"')]+)""", text)
        else:
            self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name == "id":
                self.anchors.add(value)
            elif value and name in ("href", "src"):
                (self.links if tag == "a" else self.loads).append(value)


def problems(site: Path) -> list[str]:
    site = site.resolve()
    pages = {path: Page(path) for path in sorted(site.rglob("*")) if path.suffix in (".html", ".css")}
    found = []
    for path, page in pages.items():
        for address in dict.fromkeys(page.links + page.loads):
            parts = urlsplit(address)
            target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
            if parts.scheme or parts.netloc:
                problem = "is loaded from the network" if address in page.loads and parts.scheme != "data" else ""
            elif not (target.is_file() and target.is_relative_to(site)):
                problem = "is not in the site"
            elif parts.fragment and target in pages and unquote(parts.fragment) not in pages[target].anchors:
                problem = "has no such anchor"
            else:
                problem = ""
            if problem:
                found.append(f"{path.relative_to(site).as_posix()}: {address} {problem}")
    return found

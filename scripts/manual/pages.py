"""The README and docs/ as Sphinx needs them. They are written for a Git host, and have no markup of Sphinx's."""

import os
import re
import shutil
import unicodedata
from pathlib import Path


def read(root: Path) -> dict[str, str]:
    """Each page by its name in the site, where the README is the home page and lies beside the others."""
    texts = {page.name: page.read_text(encoding="utf-8") for page in sorted(root.glob("docs/*.md"))}
    readme = (root / "README.md").read_text(encoding="utf-8")
    readme = re.sub(r'(\]\(|src=")(?!#|\w+:)', r"\1../", readme).replace("../docs/", "")
    return {name: text.replace("](../README.md", "](index.md") for name, text in (texts | {"index.md": readme}).items()}


def navigation(readme: str) -> dict[str, list[str]]:
    """The pages in the first column of the README's tables under "Manual", by the heading above each table."""
    groups = re.split(r"^### (.*)", readme.partition("\n## Manual\n")[2], flags=re.MULTILINE)[1:]
    return {
        title: [f"{label} <{page}>" for label, page in re.findall(r"^\| \[(.*?)\]\((.*?)\.md\)", table, re.MULTILINE)]
        for title, table in zip(groups[::2], groups[1::2], strict=True)
    }


def contents(groups: dict[str, list[str]]) -> str:
    return "".join(
        "\n".join(["", "```{toctree}", f":caption: {title}", ":hidden:", "", *entries, "```", ""])
        for title, entries in groups.items()
    )


def other_spellings(text: str) -> list[str]:
    """What a reader may type in the search box for the words of a page: "poincare", or "linearization"."""
    words = set(re.findall(r"\w+", text.lower()))
    plain = {"".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c)) for word in words}
    american = {re.sub(r"(?<=\w{4})is(?=(e[dsr]?|ing|ations?)$)", "iz", word) for word in words}
    return sorted(word for word in (plain | american) - words if word.isascii())


def write(texts: dict[str, str], root: Path, source: Path) -> None:
    """Links that leave docs/ are pointed back at the project, and Sphinx then offers those files as downloads."""
    top = Path(os.path.relpath(root, source)).as_posix()
    shutil.copytree(root / "docs", source, ignore=shutil.ignore_patterns("*.md"))
    for name, text in texts.items():
        if name.endswith(".md"):
            text = text.replace("](../", f"]({top}/")
            if spellings := other_spellings(text):
                text = f'---\nmyst: {{html_meta: {{keywords: "{", ".join(spellings)}"}}}}\n---\n{text}'
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text, encoding="utf-8")

"""Gather the pages in one folder, have Sphinx turn them into a site, and check what it wrote."""

import shutil
from pathlib import Path

from sphinx.cmd.build import build_main

from scripts.manual import gallery, links, pages, reference


def build(root: Path, out: Path, with_reference: bool = True) -> list[str]:
    """Build the manual of the project at `root` into `out`/site, and return what is wrong with it."""
    source, site, trees = out / "site-source", out / "site", out / "site-doctrees"
    for folder in (source, site, trees):
        shutil.rmtree(folder, ignore_errors=True)

    texts = pages.read(root)
    groups = pages.navigation(texts["index.md"])
    if with_reference:
        generated = reference.pages(texts.values())
        groups["Reference"][1:1] = [name.removesuffix(".rst") for name in generated]
        texts |= generated | {"api.md": reference.linked(texts["api.md"])}
    if "gallery.md" in texts:
        texts["gallery.md"] = gallery.published(texts["gallery.md"], site)
    texts["index.md"] += pages.contents(groups)
    pages.write(texts, root, source)

    options = ["--quiet", "--fail-on-warning", "--conf-dir", Path(__file__).parent, "--doctree-dir", trees]
    failed = build_main([*map(str, options), str(source), str(site)])
    return ["Sphinx found the problems above."] if failed else links.problems(site)

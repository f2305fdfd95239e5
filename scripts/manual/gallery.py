"""Publish the gallery's examples, and make its still pictures lead to them."""

import re
from pathlib import Path

import linkwork as lw

# A picture, and under it the command that publishes its example.
ENTRY = re.compile(r"^(!\[.*\]\(.*\))\n\n(?=`linkwork publish ([\w-]+)`)", re.MULTILINE)


def published(text: str, site: Path) -> str:
    """The first runs in the gallery itself. The others are a click away, so that they do not all run at once."""
    names = [name for _, name in ENTRY.findall(text)]
    for name in names:
        (site / "run" / name).mkdir(parents=True)
        lw.publish(name).save(site / "run" / name / "index.html")

    def entry(found: re.Match[str]) -> str:
        picture, name = found.groups()
        address = f"run/{name}/index.html"
        if name == names[0]:
            shown = f'<iframe class="published" src="{address}" title="{name}" loading="lazy"></iframe>'
        else:
            shown = f'<a href="{address}">{picture}</a>'
        return f'{shown}\n\n<a class="run" href="{address}">Run it in a full page</a> '

    return ENTRY.sub(entry, text)

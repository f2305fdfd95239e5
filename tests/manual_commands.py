"""Run the manual's `linkwork ...` lines. These rules are the only ways in which they differ from what a reader does.

- A line that needs a file of the reader's own, called `mine.*` or `my-*`, has only its options checked.
- `linkwork lab` does not end, so it is stopped once it has given its address.
- A costly command gets the options in CHEAPER, which override its own.
- The commands run in this process, since most of a short command's time goes to its imports.
"""

import re
import shlex
from pathlib import Path

import browsing
import typer
from chips import needs_chip, needs_compiler

from linkwork.cli.commands import app

FEW_FRAMES = "--set animation.fps=1"
CHEAPER = {
    "run": FEW_FRAMES,
    "compare": f"--trials 2 --no-sweep {FEW_FRAMES}",
    "map": "--size 16",
    "bifurcation": "--size 40",
    "basins": "--size 20",
    "stability": "--size 20",
    "tune": "--generations 1",
    "mouse": "--no-pictures",
    "jump": "--no-pictures",
    "jump --model human": "--no-pictures --budget 1",
}
READERS_OWN = re.compile(r"(^|/)(mine\b|my-)")


def lines_of(block):
    """The words after `linkwork` in each of a block's commands."""
    lines = block.replace("\\\n", " ").splitlines()
    return [tuple(shlex.split(line, comments=True)[1:]) for line in lines if line.startswith("linkwork ")]


def sessions(pages):
    """What to run in one folder: a page's lines that may need each other's files, or else one line, and that once."""
    found = []
    for lines in pages:
        reads_results = any(word.startswith("out/") for words in lines for word in words)
        together = tuple(words for words in lines if reads_results or names_a_file(words))
        found += [together, *((words,) for words in lines if words not in together)]
    return [session for session in dict.fromkeys(found) if session]


def names_a_file(words):
    return "--out" in words or any(re.search(r"^[^=]*(\.[a-z]\w*$|[a-z]/[a-z])", word) for word in words)


def needs(session):
    words = [word for line in session for word in line]
    if "--firmware" in words and any(word.endswith((".ino", ".elf", ".hex")) for word in words):
        return [needs_chip]
    return [needs_compiler] if {"--firmware", "--physical", "mouse"} & set(words) else []


def lacks_a_file(words):
    if words[0] == "new":
        return False
    read = [word for before, word in zip(("", *words), words, strict=False) if before != "--out"]
    parts = [part for word in read for part in re.split(r"""[\s="']+""", word)]
    return any(READERS_OWN.search(part) and not Path(part).exists() for part in parts)


def cheaper(words):
    line = " ".join(words) + " "
    beginning = max((each for each in CHEAPER if line.startswith(f"{each} ")), key=len, default=None)
    return [*words, *CHEAPER.get(beginning, "").split()]


def run(words):
    group = typer.main.get_command(app)
    if lacks_a_file(words):
        group.commands[words[0]].make_context(words[0], list(words[1:]))
    elif words[0] == "lab":
        with browsing.lab(*words[1:]) as (address, _):
            assert address.startswith("http://127.0.0.1")
    else:
        assert not group.main(cheaper(words), "linkwork", standalone_mode=False)

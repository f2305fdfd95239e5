"""Find a scenario, as a file or an example, and read it as plain data."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from linkwork.errors import InputError, suggestion
from linkwork.files.text import decoded, read_bytes
from linkwork.registry import studies

FORMAT = 1
MOST_BYTES, MOST_NESTING = 10_000_000, 20
_QUOTED_OR_SPACE = re.compile(
    r"""(?P<kept>#.*|"{3}(?:[^"\\]|\\(?s:.)|"(?!""))*+"{3,5}|'{3}(?s:.*?)'{3,5}|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?)"""
    "|[\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}]"
)
_EXAMPLES = Path(__file__).with_name("examples")


def examples() -> dict[str, Path]:
    folders = filter(None, [_EXAMPLES, *(study.examples for study in studies())])
    paths = (path for folder in folders for path in folder.glob("*.toml"))
    return {path.stem: path for path in sorted(paths, key=lambda path: path.name)}


def example_with(title: str) -> str:
    """The shortest example that has this section."""
    having = (path for path in examples().values() if title in read(path))
    return min(having, key=lambda path: path.stat().st_size).stem


def locate(scenario: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """A file of that name comes before an example of that name."""
    path = folder / scenario
    if os.path.isfile(path):
        return path
    if str(scenario) in examples():
        return examples()[str(scenario)]
    beside = path.parent.glob("*.toml") if os.path.isdir(path.parent) else ()
    nearby = [str(Path(scenario).parent / each.name) for each in beside]
    problem = "is not a file" if os.path.exists(path) else "is neither a file nor an example"
    raise InputError(f'"{scenario}" {problem}. {suggestion(scenario, [*nearby, *examples()])}')


def read(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """The tables of a TOML file, or of the scenario that a run's summary.json holds, or of a bare robot."""
    if path.suffix.lower() in (".urdf", ".xacro", ".xml", ".mjcf"):
        urdf = {"file": path.name} | ({"encoding": encoding} if encoding else {})
        return {"title": path.stem, "urdf": urdf, "run": {"until": 10.0, "every": 0.01}}
    text = decoded(read_bytes(path, MOST_BYTES), encoding)
    try:
        document = json.loads(text).get("scenario") if text.lstrip().startswith("{") else _toml(text)
    except RecursionError:
        raise InputError(f"values are nested more than {MOST_NESTING} deep.") from None
    except ValueError as error:
        raise InputError(f"cannot be read: {error}. {_hint(text, str(error))}".strip()) from None
    if not isinstance(document, dict):
        raise InputError("this is JSON, but not the summary of a run. A scenario is TOML.")
    _check_nesting(document)
    version = document.get("format", FORMAT)
    if isinstance(version, int) and version != FORMAT:
        raise InputError(f"format is {version!r}, but this linkwork reads format {FORMAT}. Is it from a newer one?")
    return document


def had_firmware(scenario: str) -> bool:
    """Whether it is the summary of a run under firmware, whose scenario does not name that."""
    try:
        return scenario.endswith(".json") and "firmware" in json.loads(read_bytes(locate(scenario), MOST_BYTES))
    except ValueError:
        return False


def _toml(text: str) -> dict[str, Any]:
    """Text that was pasted from a page or typed with an IME has other spaces in it. Those in quotes stay."""
    return tomllib.loads(_QUOTED_OR_SPACE.sub(lambda found: found["kept"] or " ", text))


def _hint(text: str, complaint: str) -> str:
    """Show the line that the TOML parser stopped at."""
    number = complaint.rpartition("at line ")[2].partition(",")[0]
    if not number.isdigit():
        return ""
    line = text.split("\n")[int(number) - 1].strip()
    value = line.partition("=")[2].strip()
    quotes = ' Text and values with units go in straight quotes, as in "90 deg"; decimals take a point.'
    if "Cannot overwrite" in complaint and "." in line:
        return f'The line is: {line:.120}\nBeside hand, a name such as hand.speed goes in quotes: "hand.speed".'
    return f"The line is: {line:.120}" + ("\n" + quotes.strip()) * (bool(value) and value[0] not in "\"'[{")


def _check_nesting(document: dict[str, Any]) -> None:
    level: list[Any] = [document]
    for _ in range(MOST_NESTING):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    if level:
        raise InputError(f"values are nested more than {MOST_NESTING} deep.")


def write_scenario(path: Path, tables: dict[str, Any]) -> None:
    import tomli_w

    kept = {title: each for title, each in tables.items() if each != {} or title == "trim"}
    path.write_text(tomli_w.dumps(kept), encoding="utf-8")

"""What a release offers and computes, as plain data.

To record a release, copy its examples to a folder here that is named for its commit, and with that commit installed run
`python tests/release/recording.py FOLDER`.
"""

import dataclasses
import importlib
import inspect
import json
import re
import subprocess
import sys
import tempfile
import tomllib
import warnings
from pathlib import Path

import linkwork as lw

MODULES = ["linkwork", *(f"linkwork.{name}" for name in ("control", "files", "signals", "studies", "learn.gym"))]
SAMPLES = Path(__file__).parents[1] / "samples"
STILL = ["--set", "animation.format=none"]
# Each is run with --json, in a release's folder.
COMMANDS = {
    "run": ["run", "bouncing-ball.toml", *STILL],
    "run a loop": ["run", str(SAMPLES / "format1-loop.toml"), *STILL],
    "map": ["map", "double-rod.toml", "--size", "4", "--horizon", "5", "--check"],
    "compare": ["compare", str(SAMPLES / "format1-loop.toml"), "--trials", "2", *STILL],
    "tune": ["tune", "jump.toml", "--generations", "1", *STILL],
    "fit": ["fit", "measured-pendulum.toml"],
    "export": ["export", "kanto-rigid.toml"],
    "jump": ["jump", "--budget", "1", "--no-pictures"],
    "jump once": ["jump", "--model", "exact", "--gains", "300/150 300/0 250/0", "--no-pictures"],
    "mouse": ["mouse", "--maze", str(SAMPLES / "small.maze"), "--no-pictures"],
}


def public_names():
    for module in map(importlib.import_module, MODULES):
        yield from (f"{module.__name__}:{name}" for name in module.__all__)


def look_up(path):
    module, _, names = path.partition(":")
    found = importlib.import_module(module)
    for name in names.split("."):
        found = getattr(found, name)
    return found


def arguments(function):
    """For each argument: how it can be passed, and its default."""
    if not callable(function) or (isinstance(function, type) and issubclass(function, int | Warning | LookupError)):
        return None
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    return {
        each.name: [each.kind.name, None if each.default is each.empty else repr(each.default)] for each in parameters
    }


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return {*fields, *dir(kind)}


def surface(manual):
    """Of a class's members, those are public that the manual or its docstring names."""
    found = {}
    for path in public_names():
        thing = look_up(path)
        results = thing in (lw.System, lw.Run, lw.Runs, lw.Trust, lw.signals.Signal)  # Users make none.
        found[path] = None if results else arguments(thing)
        if isinstance(thing, type) and not issubclass(thing, BaseException):
            words = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`\n]+`", manual, re.DOTALL))))
            described = set(re.findall(r"^ +(\w+):" if thing is lw.System else r"\w+", inspect.getdoc(thing), re.M))
            for name in sorted(members(thing) & (described if thing is lw.System else words | described)):
                if not name.startswith("_") and not hasattr(int, name):
                    member = getattr(thing, name, None)
                    found[f"{path}.{name}"] = arguments(member) if inspect.isroutine(member) else None
    return found


def flags():
    """For each command: its arguments in order, and its options, each with how many values it takes and its default."""
    import typer

    from linkwork.cli.commands import app

    group = typer.main.get_command(app)
    return {
        name: {
            (flag if flag.startswith("-") else f"argument {place}"): [each.nargs, each.multiple, repr(each.default)]
            for place, each in enumerate(command.params)
            for flag in each.opts
        }
        for name, command in {"": group, **group.commands}.items()
    }


def environments():
    import gymnasium

    importlib.import_module("linkwork.learn.gym")
    return sorted(name for name in gymnasium.registry if name.startswith("linkwork/"))


def keys(value, path=""):
    """Every path through a summary."""
    if isinstance(value, dict):
        return {found for key, each in value.items() for found in (f"{path}/{key}", *keys(each, f"{path}/{key}"))}
    return {found for each in value for found in keys(each, path)} if isinstance(value, list) else set()


def written(folder, command, out):
    """The keys that a command prints, and the files that it writes."""
    line = [sys.executable, "-m", "linkwork", *COMMANDS[command], "--json", "--out", str(out)]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", cwd=folder, check=True)
    files = [file.relative_to(out).as_posix() for file in out.rglob("*") if file.is_file()]
    return sorted([*keys(json.loads(done.stdout)), *(file for file in files if not file.startswith((".", "tiles")))])


def loops(file):
    sections = tomllib.loads(file.read_text(encoding="utf-8")).get("controller", [])
    outer = [each.get("target") for each in sections]
    return [each["name"] for each in sections if "part_of" not in each and each["name"] not in outer] or [None]


def outcome(file, controller):
    """All that a scenario's System has by name, and its states after a quarter of a second."""
    with warnings.catch_warnings(action="ignore"):
        system = lw.load(file, controller=controller)
        run = lw.simulate(system, until=0.25, method="rk45", rtol=1e-10)
    shown = [name for name in (*system.inputs, *system.outputs, *system.events) if not name.startswith("(")]
    params = {name: value for name, value in system.params.items() if not name.startswith("(")}
    return {"names": shown, "params": params, "final": dict(zip(system.states, run.final.tolist(), strict=True))}


def record(folder):
    manual = "".join(page.read_text(encoding="utf-8") for page in Path(lw.__file__).parents[2].glob("docs/*.md"))
    with tempfile.TemporaryDirectory() as out:
        commands = {name: written(folder, name, Path(out, name)) for name in COMMANDS}
    parts = {
        "surface": surface(manual),
        "flags": flags(),
        "environments": {"ids": environments()},
        "written": commands,
        "outcomes": {
            f"{file.stem} {name or ''}".strip(): outcome(file, name)
            for file in sorted(folder.glob("*.toml"))
            for name in loops(file)
        },
    }
    for title, part in parts.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        (folder / f"{title}.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]).absolute())

"""What worked in a release still works, and gives the same results. Each folder here is the record of one."""

import json
from pathlib import Path

import pytest
from release import recording
from typer.testing import CliRunner

from linkwork.cli.commands import app

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def recorded(title):
    """A case for each entry of each release's record."""
    return [
        pytest.param(folder, key, value, id=f"{folder.name}-{key}")
        for folder in RELEASES
        for key, value in json.loads((folder / f"{title}.json").read_text(encoding="utf-8")).items()
    ]


def broken_calls(then, now):
    """The arguments that can no longer be passed or left out as they were, and new ones that cannot be left out."""
    changed = [name for name, how in then.items() if not _still(how, now.get(name), now)]
    before, after = ([name for name, (kind, _) in each.items() if kind in POSITIONAL] for each in (then, now))
    moved = [name for place, name in enumerate(before) if after[place : place + 1] != [name]]
    needed = [name for name, (kind, default) in now.items() if name not in then and not (default or "VAR" in kind)]
    return changed + moved + needed


def _still(then, now, others):
    if now is None:
        return then[0].startswith("VAR") and any(kind == then[0] for kind, _ in others.values())
    return then[1] in (None, now[1]) and now[0] in (then[0], "POSITIONAL_OR_KEYWORD")


@pytest.mark.parametrize(
    ("now", "broken"),
    [
        (lambda a, b=1, c=2, *, d=3, e=4: 0, []),
        (lambda b, a=1, *, d=3: 0, ["b", "a", "b"]),
        (lambda a, *, b=1, d=4, e: 0, ["b", "d", "b", "e"]),
    ],
)
def test_a_broken_call_is_noticed(now, broken):
    assert broken_calls(recording.arguments(lambda a, b=1, *, d=3: 0), recording.arguments(now)) == broken


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_every_name_and_argument_is_still_there(folder):
    public, broken = set(recording.public_names()), {}
    for path, then in json.loads((folder / "surface.json").read_text(encoding="utf-8")).items():
        owner, _, member = path.rpartition(".")
        if not (member in recording.members(recording.look_up(owner)) if ":" in owner else path in public):
            broken[path] = "gone"
        elif then is not None and (calls := broken_calls(then, recording.arguments(recording.look_up(path)))):
            broken[path] = calls
    assert broken == {}


@pytest.mark.parametrize(("folder", "command", "then"), recorded("flags"))
def test_every_flag_is_still_there(folder, command, then):
    now = recording.flags()[command]
    for flag, (*shape, default) in then.items():
        *shape_now, default_now = now[flag]
        assert shape_now == shape, flag
        if default_now != default:  # An option that must tell whether it was given has its default in its help.
            described = CliRunner().invoke(app, [command, "--help"]).output.replace(",", "").split()
            assert (default_now, f"default {float(default):g}" in " ".join(described)) == ("None", True), flag


@pytest.mark.parametrize(("folder", "_", "then"), recorded("environments"))
def test_every_environment_is_still_there(folder, _, then):
    assert set(then) <= set(recording.environments())


@pytest.mark.parametrize(("folder", "command", "then"), recorded("written"))
def test_every_key_and_file_is_still_written(folder, command, then, tmp_path):
    assert sorted(set(then) - set(recording.written(folder, command, tmp_path))) == []


@pytest.mark.parametrize(("folder", "case", "then"), recorded("outcomes"))
def test_every_example_gives_the_same_result(folder, case, then):
    name, _, controller = case.partition(" ")
    now = recording.outcome(folder / f"{name}.toml", controller or None)
    assert sorted(set(then["names"]) - set(now["names"])) == []
    # Designs and optimisers differ in their last digits from one library of linear algebra to another.
    assert {key: now["params"].get(key) for key in then["params"]} == pytest.approx(then["params"], rel=1e-5, abs=1e-8)
    assert list(now["final"]) == list(then["final"])
    assert now["final"] == pytest.approx(then["final"], rel=1e-5, abs=1e-7)

"""A command never loses its input, a user's file, or another command's results."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
import warnings
from pathlib import Path

import pytest
from support import SAMPLES

import linkwork as lw
from linkwork.cli.commands import app
from linkwork.files.folder import ResultFolder

SCENARIO = """
params = { k = 1.0 }
start = { x = 1.0 }
inputs = { u = 0.0 }
run = { until = 1.0, every = 0.1 }
animation = { format = "none" }
tune = { bounds = { k = [0.5, 2.0] }, cost = "(x - 0.3)^2", generations = 2 }
map = { axes = ["x", "k"], window = [0, 1, 1, 2], measure = "x", size = 4 }

[equations]
x = "u - k*x"
"""


def linkwork(line):
    """In this process, which is much quicker. Return the warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        app([*line.split(), "--quiet"], standalone_mode=False)
    return [str(each.message) for each in caught]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def write(folder, command, *names, inputs=()):
    with ResultFolder(folder, names, command=command, inputs=inputs).writing({"versions": ["linkwork"]}) as aside:
        for name in names:
            (aside / name).write_text(f"{command} {time.perf_counter_ns()}")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(SCENARIO)
    return tmp_path


def test_running_what_was_tuned_keeps_both_and_each_can_be_done_again(here):
    linkwork("tune s.toml --out res")
    tuned = contents("res")
    [warning] = linkwork("run res/tuned.toml --out res")
    assert '"linkwork tune". Its summary is now summary-tune.json' in warning
    tuned["summary-tune.json"] = tuned.pop("summary.json")
    assert linkwork("run res/tuned.toml --out res") == []
    both = contents("res")
    assert tuned.items() < both.items()
    assert set(both) - set(tuned) == {"summary.json", "trajectory.csv", "plot.png"}

    linkwork("tune s.toml --out res --seed 1")
    again = contents("res")
    assert set(again) == set(both) - {"summary-tune.json"} | {"summary-run.json"}
    assert (again["summary-run.json"], again["plot.png"]) == (both["summary.json"], both["plot.png"])
    assert json.loads(again["summary.json"])["seed"] == 1


def test_a_run_into_a_format_1_map_keeps_the_map(here):
    before = contents(shutil.copytree(SAMPLES / "format1-map", here / "res"))
    linkwork("run s.toml --out res")
    after = contents("res")
    assert (after["map.npz"], after["summary-map.json"]) == (before["map.npz"], before["summary.json"])


LINES = [
    "run s.toml",
    "map s.toml",
    "tune s.toml",
    "fit s.toml log.csv --free k",
    "compare kanto-rigid --no-sweep --trials 2 --set until=0.2 --set animation.format=none",
    "export kanto-rigid --name left",
    "export kanto-rigid --name right",
    "jump --budget 0 --no-pictures",
    *["mouse --time-limit 0.1 --no-pictures"] * bool(shutil.which("cc")),
]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """What each of the commands writes."""
    root = tmp_path_factory.mktemp("folders")
    (root / "s.toml").write_text(SCENARIO)
    (root / "log.csv").write_text("t,x\n" + "".join(f"{n / 10},{0.9**n:.4f}\n" for n in range(20)))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        for number, line in enumerate(LINES):
            linkwork(f"{line} --out {number}")
    return [root / str(number) for number in range(len(LINES))]


@pytest.mark.filterwarnings("ignore:.*also holds the results")
@pytest.mark.parametrize("names_its_command", [True, False])
def test_every_command_replaces_its_own_results_and_no_others(folders, names_its_command, tmp_path):
    for first, second in itertools.product(folders, repeat=2):
        out = shutil.copytree(first, tmp_path / f"{first.name}-{second.name}")
        earlier, later = (json.loads((each / "summary.json").read_text()) for each in (first, second))
        if not names_its_command:
            del earlier["command"]
            (out / "summary.json").write_text(json.dumps(earlier))
        before = contents(out)
        if first != second and earlier["files"].keys() & later["files"].keys():
            with pytest.raises(lw.InputError, match=r'was written by "linkwork \w+", whose results would be lost'):
                write(out, later["command"], *later["files"])
            assert contents(out) == before
            continue
        write(out, later["command"], *later["files"])
        lost = {name for name, content in before.items() if content not in contents(out).values()}
        assert lost == ({"summary.json", *earlier["files"]} if first == second else set())


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("tune s.toml", "tune res/tuned.toml", "tuned.toml"),
        ("tune s.toml", "tune res/../res/tuned.toml", "tuned.toml"),
        ("run s.toml", "run res/summary.json --set k=2", "summary.json"),
        ("run s.toml", 'run s.toml --set u={signal="table",file="res/trajectory.csv",column="x"}', "trajectory.csv"),
    ],
)
def test_a_command_does_not_replace_what_it_reads(here, first, second, name):
    linkwork(f"{first} --out res")
    before = contents("res")
    with pytest.raises(lw.InputError, match=f"{name} is read by this command"):
        linkwork(f"{second} --out res")
    assert contents("res") == before


def test_a_summary_can_be_repeated_in_place(here):
    linkwork("run s.toml --out res")
    before = contents("res")
    (here / "res" / "plot.png").unlink()
    linkwork("run res/summary.json --out res")
    after = contents("res")
    assert json.loads(after.pop("summary.json")) == json.loads(before.pop("summary.json"))
    assert after == before


def test_outdated_results_go_unless_they_are_read_or_were_changed(tmp_path):
    write(tmp_path, "fit", "data.csv", "old.csv", "edited.csv")
    (tmp_path / "edited.csv").write_text("mine")
    write(tmp_path, "fit", "fit.png", inputs=[tmp_path / "data.csv"])
    assert set(contents(tmp_path)) == {"data.csv", "edited.csv", "fit.png", "summary.json"}


def test_a_users_copy_of_a_summary_is_the_users(tmp_path):
    write(tmp_path, "run", "plot.png")
    copy = shutil.copy(tmp_path / "summary.json", tmp_path / "summary-run.json").read_bytes()
    write(tmp_path, "run", "plot.png")
    with pytest.raises(lw.InputError, match=r"summary-run\.json was not written by linkwork"):
        write(tmp_path, "map", "map.png")
    assert (tmp_path / "summary-run.json").read_bytes() == copy


def test_a_users_file_is_safe_from_one_that_a_command_did_not_announce(tmp_path):
    (tmp_path / "policy2.npz").write_text("mine")
    folder = ResultFolder(tmp_path, [], command="tune")
    with pytest.raises(lw.InputError, match="not written by linkwork"), folder.writing({}) as aside:
        (aside / "policy2.npz").write_text("ours")
    assert (os.listdir(tmp_path), (tmp_path / "policy2.npz").read_text()) == (["policy2.npz"], "mine")


def test_a_file_that_is_open_in_a_spreadsheet_costs_no_other(tmp_path, monkeypatch):
    write(tmp_path, "run", "plot.png", "trajectory.csv")
    before, replace = contents(tmp_path), os.replace

    def as_on_windows(source, target):
        if source == tmp_path / "trajectory.csv":
            raise PermissionError(13, "trajectory.csv is open in another program")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(lw.InputError, match=r"trajectory\.csv is open in another program"):
        write(tmp_path, "run", "plot.png", "trajectory.csv")
    assert contents(tmp_path) == before


def test_a_killed_commands_folder_is_cleared_but_not_a_living_ones(tmp_path):
    script = """
import pathlib, sys
from linkwork.files.staging import staging
with staging(pathlib.Path(sys.argv[1])) as aside:
    (aside / "half.gif").write_text("GIF")
    print(aside.name, flush=True)
    sys.stdin.read()
"""
    line = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        partial = tmp_path / child.stdout.readline().strip()
        for path in (partial, *partial.iterdir()):
            os.utime(path, (0, 0))
        write(tmp_path, "run", "plot.png")
        assert (partial / "half.gif").read_text() == "GIF"
        child.kill()
    assert partial.exists()
    write(tmp_path, "run", "plot.png")
    assert sorted(os.listdir(tmp_path)) == ["plot.png", "summary.json"]


def test_leftovers_without_a_lock_are_cleared_once_they_are_old(tmp_path):
    old, busy, own = (tmp_path / f".partial-{name}" for name in ("a1b2c3d4", "e5f6g7h8", "results"))
    for folder in (old, busy, own):
        folder.mkdir()
        (folder / "half.gif").touch()
    (checkpoint := tmp_path / ".partial-0123456789ab.npz").touch()
    for path in (old, old / "half.gif", busy, own, own / "half.gif", checkpoint):
        os.utime(path, (0, 0))
    write(tmp_path, "run")
    assert set(tmp_path.glob(".*")) == {busy, own}

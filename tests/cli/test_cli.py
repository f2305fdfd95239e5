import csv
import json
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from support import LEVEL, SAMPLES, command, double_pendulum

import linkwork as lw
from linkwork.scenario import source

FILES = {"trajectory.csv", "summary.json", "plot.png", "animation.gif"}
BRIEF = ("--set", "until=0.2", "--set", "animation.format=none")


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_the_main_job(tmp_path):
    done = command("run", "double-pendulum", "--out", tmp_path, "--json")
    assert (done.returncode, done.stderr, names(tmp_path)) == (0, "", FILES)
    assert json.loads(done.stdout) == json.loads((tmp_path / "summary.json").read_text())
    header, *rows = csv.reader((tmp_path / "trajectory.csv").read_text().splitlines())
    assert header[:6] == ["t", "theta1", "theta2", "omega1", "omega2", "energy"]
    run = lw.simulate(double_pendulum(), LEVEL, until=20, method="rk4", dt=1e-3)
    assert np.array_equal(np.array(rows, dtype=float), run[header])
    with Image.open(tmp_path / "animation.gif") as film:
        assert film.n_frames * film.info["duration"] == 20_000


@pytest.mark.parametrize("example", sorted(set(source.examples()) - {"double-pendulum"}))
def test_each_example_can_be_copied_and_run(example, tmp_path):
    assert command("new", example, "mine.toml", cwd=tmp_path).returncode == 0
    done = command("run", "mine.toml", "--set", "fps=1", "--quiet", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert names(tmp_path / "out" / "mine") - {"twins.csv"} == FILES


def test_examples_are_listed():
    assert [line.split()[0] for line in command("examples").stdout.splitlines()] == [
        *source.examples(),
        *["balance.c", "balance.ino", "mouse.c", "mouse.ino", "mouse.h"],
    ]


def test_a_summary_repeats_its_run(tmp_path):
    command("run", SAMPLES / "format1.toml", "--set", "upper.mass=2", "--seed", 7, "--out", tmp_path / "a")
    again = json.loads(command("run", tmp_path / "a" / "summary.json", "--json", "--out", tmp_path / "b").stdout)
    assert (again["format"], again["seed"], again["versions"]["linkwork"]) == (1, 7, lw.__version__)
    assert (tmp_path / "a" / "trajectory.csv").read_bytes() == (tmp_path / "b" / "trajectory.csv").read_bytes()


def test_a_format_1_summary_still_opens():
    summary = json.loads((SAMPLES / "format1-summary.json").read_text())
    run = lw.simulate(lw.load(SAMPLES / "format1-summary.json"), until=summary["t_end"])
    assert dict(zip(run.system.states, run.final, strict=True)) == pytest.approx(summary["final"], rel=1e-7)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "double-pendulum", "--set", "dt=-1"], "double-pendulum: run.dt must be above zero"),
        (["run", "double-pendulum", "--set", "until=0"], "run.until is 0"),
        (["run", "double-pendulum", "--set", "until=1e8"], "GB is free"),
        (["run", "double-pendulum", "--set", "link2.mas=1"], 'Did you mean "link2.mass"'),
        (["run", "double-pendulum", "--set", "link1.mass=0"], "singular"),
        (["run", "double-pendulum", "--set", "until"], "name=value"),
        (["run", "double-pendulum", "--set", 'plot.show=["enrgy"]'], 'plot.show: unknown name "enrgy"'),
        (["run", "double-pendulum", "--set", "fps=0"], "animation.fps must be above zero"),
        (["run", "missing.toml"], "neither a file nor an example"),
        (["run"], "SCENARIO"),
        (["new", "rop", "a.toml"], 'Did you mean "rope"'),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(arguments, words, tmp_path):
    done = command(*arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
    assert "Traceback" not in done.stderr
    assert not names(tmp_path)


def test_a_run_that_diverges_exits_with_1_and_keeps_what_it_had(tmp_path):
    done = command("run", "double-pendulum", "--set", "dt=0.4", "--out", tmp_path, "--json")
    summary = json.loads(done.stdout, parse_constant=pytest.fail)
    assert (done.returncode, summary["outcome"], names(tmp_path)) == (1, "diverged", FILES)
    assert re.match(r"linkwork: double-pendulum: diverged: (theta|omega)2 grows", done.stderr)
    assert np.loadtxt(tmp_path / "trajectory.csv", delimiter=",", skiprows=1)[-1, 0] == summary["t_end"] > 0


def test_our_own_results_are_replaced_but_never_a_users_file(tmp_path):
    arguments = ("run", "double-rod", *BRIEF, "--out", tmp_path)
    assert [command(*arguments).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "plot.png").write_text("my own")
    for done in (command(*arguments), command("new", "rope", tmp_path / "plot.png")):
        assert (done.returncode, "plot.png" in done.stderr) == (2, True)
    assert (tmp_path / "plot.png").read_text() == "my own"


def test_names_stay_text(tmp_path):
    done = command(
        "run", "double-rod", *BRIEF, "--set", "link1.name==1+$x_{,", "--set", "title=$\\oops{$", "--out", tmp_path
    )
    assert done.returncode == 0
    assert "'=1+$x_{,.tip_x" in next(csv.reader((tmp_path / "trajectory.csv").read_text().splitlines()))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_no_half_written_file(how, tmp_path):
    line = [sys.executable, "-m", "linkwork", "run", "double-rod", "--set", "speed=0.02", "--out", tmp_path]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as child:
        while child.poll() is None and not list(tmp_path.glob("*/.*.gif")):
            time.sleep(0.05)
        child.send_signal(how)
        assert b"Traceback" not in child.communicate(timeout=30)[1]
    assert (child.returncode, names(tmp_path)) == (130, set())


def test_the_summary_has_events_and_trust_and_the_seed_decides_the_noise(tmp_path):
    arguments = ("run", SAMPLES / "format1-equations.toml", "--set", "animation.format=none", "--json")
    first, other = (json.loads(command(*arguments, "--out", tmp_path / seed, "--seed", seed).stdout) for seed in "12")
    again = json.loads(command("run", tmp_path / "1" / "summary.json", "--json", "--out", tmp_path / "again").stdout)
    assert first["final"] == again["final"] != other["final"]
    assert (first["events"]["wall"]["count"], first["trust"]["horizon"], first["trust"]["accuracy"]) == (1, 1, 1e-5)


def test_a_doubt_about_how_a_run_ends_is_printed_and_stored(tmp_path):
    """The swing reaches 1, and only the loose run passes that."""
    swing = '[equations]\nx = "v"\nv = "-x"\n[start]\nv = 1\n[[event]]\nwhen = "x - 1.00001"\nstop = true\n'
    (tmp_path / "a.toml").write_text(swing + '[run]\nuntil = 30\nmethod = "rk45"\nrtol = 1e-3\natol = 1e-3')
    done = command("run", "a.toml", "--set", "animation.format=none", "--out", "out", cwd=tmp_path)
    verdict = json.loads((tmp_path / "out" / "summary.json").read_text())["trust"]
    assert not verdict["whole"]
    assert "tighter" in verdict["message"]
    assert verdict["message"] in done.stdout


def test_an_unstable_run_is_no_success(tmp_path):
    done = command(
        "run", "dc-motor", *BRIEF, "--set", "method=rk4", "--set", "dt=1 ms", "--set", "until=20 ms", "--out", tmp_path
    )
    assert (done.returncode, "unstable" in done.stderr) == (1, True)

import json

import numpy as np
import pytest
from PIL import Image
from support import command

import linkwork as lw


@pytest.fixture
def done(tmp_path):
    def run(*arguments):
        result = command(*arguments, "--out", tmp_path, "--json")
        assert (result.returncode, result.stderr) == (0, "")
        with Image.open(tmp_path / f"{arguments[0]}.png") as picture:
            assert np.array(picture.convert("L")).std() > 10
        return json.loads(result.stdout)

    return run


def test_section(done, tmp_path):
    assert done("section", "driven-pendulum", "--periods", 200, "--set", "A=1")["dots"] == 180
    assert lw.files.read_table(tmp_path / "section.csv")["omega"][-1] == pytest.approx(1.90037059, abs=1e-5)


def test_bifurcation(done):
    summary = done("bifurcation", "driven-pendulum", "--between", 1.05, 1.075, "--size", 6)
    assert [(each["cycle"], each["runs"]) for each in summary["windows"]] == [(1, 4), (2, 2)]


def test_response(done):
    assert done("response", "duffing")["hysteresis"] == pytest.approx([1.209, 1.380], abs=0.02)


def test_basins(done, tmp_path):
    summary = done("basins", "duffing", "--set", "w=1.3", "--size", 30)
    assert len(summary["attractors"]) == 2
    assert (np.load(tmp_path / "basins.npz")["labels"] == 0).mean() == summary["attractors"][0]["share"]


def test_stability(done, tmp_path):
    """When it is shaken fast, upright is stable from an acceleration of sqrt(2 g l) times the angular frequency."""
    done("stability", "kapitza", "--size", 60)
    chart = np.load(tmp_path / "stability.npz")
    least = chart["base.ay.amplitude"][chart["stable"][:, -1]][0]
    assert least == pytest.approx(np.sqrt(2 * 9.81 * 0.2) * 2 * np.pi * chart["base.ay.frequency"][-1], abs=21)


def test_orbit_writes_a_scenario_that_follows_it(done, tmp_path):
    summary = done("orbit", "compass-walker")
    run = lw.simulate(lw.load(tmp_path / "orbit.toml"), until=5)
    assert np.diff(run.events["heel"].t, prepend=0) == pytest.approx(summary["period"], abs=1e-6)


def test_continuation(done):
    branches = done("continuation", "driven-pendulum", "--set", "A=1")["branches"]
    found = [point["value"] for each in branches[1:] for point in each["points"]]
    assert found == pytest.approx([1.06637286, 1.07931391, 1.08208438], abs=1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bifurcation", "lorenz"], "--vary NAME"),
        (["orbit", "lorenz"], "period is missing"),
        (["basins", "duffing", "--axes", "x", "w"], "must be states"),
    ],
)
def test_mistakes_are_told_without_a_traceback(arguments, message, tmp_path):
    result = command(*arguments, cwd=tmp_path)
    assert (result.returncode != 0, "Traceback" in result.stderr) == (True, False)
    assert message in result.stderr

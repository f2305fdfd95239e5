"""A choice that a scenario leaves open keeps its meaning, and is announced with how to declare it."""

import re

import pytest

import linkwork as lw
from linkwork.control.metrics.performance import controlled_inputs
from linkwork.scenario.commands.trials import resolved
from linkwork.scenario.loading import open_scenario

ROOM = '[equations]\nx = "{0} - x - load"\n[inputs]\n{0} = 0\nload = 2\n'
PID = '[loop]\nperiod = 0.1\n[[controller]]\nname = "pid"\nmeasure = "x"\ntarget = 1\nkp = 3\n'


@pytest.fixture
def opened(tmp_path):
    def write_and_open(text):
        (path := tmp_path / "room.toml").write_text(text)
        return open_scenario(path)

    return write_and_open


def declaration(caught):
    """The line of TOML that the first warning offers."""
    return re.search(r"Declare it in .*\]: (.*)", str(caught[0].message))[1]


@pytest.mark.parametrize(("name", "driven"), [("fan", "fan"), ("wind", "load")])
def test_the_input_that_is_driven_is_announced(opened, name, driven):
    with pytest.warns(lw.LinkworkWarning) as caught:
        assert controlled_inputs(opened(ROOM.format(name) + PID).system) == [driven]
    assert declaration(caught) == f'drives = "{driven}"'


@pytest.mark.parametrize("name", ["fan", "wind"])
def test_a_declared_input_is_silent_and_outlasts_any_name(opened, name):
    assert controlled_inputs(opened(ROOM.format(name) + PID + f'drives = "{name}"').system) == [name]


def test_the_only_input_and_a_mechanisms_own_wind_are_no_guess(opened):
    arm = '[[link]]\nshape = "rod"\nlength = 1\nmass = 1\nmotor = true\n[[drag]]\nlink = "link1"\narea = 1\n'
    scenario = opened(arm + "[trim]\nfixed = { theta1 = 1 }\n" + PID.replace('"x"', '"theta1"'))
    assert controlled_inputs(scenario.system) == ["link1.torque"]


def test_the_input_that_a_trim_adjusts_is_announced(opened):
    text = ROOM.format("fan") + "[trim]\nfixed = { x = 1 }\n"
    with pytest.warns(lw.LinkworkWarning, match="trim.free is not given, so fan was guessed") as caught:
        guessed = opened(text).loops.trim
    assert opened(text + declaration(caught)).loops.trim == guessed
    assert guessed.inputs == pytest.approx({"fan": 3, "load": 2})


def test_the_error_that_is_scored_is_announced(opened):
    text = ROOM.format("fan") + PID + 'drives = "fan"\n'
    with pytest.warns(lw.LinkworkWarning, match="compare.error is not given") as caught:
        guessed = resolved(opened(text)).document.compare.error
    assert resolved(opened(f"{text}[compare]\n{declaration(caught)}")).document.compare.error == guessed == "x - 1.0"


def test_a_guess_is_kept_when_a_sweep_changes_the_values_that_it_rested_on(opened):
    with pytest.warns(lw.LinkworkWarning):
        scenario = opened(ROOM.format("fan") + PID)
    assert controlled_inputs(scenario.changed({"load": 0}).system) == ["fan"]

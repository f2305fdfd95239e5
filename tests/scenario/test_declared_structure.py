"""[structure] gives equations what links know of themselves, so that no result depends on a name."""

import math

import numpy as np
import pytest

import linkwork as lw
from linkwork.control import PID, Actuator, Policy, close
from linkwork.control.metrics.performance import controlled_inputs
from linkwork.scenario.commands.compare import unit_of_error
from linkwork.scenario.commands.map import map_scenario
from linkwork.scenario.commands.run import run_scenario
from linkwork.scenario.loading import open_scenario

PENDULUM = """[equations]\nq = "w"\nw = "u - sin(q)"\n[inputs]\nu = 0\n[outputs]\ntotal = "w^2/2 - cos(q)"
[structure]\nangles = "q"\nenergy = "total"\n[animation]\nformat = "none"\n"""
SWING_UP = """[trim]\nfixed = { q = "180 deg" }\n[start]\nq = 0.3\n[loop]\nperiod = 0.02
[[controller]]\nname = "swing_up"\nstiffness = 1\ndamping = 2\ninertia = 3\ncatch = 1\n"""
ROOM = """[equations]\nx = "{0} - x - {1}"\n[inputs]\n{0} = 0\n{1} = {2}\n[structure]\ndisturbances = "{1}"
[trim]\nfixed = {{ x = 1 }}\n[loop]\nperiod = 0.1\n[[controller]]\nname = "pid"\nmeasure = "x"\ntarget = 2\nkp = 3\n"""
ARM = '[[link]]\nname = "structure"\nshape = "rod"\nlength = 1\nmass = 1\nmotor = true\n'


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.setattr("linkwork.draw.plots.plot", lambda result, path, **options: path.touch())

    def write_and_open(text, changes=None):
        (path := tmp_path / "mine.toml").write_text(text)
        return open_scenario(path, changes)

    return write_and_open


def test_a_pendulum_typed_as_equations_flips_as_a_link_does(opened, tmp_path):
    link = '[mechanism]\ngravity = 1\n[[link]]\nshape = "point"\nlength = 1\nmass = 1\nmotor = true\n'
    flips = []
    for text, axes in ((PENDULUM, ["q", "u"]), (link, ["theta1", "link1.torque"])):
        scenario = opened(text, {"map.axes": axes, "map.window": [-2, 2, 0, 2], "map.size": 4, "map.horizon": 20})
        map_scenario(scenario, out := tmp_path / axes[0], progress=False)
        with np.load(out / "map.npz") as arrays:
            flips.append(arrays["flip_time"])
    assert 0 < np.isfinite(flips[0]).sum() < flips[0].size
    np.testing.assert_allclose(*flips, rtol=1e-6)


def test_a_pendulum_typed_as_equations_is_swung_up(opened):
    run = lw.simulate(opened(PENDULUM + SWING_UP, {"structure.energy": "w^2/2 - cos(q)"}).system, until=30, every=0.1)
    assert run["swing_up.caught"][[1, -1]].tolist() == [0, 1]
    assert run.final[:2] == pytest.approx([math.pi, 0], abs=1e-4)


def test_a_run_reports_the_energy_that_is_declared(opened, tmp_path):
    energy = run_scenario(opened(PENDULUM, {"q": 1, "until": 3}), tmp_path / "out", progress=False)["energy"]
    assert (energy["start"], energy["end"]) == pytest.approx([-math.cos(1)] * 2)


@pytest.mark.parametrize("level", [0, 2])
def test_renaming_a_declared_disturbance_changes_nothing(opened, level):
    runs = []
    for control, disturbance in (("fan", "load"), ("wind", "fan"), ("load", "wind")):
        scenario = opened(ROOM.format(control, disturbance, level))
        assert controlled_inputs(scenario.system) == [control]
        assert scenario.loops.trim.inputs == pytest.approx({control: 1 + level, disturbance: level})
        runs.append(lw.simulate(scenario.system, until=1, every=0.1)[["x", control, disturbance]])
    assert np.array_equal(runs[0], runs[1])
    assert np.array_equal(runs[0], runs[2])


def test_a_trim_is_for_the_mean_of_a_signal(opened):
    scenario = opened(ROOM.format("fan", "load", '{ signal = "gusts", mean = 3 }'))
    assert scenario.loops.trim.inputs["fan"] == pytest.approx(4)
    assert (1 - 2 * lw.signals.gusts(3) + lw.signals.step())._mean == -5


def test_links_declare_disturbances_alone(opened):
    text = ARM + '[[force]]\nname = "push"\nlink = "structure"\n[trim]\nfixed = { theta1 = 1 }\n'
    found = opened(text, {"structure.disturbances": "push.*"}).loops.trim.inputs
    assert found == pytest.approx({"structure.torque": 9.81 / 2 * math.sin(1), "push.x": 0, "push.y": 0})
    assert opened(ARM, {"structure.torque": 2}).system.resting_inputs == (2,)
    with pytest.warns(lw.LinkworkWarning, match=r"\[structure\] has no effect on angles"):
        opened(ARM, {"structure.angles": "theta1"})


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [("angles", "qq", 'Did you mean "q"'), ("energy", "totl", 'Did you mean "total"'), ("disturbances", "uu", '"u"')],
)
def test_a_mistake_is_named_with_its_file_and_key(opened, key, value, words):
    with pytest.raises(lw.InputError, match=rf"mine\.toml: structure\.{key}\b.*{words}"):
        opened(PENDULUM, {f"structure.{key}": value})


@pytest.mark.parametrize(
    ("error", "unit"),
    [("theta1", "rad"), ("tip_y-1", "m"), ("pi - theta1", "rad"), ("tip_x - sin(t)", "m"), ("57.3 * theta1", "")],
)
def test_an_errors_unit_comes_from_its_terms_and_not_from_its_spacing(opened, error, unit):
    assert unit_of_error(error, opened(ARM).system) == unit


def test_a_loop_declares_what_each_controller_added():
    plant = lw.ode({"x": "u"}, inputs=["u"], params={"pid.volume": 1}, outputs={"pid.level": "x"})
    timed = {"period": 0.1, "drives": "u"}
    team = [PID(name="pid", measure="x", kp=1, **timed), Policy(name="net", scales={"x": 1}, size=1, hidden=1, **timed)]
    structure = close(plant, team, actuators={"u": Actuator(limits=2)}).structure
    own = structure.owned_by("pid", structure.owners)
    assert {"pid.kp", "pid.target", "pid.period"} <= set(own) and not {"pid.volume", "pid.level"} & set(own)
    assert (structure.errors, structure.command_terms) == (("pid.error",), ("pid.p", "pid.i", "pid.d"))
    assert structure.owned_by("net", structure.weights) == ["net.w1", "net.w2", "net.w3", "net.w4"]
    assert structure.command_limits == {"u": "u.limit"}


def test_a_controllers_name_may_begin_with_anothers(opened):
    rival = '[[controller]]\nname = "pid.fast"\nkind = "pid"\nmeasure = "x"\n[params]\n"pid.fast.kp" = 9\n'
    loops = opened(ROOM.format("fan", "load", 2) + rival).loops
    assert (loops.closed("pid").params["pid.kp"], loops.closed("pid.fast").params["pid.fast.kp"]) == (3, 9)

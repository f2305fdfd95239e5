"""Zeros, operators and the classical plots against python-control; and the proposed PID."""

import json
import math

import control as ct
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import command

import linkwork as lw
from linkwork.control import PID, Actuator, Linear, close, diagrams, loop_gain, margins, propose_pid, trim

W = np.geomspace(0.01, 20, 30)


def random_model(seed, states, outputs=1, inputs=1, *, direct=True, period=None):
    random = np.random.default_rng(seed)
    a, b, c, d = (random.normal(size=each) for each in np.broadcast([[states], [outputs]], [states, inputs]))
    return Linear(a, b, c, d * direct, period=period)


def same_points(ours, theirs, tolerance=1e-7):
    gaps = abs(np.subtract.outer(ours, theirs)) / (1 + abs(np.asarray(theirs)))
    return len(ours) == len(theirs) and (not len(ours) or max(gaps.min(0).max(), gaps.min(1).max()) < tolerance)


@given(st.integers(0, 999), st.integers(2, 7), st.integers(1, 2), st.integers(1, 2), st.booleans())
def test_zeros_are_python_controls(seed, states, outputs, inputs, direct):
    model = random_model(seed, states, outputs, inputs, direct=direct)
    assert same_points(model.zeros, model.to_control().zeros())


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_zeros_at_infinity_stay_there_in_any_units(scale):
    model = Linear.from_transfer(np.poly([-2 * scale]), np.poly(-scale * np.arange(3, 10)))
    assert model.zeros == pytest.approx([-2 * scale])


def test_sampling_a_double_integrator_adds_a_zero_at_minus_one():
    assert Linear.from_transfer([1], [1, 0, 0]).sampled(1e-4).zeros == pytest.approx([-1])


@pytest.mark.parametrize("period", [None, 0.1])
@pytest.mark.parametrize(
    "formula",
    [
        lambda g, h: g + h,
        lambda g, h: 2 - g * h,
        lambda g, h: -g - np.float64(3) * h,
        lambda g, h: g / (1 + g * h),
        lambda g, h: 1 / g + h / 4,
        lambda g, h: g.feedback(h),
        lambda g, h: g.feedback(h, sign=1).feedback(),
    ],
)
def test_operators_are_python_controls(formula, period):
    models = [random_model(seed, 3, period=period) for seed in (1, 2)]
    theirs = formula(*(each.to_control() for each in models))
    assert formula(*models).response(W)[:, 0, 0] == pytest.approx(theirs.frequency_response(W).complex, rel=1e-8)


def test_models_with_several_signals():
    g, h = random_model(1, 3, 2, 3), random_model(2, 2, 3, 2)
    theirs = ct.feedback(g.to_control(), h.to_control()).frequency_response(W).complex
    assert g.feedback(h)["y2", 0].response(W)[:, 0, 0] == pytest.approx(theirs[1, 0])
    assert (g * h).response(W) == pytest.approx(g.response(W) @ h.response(W))
    for bad in (lambda: g + h, lambda: 1 / g, lambda: g["y3", 0], lambda: g.feedback(g), lambda: diagrams(g)):
        with pytest.raises(lw.InputError):
            bad()


@pytest.mark.parametrize("period", [None, 0.05])
def test_the_plots_data_are_python_controls(period):
    loop = Linear.from_transfer([8, 4], [1, 3.2, 9, 6, 0])
    loop = loop.sampled(period, delay=2 * period) if period else loop
    found, theirs = diagrams(loop), loop.to_control()
    response = theirs.frequency_response(found.frequencies)
    assert found.response == pytest.approx(response.complex, rel=1e-7)
    assert found.magnitude == pytest.approx(20 * np.log10(response.magnitude))
    assert found.phase == pytest.approx(np.degrees(np.unwrap(response.phase)), abs=1e-5)
    some = slice(1, None, 50)
    loci = ct.root_locus_map(theirs, found.factors[some]).loci
    assert all(same_points(*pair, 1e-5) for pair in zip(found.locus[some], loci, strict=True))
    step = ct.step_response(ct.feedback(theirs), found.step.t)
    assert found.step.y == pytest.approx(step.outputs, abs=1e-8)
    assert abs(found.step.y[-1] - 1) < 0.01


SPRING = lw.ode({"x": "v", "v": "force - 16*x - 0.2*v"}, inputs=["force"])
POLE = lw.chain([lw.Link.rod(2, 1, motor=True)])
SERVO = lw.ode({"angle": "speed", "speed": "50*volts - 10*speed"}, inputs=["volts"])


@pytest.mark.parametrize(
    ("plant", "measure", "options"),
    [
        (SPRING, "x", {}),
        (SPRING, "x", {"period": 0.01, "delay": 0.015}),
        (SERVO, "speed", {"period": 0.002, "actuators": {"volts": Actuator(lag=0.01)}}),
        (SERVO, "angle", {"period": 0.01}),
        (POLE, "theta1", {"period": 0.005, "delay": 0.01, "about": trim(POLE, {"theta1": math.pi})}),
        (lw.ode({"x": "-x - u"}, inputs=["u"]), "x", {"period": 0.1, "delay": 2}),
    ],
)
def test_a_proposed_pid_has_its_margin_and_reaches_its_target(plant, measure, options):
    pid = propose_pid(plant, measure, **options)
    theirs = loop_gain(plant, pid, **options).to_control()
    frequencies = np.geomspace(1e-3, math.pi / options.get("period", 1e-3), 20_000)
    assert abs(ct.stability_margins(theirs.frequency_response(frequencies), returnall=True)[1]).min() >= 45
    loop = close(plant, pid, **{key: x for key, x in options.items() if key != "about"})
    run = lw.simulate(loop, {measure: pid.target}, until=200, method="stiff", inputs={"pid.target": pid.target + 0.01})
    assert run[measure][-1] == pytest.approx(pid.target + 0.01, abs=1e-5)


def test_a_crossover_can_be_asked_for():
    assert margins(loop_gain(SERVO, propose_pid(SERVO, "angle", crossover=7))).crossover == pytest.approx(7, rel=1e-3)
    with pytest.warns(lw.LinkworkWarning, match="crosses over at 200 rad/s"):
        propose_pid(SERVO, "angle", period=0.02, crossover=200)


@pytest.mark.parametrize(
    ("plant", "measure", "options", "message"),
    [
        (POLE, "theta1", {"period": 0.01, "delay": 0.2, "about": {"theta1": math.pi}}, "too fast for 0.205 s"),
        (lw.ode({"x": "u - x", "y": "y + u"}, inputs=["u"]), "x", {}, "does not show in x"),
        (lw.ode({"x": "v", "v": "a", "a": "j", "j": "u"}, inputs=["u"]), "x", {}, "more than one derivative"),
    ],
)
def test_it_says_why_no_pid_will_do(plant, measure, options, message):
    with pytest.raises(lw.LinkworkError, match=message):
        propose_pid(plant, measure, **options)


def test_a_loop_that_leaves_an_angle_to_drift_is_stable():
    assert margins(loop_gain(SERVO, PID(measure="speed", kp=0.2, ki=1), period=0.01)).stable


@pytest.mark.parametrize(
    ("example", "measure"), [("dc-motor", "omega"), ("spring-mass-damper", "under"), ("kanto-rigid", "theta1")]
)
def test_the_command_writes_a_scenario_with_the_pid(example, measure, tmp_path):
    done = command("design", example, "--measure", measure, "--out", tmp_path, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["proposed"]["phase"] >= math.radians(45)
    assert "data:image/png" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with Image.open(tmp_path / "proposed.png") as picture:
        assert np.array(picture.convert("L")).std() > 10
    loop = lw.load(tmp_path / "proposed.toml")
    run = lw.simulate(loop, until=0.3 if example == "dc-motor" else 30, method="stiff")
    assert run[measure][-1] == pytest.approx(loop.defaults["proposed.target"], rel=0.01)


def test_the_commands_step_is_that_of_the_real_loop():
    from linkwork.scenario.commands.design import _diagrams
    from linkwork.scenario.loading import open_scenario

    scenario = open_scenario("kanto-rigid", {"wind": 0, "tilt": 0, "theta1.noise": 0, "delay": 0.035})
    t, y, _ = _diagrams(scenario, scenario.loops.trim, "torque", "theta1").step
    run = lw.simulate(scenario.system, until=t[-1], times=t, inputs={"pid.target": math.pi + 1e-5})
    assert (run["theta1"] - math.pi) / 1e-5 == pytest.approx(y, abs=1e-3)


TWO_TANKS = """format = 1
[equations]
x = "u - x + 2*y"
y = "w + y + 0.3*x"
[inputs]
u = 0
w = 0
[params]
"second.kp" = 9
[[controller]]
name = "first"
kind = "pid"
drives = "u"
measure = "x"
kp = 3
[[controller]]
name = "second"
kind = "pid"
part_of = "first"
drives = "w"
measure = "y"
kp = 5
ki = 2
"""


@pytest.mark.parametrize(("drive", "measure", "own"), [("u", "x", "first"), ("w", "y", "second")])
def test_a_proposal_keeps_the_loops_on_other_inputs(drive, measure, own, tmp_path):
    (path := tmp_path / "two.toml").write_text(TWO_TANKS, encoding="utf-8")
    summary = json.loads(command("design", path, "--drives", drive, "--out", tmp_path / "out", "--json").stdout)
    assert (summary["measure"], summary["loop"]["title"]) == (measure, own)
    assert summary["proposed"]["phase"] >= math.radians(45)
    loop = lw.load(tmp_path / "out" / "proposed.toml")
    assert not {"u", "w"} & set(loop.inputs)
    assert drive == "w" or loop.params["proposed_second.kp"] == 9
    assert lw.simulate(loop, until=60, method="stiff")[measure][-1] == pytest.approx(0.1, rel=0.01)


def test_a_plant_without_a_controller_takes_its_loops_timing(tmp_path):
    text = 'format = 1\n[equations]\ngap = "u - gap"\n[inputs]\nu = 2e-6\n[start]\ngap = 2e-6\n[loop]\nperiod = 0.1'
    (path := tmp_path / "small.toml").write_text(text, encoding="utf-8")
    done = command("design", path, "--measure", "gap", "--set", "loop.period=0.02", "--out", tmp_path / "out", "--json")
    assert (done.stderr, json.loads(done.stdout)["proposed"]["period"]) == ("", 0.02)
    assert lw.load(tmp_path / "out" / "proposed.toml").defaults["proposed.target"] == pytest.approx(2.2e-6)


@pytest.mark.parametrize("turn", [1e-3, 0, -1e-3])
def test_the_phase_passes_undamped_poles_and_zeros_as_it_would_damped_ones(turn):
    def phases(damping):
        found = diagrams(Linear.from_transfer(np.polymul([1, damping, 9], [turn, 1]), [1, damping, 1, 0]))
        return np.interp([0.5, 2, 5], found.frequencies, found.phase)

    assert np.diff(phases(0)) == pytest.approx(np.diff(phases(1e-3)), abs=0.5)

import csv
import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from support import SAMPLES, command

import linkwork as lw
from linkwork.control import PID, Actuator, Sensor, close, performance, trim
from linkwork.control.metrics.performance import controlled_inputs
from linkwork.scenario.commands.trials import resolved, swept
from linkwork.scenario.loading import open_scenario
from linkwork.scenario.source import examples

pytestmark = pytest.mark.xdist_group("compare")  # One worker makes the comparison that they share.
SAMPLE, ODD = SAMPLES / "format1-loop.toml", "=<i>a&$b$"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    done = command("compare", SAMPLE, "--out", out, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return out, json.loads(done.stdout)


def test_the_scores_are_those_of_the_same_loop_made_in_python(compared):
    plant = lw.chain([lw.Link.rod(1, 1, motor=True)], base="sliding", forces=[lw.Drag("link1", 0.1)])
    resting = trim(plant, {"theta1": math.pi, "base.ax": 0, "wind": 2}).inputs
    plant, torque = replace(plant, resting_inputs=tuple(resting.values())), resting["link1.torque"]
    pid = PID(drives="link1.torque", measure="theta1", target=math.pi, offset=torque, kp=math.degrees(0.3), kd=3)
    hardware = {"sensors": {"theta1": Sensor(noise=math.radians(0.1))}}
    hardware["actuators"] = {"link1.torque": Actuator(limits=(-4, 5), lag=0.005)}
    loop = close(plant, pid, period=0.02, delay=0.01, seed=3, **hardware)
    changing = {
        "inputs": {"wind": lw.signals.gusts(2, seed=3)},
        "params": {"link1.mass": 1 + lw.signals.step(0.1, at=1)},
    }
    scores = performance(lw.ensemble(loop, {"theta1": np.radians([170] * 5)}, until=3, **changing), "theta1 - pi")
    first, weak, _ = compared[1]["controllers"]
    assert (first["name"], first["held"], first["survival"]) == (ODD, 1, 3)
    assert (first["rms"], first["effort"]) == pytest.approx((scores.rms.mean(), scores.effort.mean()), rel=1e-6)
    assert (weak["held"], weak["ends"]) == (0, {"=down<": 5})
    assert compared[1]["uncontrolled"]["survival"] < weak["survival"] < 2


def test_a_fallen_trial_has_no_score_in_any_table(compared):
    out, summary = compared
    scores = ("rms", "peak", "effort", "saturated")
    for row in (summary["controllers"][1], summary["uncontrolled"]):
        assert [row[key] for key in scores] == [None] * 4
    assert summary["uncontrolled"]["while_running"]["effort"] == 0
    for name in ("comparison.csv", "trials.csv"):
        rows = list(csv.DictReader((out / name).read_text().splitlines()))
        fallen = {row[key] for row in rows if float(row["held"]) == 0 for key in scores}
        assert fallen in ({""}, {"nan"})
        assert all(float(row["rms"]) > 0 for row in rows if float(row["held"]) == 1)


def test_the_report_opens_with_the_conditions_and_the_verdict(compared):
    out, summary = compared
    opening = (out / "report.html").read_text().partition("<table>")[0]
    assert re.findall("<h2>(.*)</h2>", opening) == ["Conditions", "Verdict", "Scores"]
    for words in ("5, each of 3 s", "gusts, mean 2 m/s", "delay 0.01 s", "limits -4 to 5 N*m", "succeeded in 5 of 5"):
        assert words in opening
    # Five of five leaves room for a share as low as 5 / (5 + 1.96^2).
    assert summary["controllers"][0]["held_interval"] == pytest.approx([0.5655, 1], abs=1e-4)
    assert summary["sweep"]["intervals"]["weak"][-1] == pytest.approx([0, 0.4345], abs=1e-4)


def test_the_sweep_goes_on_until_all_fail(compared):
    held = np.array(list(compared[1]["sweep"]["held"].values())).max(axis=0)
    assert held[0] == 1
    assert held[-1] == 0 < held[:-1].min()


def test_a_sweep_of_the_delay_takes_times():
    changes = {"compare.sweep": "delay", "compare.values": ["50 ms", "1 s"], "trials": 2, "until": 10}
    sweep = swept(resolved(open_scenario("kanto-rigid", changes)), progress=False)
    assert (sweep["values"], sweep["held"]["pid"]) == ([0.05, 1], [1, 0])


def test_names_stay_text_and_the_report_needs_no_other_file(compared):
    out, _ = compared
    page = (out / "report.html").read_text()
    assert not re.search("<[ib]>", page)
    assert "=&lt;i&gt;a&amp;$b$" in page
    assert [source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image"] * 3
    for name in ("comparison.csv", "trials.csv", "held.csv"):
        cells = {cell for row in csv.reader((out / name).read_text().splitlines()) for cell in row}
        assert f"'{ODD}" in cells
        assert not any(cell.startswith("=") for cell in cells)


def test_a_summary_repeats_its_comparison(compared, tmp_path):
    out, summary = compared
    done = command("compare", out / "summary.json", "--out", tmp_path, "--json", "--no-sweep")
    assert json.loads(done.stdout)["controllers"] == summary["controllers"]


def test_gains_that_are_too_weak_give_a_fallen_pole_and_no_error(tmp_path):
    weak = [f"--set=pid.{each}" for each in ("kp=20", "ki=1.5", "kd=5")]
    done = command("run", "kanto-rigid", *weak, "--set=animation.format=none", "--out", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert 'stopped by "fallen" at t = ' in done.stdout
    assert "(" not in (tmp_path / "trajectory.csv").read_text()


def test_set_reaches_into_controllers_signals_and_weights():
    changes = {"controller": "lqr", "wind.mean": "3 m/s", "delay": "20 ms", "torque.limits": 900, "tilt": "1 deg"}
    loop = open_scenario("kanto-rigid", changes).system
    assert (loop.params["loop.delay"], loop.params["torque.limit"]) == (0.02, 900)
    assert lw.simulate(loop, until=0.01)[["wind.mean", "tilt"]][0] == pytest.approx([3, math.radians(1)])
    stiffer = open_scenario("kanto-rigid", changes | {"lqr.state_cost.tilt": 1e5}).system
    assert stiffer.params["lqr.gain.theta1"] > 5 * loop.params["lqr.gain.theta1"]
    assert lw.load(SAMPLE, controller="lqr").params["lqr.gain.omega1"] == 4


@pytest.mark.parametrize("wind", [0, 3])
def test_a_steady_wind_is_neither_trimmed_away_nor_driven(wind):
    steady = open_scenario("kanto-rigid", {"wind": wind})
    assert steady.loops.trim.inputs == open_scenario("kanto-rigid", {"wind.mean": wind}).loops.trim.inputs
    run = lw.simulate(steady.system, until=10)
    assert (run["wind"] == wind).all()
    assert abs(run["tilt"][-1]) < math.radians(0.1)


def test_a_controller_drives_a_motor_that_has_a_value_and_not_a_wind_that_has_none(tmp_path):
    path = tmp_path / "draughty.toml"
    undeclared = re.sub(r"(drives|free) = .*", "", examples()["cart-pole-swing-up"].read_text())
    path.write_text(undeclared + '[[drag]]\nlink = "pole"\narea = 0.01')
    with pytest.warns(lw.LinkworkWarning, match="cart.force = 0.5 has no effect: the trim changes it to"):
        assert controlled_inputs(open_scenario(path, {"cart.force": 0.5}).system) == ["cart.force"]


@pytest.mark.parametrize(
    ("inputs", "fixed", "expected"),
    [
        ("u = 0\nload = 2", "x = 1", {"u": 3, "load": 2}),
        ("u = 0\nload = 0", "x = 1, load = 2", {"u": 3, "load": 2}),
        ("u = 0\nload = 5", "x = 1, load = 2", {"u": 3, "load": 5}),
    ],
)
def test_the_inputs_that_a_scenario_gives_outlast_its_trim(tmp_path, inputs, fixed, expected):
    path = tmp_path / "tank.toml"
    trimmed = f'[trim]\nfixed = {{ {fixed} }}\nfree = "u"'
    path.write_text(f'format = 1\n[equations]\nx = "u - x - load"\n[inputs]\n{inputs}\n{trimmed}')
    run = lw.simulate(lw.load(path), until=1)
    assert {name: run[name][0] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("controller", ["lqr", "lqg"])
def test_the_double_inverted_pendulum_arrives_upright(controller):
    run = lw.simulate(lw.load("double-inverted", controller=controller), until=12, dt=0.005)
    assert run.final[:3] == pytest.approx([0.5, math.pi, math.pi], abs=0.01)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pid.measure": "tlt"}, 'pid.measure: unknown signal "tlt". Did you mean "tilt"'),
        ({"period": 0}, "loop.period must be above zero"),
        ({"pid.period": 0}, "pid.period must be above zero"),
        ({"controller": "lqr", "lqr.state_cost": [1, 2, 3]}, r"lqr.state_cost has the shape \(3,\)"),
        ({"controller": "lqr", "lqr.input_cost": 0}, "lqr.input_cost must be above zero"),
        ({"controller": "lrq"}, 'loop.controller: unknown controller "lrq"'),
        ({"pid.kp": "3 m"}, 'pid.kp is "3 m", but needs N'),
        ({"lqr.kp": 3}, "lqr.kp is not for a controller of the kind LQR"),
        ({"pid.kq": 3}, 'unknown parameter "pid.kq"'),
        ({"pid.anti_windup": "no"}, "anti_windup must be true or false"),
        ({"pid.target": "pid"}, "pid is in no loop"),
        ({"pid.part_of": "nobody"}, "pid is in no loop"),
        (
            {"pid.measure": "pole.reaction_x", "pid.target": 0, "pid.kp": 1, "pid.ki": 0, "pid.kd": 0, "delay": 0}
            | {"pid.filter": 0},
            "algebraic loop",
        ),
        ({"sensor1.name": "nothing"}, 'sensor1.name: unknown signal "nothing"'),
        ({"size": "huge"}, 'kanto.size: unknown size "huge"'),
        ({"trim.fixed.torque": 0}, "trim.fixed: no equilibrium was found"),
    ],
)
def test_a_bad_loop_is_refused_by_name(changes, message):
    with pytest.raises(lw.InputError, match=message):
        open_scenario("kanto-rigid", changes)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cart-pole"], "there is no [[controller]]"),
        (["kanto-rigid", "--trials", 0], "compare.trials must be"),
        (["kanto-rigid", "--set", "compare.error=tlit"], "compare.error"),
        (["kanto-rigid", "--set", "compare.sweep=wnd.mean", "--set", "compare.step=1"], "compare.sweep"),
    ],
)
def test_a_bad_comparison_is_refused_and_writes_nothing(arguments, words, tmp_path):
    done = command("compare", *arguments, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert words in done.stderr

"""A setting takes effect, or says that it does not."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import command
from typer.testing import CliRunner

import linkwork as lw
from linkwork.cli.commands import app
from linkwork.control import LQR, PID, Actuator, Sensor, close
from linkwork.scenario.loading import open_scenario

SPRING = """[equations]\nx = "v"\nv = "force + push - k*x - v"\n[params]\nk = 10\nspare = 1
[inputs]\nforce = 0\npush = 0\n[run]\nuntil = 0.1\n[animation]\nformat = "none"\n"""
LOOP = f"""{SPRING}[loop]\nperiod = 0.01
[[controller]]\nname = "pid"\ndrives = "force"\nmeasure = "x"\nkp = 1
[[controller]]\nname = "lqr"\ndrives = "force"\nperiod = 0.02
[compare]\nerror = "x"\ntrials = 2\nvary = {{ k = [9, 11] }}
[tune]\ncontroller = "pid"\ncost = "x^2"\nbounds = {{ pid.kp = [0, 2] }}\ngenerations = 1\n"""
ARM = '[[link]]\nshape = "rod"\nlength = 1\nmass = 1\n'


def spring(force=0.0):
    return lw.ode({"x": "v", "v": "force + push - 10*x - v"}, inputs={"force": force, "push": 0.0})


def pid(**options):
    return PID(**{"drives": "force", "measure": "x", "kp": 1} | options)


@pytest.mark.parametrize(
    ("force", "controller", "options", "words"),
    [
        (0, pid(), {"sensors": {"v": Sensor(noise=1)}}, 'sensor on "v" has no effect on pid, which reads x'),
        (0, pid(), {"actuators": {"push": Actuator(limits=1)}}, 'actuator on "push" has no effect'),
        (5, pid(), {}, "force = 5 has no effect, since pid drives"),
        (5, LQR(drives="force", about={"force": 0}), {}, "force = 5 has no effect, since lqr drives"),
        (0, pid(period=0.02), {}, "loop's period has no effect.*pid.period"),
        (0, pid(delay=0), {"delay": 0.1}, "loop's delay has no effect"),
        (0, pid(measure="v", target=pid(drives="push")), {}, "drives has no effect on an outer controller"),
    ],
)
def test_close_says_what_it_has_no_use_for(force, controller, options, words):
    with pytest.warns(lw.LinkworkWarning, match=words):
        close(spring(force), controller, period=0.01, **options)


def test_a_filter_without_a_derivative_says_so():
    with pytest.warns(lw.LinkworkWarning, match=r"pid\.filter has no effect"):
        close(spring(), pid(filter=0.1))


@pytest.mark.parametrize(
    ("controller", "actuator"),
    [(pid(offset=5), Actuator()), (pid(), Actuator(lag=1)), (LQR(drives="force", about=[0.5, 0]), Actuator())],
)
def test_a_value_that_the_loop_starts_from_is_silent(controller, actuator):
    loop = close(spring(5), controller, period=0.01, actuators={"force": actuator})
    assert lw.simulate(loop, [0.5, 0], until=0.01)["force"][0] == pytest.approx(5, abs=0.5)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("mine.toml")


@pytest.mark.parametrize(
    ("text", "changes", "words"),
    [
        (LOOP, {"force": 5}, "force = 5 has no effect, since pid drives"),
        (LOOP, {"sensor.v": {"noise": 1}}, 'sensor on "v" has no effect on pid'),
        (LOOP, {"lqr.gain.z": 1}, 'unknown parameter "lqr.gain.z". Did you mean .* does not run now'),
        (SPRING + '[trim]\nfixed = { x = 1 }\nfree = "force"', {"force": 5}, "the trim changes it to 10"),
        (SPRING + "[loop]\ndelay = 0.1", {}, r"\[loop\] has no effect without"),
        (SPRING + '[[actuator]]\nname = "force"\nlimits = 1', {}, r"\[\[actuator\]\] has no effect without"),
        (SPRING + '[[sensor]]\nname = "x"\nnoise = 1', {}, r"\[\[sensor\]\] has no effect without"),
        (SPRING + "[firmware]\ngain = 1", {}, r"\[firmware\] has no effect"),
        (ARM + '[units]\ntheta1 = "deg"', {}, r"\[units\] has no effect on theta1"),
        ('[kanto]\nmodel = "rigid"\nlinks = 16', {}, "links and bow have no effect"),
    ],
)
def test_a_scenario_says_what_it_has_no_use_for(file, text, changes, words):
    file.write_text(text)
    with pytest.warns(lw.LinkworkWarning, match=words):
        open_scenario(file, changes)


def test_an_unknown_parameter_of_a_controller_that_has_none_is_refused(file):
    file.write_text(SPRING + '[[controller]]\nname = "own"\nkind = "custom"\ndrives = "force"\nupdate = "-x"')
    with pytest.raises(lw.InputError, match=r'unknown parameter "own\.k"'):
        open_scenario(file, {"own.k": 3})


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (LOOP, "run --set lqr.input_cost=2", 'the controller that runs is "pid". Add --set controller=lqr'),
        (LOOP, "run --set lqr.gain.x=2", "Add --set controller=lqr"),
        (LOOP, "run --set controller=none --set delay=0.1", "no controller runs"),
        (LOOP, "run --set controller=lqr --set period=0.05", "Set lqr.period instead"),
        (LOOP, "run --set trials=5", "[compare] is for linkwork compare, and not for run"),
        (LOOP, "run --seed 4", "nothing in the scenario is drawn from it"),
        (LOOP, "run --set fps=5", "there is no animation"),
        (SPRING, "run --set x=1 --set guess.x=2", "[start] gives that state its value"),
        (SPRING, "run --set spare=2", "no equation, output or event uses it"),
        (SPRING + "[trim]\nfixed = { push = 2 }", "run --set push=0", "[trim] gives that input its value"),
        (LOOP, "export --set until=5", "not for export"),
        (LOOP, "export --set pid.target=5", "takes its target as an input"),
        (LOOP, "compare --set controller=lqr", "not for compare"),
        (LOOP, "compare --set k=5", "compare.vary draws it"),
        (LOOP, "compare --set compare.step=1", "no effect without compare.sweep"),
        (LOOP, "compare --set compare.sweep=k --set compare.values=[1]", "compare.vary draws it"),
        (LOOP, "tune --set controller=lqr", 'tune.controller is "pid"'),
        (LOOP, "tune --set trials=5", "not for tune"),
        (SPRING, "map --axes x v --window 0 1 0 1 --measure x --size 2 --set x=1", "it is an axis"),
        (SPRING, "map --axes x v --window 0 1 0 1 --measure x --size 2 --no-skip", "only a map of flips"),
        (SPRING, "map --axes x v --window 0 1 0 1 --measure x --size 2 --horizon 1 --set until=2", "--horizon says"),
        (LOOP, "run --set pid.kp=2 --set delay=0.01 --set until=0.2 --set push=1", None),
        (LOOP, "run --set sensor.x={noise=0.1} --seed 4", None),
        (LOOP, "compare --set lqr.input_cost=2 --seed 4 --trials 3 --no-sweep", None),
        (SPRING, "run --set k=2 --set force={signal='noise',period=0.01} --seed 4", None),
    ],
    ids=lambda given: "" if given in (SPRING, LOOP) else str(given)[-40:],
)
def test_a_command_says_which_changes_it_ignores(file, text, line, words, monkeypatch):
    monkeypatch.setattr("linkwork.draw.plots.plot", lambda result, path, **options: path.touch())
    file.write_text(text)
    name, *arguments = line.split()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", lw.LinkworkWarning)
        CliRunner().invoke(app, [name, str(file), *arguments], catch_exceptions=False)
    said = {str(each.message) for each in caught if each.category is lw.LinkworkWarning}
    assert [words in each for each in said] == [True] * bool(words)


def test_a_step_for_a_sweep_takes_the_place_of_its_values(file):
    file.write_text(LOOP.replace("trials = 2", 'sweep = "push"\nvalues = [1, 2]'))
    assert open_scenario(file, {"compare.step": 3}).document.compare.only("values", "step") == {"step": 3}


def test_the_seed_decides_a_mouses_noise():
    gyros = [lw.simulate(open_scenario("mouse", {"seed": seed}).system, until=1e-3)["gyro"][0] for seed in (1, 1, 2)]
    assert gyros[0] == gyros[1] != gyros[2]


def test_a_fit_keeps_the_bounds_of_a_pattern_and_says_which_it_has_no_use_for(file):
    """The data decay at a rate of 3, and the bound stops at 2."""
    file.write_text('[equations]\nx = "-k1*x"\n[params]\nk1 = 1\nc = 0\n[fit]\nbounds = { "k*" = [0, 2], c = [0, 1] }')
    np.savetxt("data.csv", [[t, np.exp(-3 * t)] for t in np.arange(0, 1, 0.02)], header="t x", comments="")
    done = command("fit", file, "data.csv", "--free", "k*", "--set", "until=0.5", "--json")
    assert json.loads(done.stdout)["parameters"]["k1"]["value"] == pytest.approx(2)
    assert "fit.bounds has no effect on what is not free: c." in done.stderr
    assert "setting until has no effect" in done.stderr


def test_the_mouse_says_that_a_setting_does_not_resize_its_maze(tmp_path):
    changes = ["--set=maze.width=32", "--set=maze.height=16", "--set=left.duty=1", "--budget=5"]
    done = command("mouse", *changes, "--time-limit", 0.1, "--no-pictures", "--out", tmp_path)
    budget, duty, width = done.stderr.splitlines()
    assert "--budget has no effect without --mms" in budget
    assert "setting left.duty has no effect" in duty
    assert "maze.width = 32 only changes what the firmware is told: in generated-0 it is 16" in width

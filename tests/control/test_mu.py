"""Mu-synthesis, held against sweeps of plants that python-control samples and closes."""

import ctypes
import itertools
import subprocess

import control
import numpy as np
import pytest

import linkwork as lw
from linkwork.control import Linear, MuSynthesis, close, linearise, loop_gain, trim
from linkwork.control.design.uncertainty import covering
from linkwork.control.export import as_c
from linkwork.scenario.loading import open_scenario

SPRING = lw.ode({"x": "v", "v": "(u - k*x - c*v) / m"}, inputs=["u"], params={"m": 1, "k": 10, "c": 1, "spare": 0})
LAG = lw.ode({"x": "a*x + b*u"}, inputs=["u"], params={"a": 1, "b": 1})
ASKED = {"measure": "x", "bandwidth": 1, "error": 1, "effort": 100, "peak": 2, "floor": 0.01}


def sampled(model, period, delay, z):
    """The plant's exact response at the samples, for a delay of whole periods."""
    return control.c2d(control.ss(model.A, model.B, model.C, model.D), period)(z) * z ** -round(delay / period)


def worst_performance(loop, own, others, asked, period, delay):
    """The peak of [W1 S, W2 K S] over frequency and plants, for the controller in `loop`; each plant must be stable."""
    s = 1j * np.geomspace(1e-4, 0.999 * np.pi / period, 3000)
    z, corner = np.exp(s * period), asked["bandwidth"]
    k = loop.response(s.imag)[:, 0, 0] / sampled(own, period, delay, z)
    on_error = (s / asked["peak"] + corner) / (s + corner * asked["floor"])
    on_effort = (s / (20 * corner) + 1) / (s / (2000 * corner) + 1) * asked["error"] / asked["effort"]
    peaks, turns = [], set()
    for model in (own, *others):
        back = 1 + k * sampled(model, period, delay, z)
        peaks.append((np.hypot(abs(on_error), abs(on_effort * k)) / abs(back)).max())
        # Nyquist's criterion: every stable loop turns as far, but for half a turn for each unstable pole of its plant.
        turns.add(round(np.diff(np.unwrap(np.angle(back))[[0, -1]]).item() / np.pi) - (model.poles.real > 0).sum())
    assert loop.closed().stable
    assert len(turns) == 1
    return max(peaks)


@pytest.fixture(scope="module")
def scenario():
    return open_scenario("kanto-all", {"controller": "mu"})


def test_it_holds_forty_percent_more_and_less_of_the_poles_mass_and_length(scenario):
    masses, lengths = np.tile(np.reshape(np.meshgrid(np.linspace(30, 70, 5), np.linspace(7.2, 16.8, 5)), (2, -1)), 4)
    runs = lw.ensemble(scenario.system, until=30, dt=0.01, params={"pole.mass": masses, "pole.length": lengths})
    assert (runs.outcome == lw.Outcome.REACHED_END).tolist() == [True] * 100


def test_a_frequency_sweep_confirms_the_robust_performance_on_the_pole(scenario):
    plant, upright = scenario.loops.plant, scenario.loops.trim
    asked = {"bandwidth": 0.5, "peak": 5, "floor": 1, "error": np.radians(0.2), "effort": 800}
    ranges = {"pole.mass": (30, 70), "pole.length": (7.2, 16.8)}

    def model(params):
        rest = trim(plant, {"tilt": 0}, free="torque", guess=upright, params=params)
        return linearise(plant, rest, inputs="torque", outputs="theta1", params=params)

    between = np.random.default_rng(0).uniform(*np.transpose(list(ranges.values())), (60, 2))
    others = [model(dict(zip(ranges, each, strict=True))) for each in (*itertools.product(*ranges.values()), *between)]
    design = MuSynthesis(measure="theta1", drives="torque", about=upright, ranges=ranges, **asked)
    loop = loop_gain(plant, design, period=0.01, delay=0.05, about=upright)
    worst, mu = worst_performance(loop, model({}), others, asked, 0.01, 0.05), scenario.system.params["mu.mu"]
    assert 0.9 * mu < worst <= mu < 1


def test_mu_is_tight_where_the_ranges_are_the_coefficients_own():
    """By its definition, ranges that are wider by 1 / mu give a worst performance of mu."""
    design = MuSynthesis(**ASKED, ranges={"m": (0.7, 1.3), "k": (7, 13)})
    mu = close(SPRING, design, period=0.01, delay=0.02).params["musynthesis.mu"]
    shares = np.linspace(-0.3, 0.3, 13) / mu
    others = [Linear.from_transfer([1], [1 + a, 1, 10 * (1 + b)]) for a, b in itertools.product(shares, shares)]
    loop, own = loop_gain(SPRING, design, period=0.01, delay=0.02), Linear.from_transfer([1], [1, 1, 10])
    assert mu < 1
    assert worst_performance(loop, own, others, ASKED, 0.01, 0.02) == pytest.approx(mu, rel=0.02)


def test_a_pole_may_cross_the_axis_within_the_ranges():
    loop = close(LAG, MuSynthesis(**ASKED, target=1, ranges={"a": (-1, 1)}), period=0.01)
    runs = lw.ensemble(loop, until=20, params={"a": np.linspace(-1, 1, 7)})
    assert runs.final[:, 0] == pytest.approx(1, abs=ASKED["floor"])


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-11), ("float", 1e-4)])
def test_exported_code_in_the_loop_gives_the_built_in_run(precision, tolerance, tmp_path):
    design, real = MuSynthesis(**ASKED, target=1, ranges={"a": (1, 2)}), np.dtype(precision[0])
    source = as_c(LAG, design, name="c", precision=precision, period=0.01)
    (tmp_path / "c.h").write_text(source.header)
    (tmp_path / "c.c").write_text(source.code)
    subprocess.run(["cc", "-std=c99", "-shared", "-fPIC", "c.c", "-o", "c.so", "-lm"], cwd=tmp_path, check=True)
    library, state, out = ctypes.CDLL(str(tmp_path / "c.so")), np.zeros(1000), np.zeros(1, real)
    settings = ctypes.byref(ctypes.c_char.in_dll(library, "c_defaults"))
    stepper, found = lw.Stepper(LAG, 0.01, dt=0.01), []
    for _ in range(300):
        inputs = np.array([stepper["x"][0] if key == "x" else 1 for key in source.fields["inputs"]], real)
        library.c_step(state.ctypes, settings, inputs.ctypes, out.ctypes)
        stepper.step(out)
        found.append(stepper["x"][0])
    run = lw.simulate(close(LAG, design, period=0.01), until=3, dt=0.01)
    assert abs(run["x"][1:] - found).max() < tolerance < 0.5 < run["x"][-1]


def test_the_cover_has_an_interval_for_each_physical_coefficient():
    models = [linearise(SPRING, outputs="x", params={"m": m, "k": k}) for m in (1, 2, 3) for k in (5, 15)]
    found = covering(models, 1.0)
    assert found.centre == pytest.approx(np.array([[0, 0, 1], [2, 1, 10]]) / 2)
    assert len(found.directions) == 2
    assert abs(found.directions).sum(axis=0) == pytest.approx(np.array([[0, 0, 0], [1, 0, 5]]) / 2, abs=1e-12)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"effort": 3, "ranges": {"a": (1, 2)}}, ["robust performance, though each plant that was tried is stable"]),
        ({"ranges": {"a": (1, 90)}}, ["is unstable with a = ", "does not assure robust stability"]),
    ],
)
def test_it_warns_of_what_it_misses(changes, expected):
    with pytest.warns(lw.LinkworkWarning) as caught:
        loop = close(LAG, MuSynthesis(**ASKED | changes), period=0.01, delay=0.02)
    assert [text in str(each.message) for text, each in zip(expected, caught, strict=True)] == [True] * len(expected)
    assert f"mu = {loop.params['musynthesis.mu']:.3g}, which is not under 1" in str(caught[-1].message)


def test_a_range_that_changes_nothing_is_named():
    with pytest.warns(lw.LinkworkWarning, match="ranges of spare changes nothing"):
        close(SPRING, MuSynthesis(**ASKED, ranges={"spare": (0, 1)}), period=0.01)


@pytest.mark.parametrize(
    ("plant", "ranges", "message"),
    [
        (LAG, {}, "ranges must give .* use HInfinity"),
        (LAG, {"c": (0, 1)}, 'unknown parameter "c"'),
        (LAG, {"b": (-1, 1)}, "ranges hold a plant that no controller was found to stabilise"),
        (lw.ode({"x": "b*u"}, inputs=["u"], params={"b": 1}), {"b": (1, 2)}, "imaginary axis"),
        (lw.ode({"x": "b*u - x", "y": "y"}, inputs=["u"], params={"b": 1}), {"b": (1, 2)}, "cannot be stabilised"),
    ],
)
def test_bad_input_is_refused(plant, ranges, message):
    with pytest.raises(lw.InputError, match=message):
        close(plant, MuSynthesis(**ASKED, ranges=ranges), period=0.01)

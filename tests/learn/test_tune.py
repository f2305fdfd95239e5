import math

import numpy as np
import pytest

import linkwork as lw
from linkwork.control import PID, Sensor, close
from linkwork.learn.tune.objective import Objective, with_cost

REGULATED = lw.ode({"x": "v", "v": "u"}, inputs=["u"])
THROW = {"x": "speed*cos(angle)", "y": "speed*sin(angle) - 9.81*t"}


def throw(**options):
    landing = lw.Event("y", direction=-1, stop=True)
    return lw.ode(THROW, params={"speed": 10, "angle": 0.3}, events=landing, **options)


@pytest.mark.parametrize(("search", "tolerance"), [("cma", 1e-3), ("gradient", 1e-5), ("auto", 1e-5)])
def test_tuning_finds_the_gains_of_the_linear_quadratic_regulator(search, tolerance):
    loop = lw.ode({"x": "v", "v": "-kp*x - kd*v"}, params={"kp": 3, "kd": 3})
    bounds, running = {"k*": (0.05, 20)}, "x^2 + v^2 + (kp*x + kd*v)^2"
    found = lw.tune(loop, bounds, running=running, x0=np.eye(2), until=40, search=search, generations=60)
    assert found.values == pytest.approx({"kp": 1, "kd": math.sqrt(3)}, abs=tolerance)
    assert found.cost == pytest.approx(math.sqrt(3), rel=1e-6)
    assert (np.diff(found.history) <= 0).all()


def test_a_gradient_includes_the_shift_of_the_event_that_stops_the_run():
    found = lw.tune(throw(), {"angle": (0.1, 1.4)}, "-x", x0={"y": 2}, until=5, search="gradient")
    assert found.values["angle"] == pytest.approx(math.atan(10 / math.sqrt(100 + 4 * 9.81)), abs=1e-6)


def test_the_gradient_of_a_sampled_loop_agrees_with_differences():
    loop = close(
        REGULATED, PID(measure="x", kp=4, ki=1, kd=2, limits=3), period=0.05, sensors={"x": Sensor(noise=0.01)}
    )
    job = lw.ensemble(loop, [[1, 0], [0, 2]], until=3, dt=0.05)._job.extended(with_cost(loop, "x^2 + pid.i", "u^2"))
    objective = Objective(job, ["pid.kp", "pid.kd", "pid.target", "v"], None, 1, None)
    at = objective.start()
    differences = (objective(at + 1e-6 * np.eye(4)) - objective(at - 1e-6 * np.eye(4))).mean(axis=1) / 2e-6
    assert objective.gradient()(at)[1] == pytest.approx(differences, rel=1e-6)


def test_a_candidate_that_spins_ever_faster_is_given_up_unless_it_is_ahead():
    spinning = lw.ode({"x": "cos(q)", "q": "w", "w": "a*w"}, params={"a": 0})
    steps = []

    def cost(runs, sign=1):
        steps.append(runs.steps.max())
        return sign * runs["w"]

    options = {"x0": {"w": 1}, "until": 1, "generations": 1, "spread": 1, "search": "cma", "method": "rk45"}
    assert lw.tune(spinning, {"a": (-1, 30)}, cost, **options).values["a"] <= 0
    assert 10_000 < max(steps) <= 20_000
    fastest = lw.tune(spinning, {"a": (-1, 13)}, lambda runs: cost(runs, -1), params={"a": 9}, **options)
    assert fastest.cost == pytest.approx(-math.exp(fastest.values["a"]), rel=1e-6)
    assert fastest.values["a"] > 11.5
    assert max(steps) > 20_000


def test_a_cost_may_be_a_function_of_the_runs_and_trials_may_draw_their_values():
    found = lw.tune(
        lw.ode({"x": "a - b"}, params={"a": 0, "b": 0}),
        {"a": (0, 9)},
        lambda runs: (runs["x"] ** 2).max(axis=1),
        times=[0.5, 1],
        trials=400,
        vary={"b": (2, 4)},
        generations=25,
    )
    assert (found.values["a"], found.cost, found.unseen[0]) == pytest.approx((3, 1 / 3, 1 / 3), rel=0.12)
    assert found.unseen[0] != found.cost


def test_candidates_that_are_not_a_number_do_not_poison_the_search():
    system = lw.ode({"x": "sqrt(a - 4)"}, params={"a": 3})
    found = lw.tune(system, {"a": (0, 5)}, "(x - 0.5)^2", until=1)
    assert math.isnan(found.initial_cost)
    assert found.values["a"] == pytest.approx(4.25)
    with pytest.raises(lw.LinkworkError, match=r"no values tried gave a finite cost.*broke down"):
        lw.tune(system, {"a": (0, 3.5)}, "x", until=1)
    with pytest.raises(lw.LinkworkError, match="the run is sound"):
        lw.tune(system, {"a": (4.5, 5)}, "log(-x)", until=1)


def test_an_interrupted_search_keeps_its_best_and_goes_on_to_the_same_end(tmp_path):
    calls = []

    def cost(runs):
        calls.append(len(runs))
        if len(calls) == 8:
            raise KeyboardInterrupt
        return -runs["x"]

    def search(**options):
        return lw.tune(
            throw(), {"angle": (0.1, 1.4), "speed": (1, 12)}, cost, until=5, generations=12, seed=4, **options
        )

    with pytest.warns(lw.LinkworkWarning, match="interrupted"):
        cut = search(checkpoint=tmp_path / "search.npz")
    assert cut.interrupted
    assert cut.cost < cut.initial_cost
    resumed = search(checkpoint=tmp_path / "search.npz")
    assert len(calls) == 8 + 2 + 6
    assert resumed.values == search(threads=1).values


def test_a_file_of_the_users_own_is_no_checkpoint(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(lw.InputError, match="no checkpoint"):
        lw.tune(throw(), {"angle": (0, 1)}, "-x", until=5, checkpoint=tmp_path / "notes")


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        ({"angle": (1, 0)}, {}, r"bounds.angle must be \(lower, upper\)"),
        ({"angel": (0, 1)}, {}, 'unknown parameter "angel". Did you mean "angle"'),
        ({}, {}, "bounds must name from 1"),
        ({"angle": (0, 1)}, {"vary": {"angle": (0, 1)}}, "which is tuned"),
        ({"angle": (0, 1)}, {"running": "z"}, "running at"),
        ({"speed.at": (0, 1)}, {"search": "gradient", "params": {"speed": lw.signals.step(9)}}, "when something jumps"),
    ],
)
def test_a_bad_search_is_refused_by_name(bounds, options, message):
    with pytest.raises(lw.InputError, match=message):
        lw.tune(throw(), bounds, "-x", until=5, **options)

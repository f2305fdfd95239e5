"""What the library returns can be copied and pickled, and the copy works as the original does."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import linkwork as lw
from linkwork import control
from linkwork.solve.backends import in_place

WAYS = {"copy": copy.copy, "deepcopy": copy.deepcopy, "pickle": lambda given: pickle.loads(pickle.dumps(given))}
each_way = pytest.mark.parametrize("duplicate", WAYS.values(), ids=WAYS)

CART = lw.ode({"x": "v", "v": "u + push - k*x - v/5"}, inputs=["u", "push"], params={"k": 1})
PID = control.PID(measure="x", drives="u", kp=2, ki=1, target=lw.signals.step(0.2))
LOOP = control.close(CART, PID, period=0.05, delay=0.15, sensors={"x": control.Sensor(noise=0.1)})


def under_way(members=11):
    """With an integral, a delay line, noise and a changed parameter."""
    stepper = lw.Stepper(LOOP, 0.1, [1, 0], params={"k": np.linspace(1, 2, members)}, watch=["u"])
    stepper.set({"k": 5}, 0)
    for _ in range(4):
        stepper.step({"push": 1})
    return stepper


def future_of(stepper):
    seen = []
    for number in range(8):
        if number == 4:
            stepper.reset(which=0)
        stepper.step()
        seen.append(stepper[["t", "x", "v", "u", "k", "push"]])
    return np.array(seen)


@each_way
@pytest.mark.parametrize("members", [1, 11])
def test_a_copy_of_a_stepper_has_the_same_future_and_its_own_members(duplicate, members):
    stepper, expected = under_way(members), future_of(under_way(members))
    twin = duplicate(stepper)
    assert np.array_equal(future_of(twin), expected)
    assert stepper.t == pytest.approx(0.4)
    assert np.array_equal(future_of(stepper), expected)


@each_way
def test_a_stepper_and_its_copy_exchange_snapshots(duplicate):
    stepper = under_way()
    twin = duplicate(stepper)
    twin.step()
    stepper.restore(duplicate(twin.snapshot()))
    assert np.array_equal(future_of(stepper), future_of(twin))
    with pytest.raises(lw.InputError, match="must be of this Stepper"):
        under_way().restore(twin.snapshot())


def test_a_stepper_goes_on_in_another_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(pool.submit(future_of, under_way()).result(), future_of(under_way()))


def test_a_stepper_from_another_version_is_refused(monkeypatch):
    saved = pickle.dumps(under_way())
    monkeypatch.setattr(in_place, "__version__", "9.9")
    with pytest.raises(lw.InputError, match="pickled by another version"):
        pickle.loads(saved)


def final(system):
    return lw.simulate(system, [1, 0], until=0.5).final


def between_samples(result):
    return result.at([0.13, 0.2])[list(result.system.names)]


def fitted():
    run = lw.simulate(CART, [1, 0], until=4, every=0.1, params={"k": 1.5})
    return lw.fit(CART, {"t": run.t, "x": run["x"]}, ["k"])


def predictive():
    return control.close(CART, control.MPC(drives="u", horizon=5, limits=0.1), period=0.1)


THINGS = {
    "loop": (lambda: LOOP, final),
    "predictive loop": (predictive, final),
    "traced": (lambda: lw.ode(lambda t, x: [x[1], -x[0]], ["x", "v"]), final),
    "controller": (lambda: PID, lambda pid: final(control.close(CART, pid, period=0.05))),
    "signal": (lambda: lw.signals.gusts(1), lambda wind: lw.simulate(CART, until=1, inputs={"u": wind}).final),
    "run": (lambda: lw.simulate(LOOP, until=1), between_samples),
    "runs": (lambda: lw.ensemble(LOOP, [[1, 0], [2, 0]], until=1), between_samples),
    "solution": (lambda: lw.solve_ivp(lambda t, y: -y, (0, 1), [1], dense_output=True), lambda found: found.sol(0.3)),
    "trust": (lambda: lw.trust(lw.simulate(CART, [1, 0], until=1)), lambda verdict: verdict.error),
    "map": (lambda: lw.sweep(CART, {"x": [0, 1], "k": [1, 2]}, "v", 1), lambda found: found.values),
    "fit": (fitted, lambda found: (found.values, final(found.system))),
    "linear model": (lambda: control.linearise(CART), lambda model: model.A),
    "error": (lambda: lw.InputError("dt is 0.", key="dt"), lambda error: (type(error), str(error), error.key)),
}


@pytest.mark.parametrize(("make", "use"), THINGS.values(), ids=THINGS)
def test_a_copy_works_as_the_original(make, use):
    expected = use(original := make())
    for duplicate in WAYS.values():
        np.testing.assert_equal(use(duplicate(original)), expected)


@each_way
@pytest.mark.parametrize("rows", [3, 100_000])
def test_a_copy_of_a_table_knows_its_lines(duplicate, rows, tmp_path):
    (tmp_path / "log.csv").write_text("t,x\n" + "".join(f"{n},{'' if n == 1 else n}\n" for n in range(rows)))
    table = duplicate(lw.files.read_table(tmp_path / "log.csv"))
    assert table["t"].tolist() == list(range(rows))
    with pytest.raises(lw.InputError, match="line 3"):
        table.whole("x")

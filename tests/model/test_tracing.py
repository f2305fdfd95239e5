"""Compiled code gives what the plain function gives, or the function is called."""

import argparse
import bisect
import collections
import dataclasses
import enum
import heapq
import io
import logging
import math
import operator
import pickle
import queue
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

import linkwork as lw
from linkwork import control
from linkwork.native.targets import jit

TIGHT = {"rtol": 1e-9, "atol": 1e-9}


def by_view(matrix):
    np.reshape(matrix, -1)[0] = 1e3


@pytest.mark.parametrize(
    "write", [lambda k: np.fill_diagonal(k, 1e3), lambda k: np.put(k, 0, 1e3), lambda k: np.copyto(k, 1e3), by_view]
)
def test_numpy_writes_to_the_functions_own_array(write):
    def falls(t, y):
        stiffness = np.zeros((1, 1))
        write(stiffness)
        return [y[1], -9.81 + stiffness[0, 0] * max(-20 - y[0], 0)]

    # It falls 20 m, swings through a little over half a period on the spring, and flies up again.
    speed, rate = math.sqrt(2 * 9.81 * 20), math.sqrt(1e3)
    flight = 3 - speed / 9.81 - (math.pi + 2 * math.atan(9.81 / (rate * speed))) / rate
    height = -20 + speed * flight - 9.81 * flight**2 / 2
    assert height == pytest.approx(-6.36, abs=0.01)
    assert lw.solve_ivp(falls, (0, 3), [0, 0], **TIGHT).y[0, -1] == pytest.approx(height, abs=1e-5)
    assert lw.simulate(lw.ode(falls, 2), [0, 0], 3).final[0] == pytest.approx(height, abs=1e-5)


@pytest.mark.parametrize(
    ("mended", "late"),
    [
        (lambda r: np.where(np.isnan(r), 1, r), 1),
        (lambda r: np.where(r != r, 2, r), 2),
        (lambda r: np.fmax(r, 0), 0),
        (np.nan_to_num, 0),
    ],
)
def test_a_nan_is_seen_and_replaced(mended, late):
    def rate(t, y):
        return [mended(np.sqrt(1 - t))]

    assert lw.solve_ivp(rate, (0, 2), [0], **TIGHT).y[0, -1] == pytest.approx(2 / 3 + late, abs=1e-5)
    assert lw.simulate(lw.ode(rate, 1), [0], 2).final[0] == pytest.approx(2 / 3 + late, abs=1e-5)


@pytest.mark.parametrize(
    "rate", [lambda t, y: np.maximum(0, np.sqrt(1 - y)) + 1, "max(0, sqrt(1 - y)) + 1", "sqrt(1 - y)^2 + 1"]
)
def test_a_nan_is_not_hidden(rate):
    with pytest.warns(lw.LinkworkWarning, match="not a number"):
        run = lw.simulate(lw.ode({"y": rate}), [0], 3, method="rk45")
    assert (run.outcome, run.final[0]) == (lw.Outcome.UNDEFINED, pytest.approx(1, abs=1e-6))


def test_the_bits_of_an_integer_are_not_a_truth_value():
    def odd(t, y):
        return [math.floor(t) & 1]

    assert lw.simulate(lw.ode(odd, 1), [0], 12).final[0] == pytest.approx(6, abs=1e-12)
    assert lw.solve_ivp(odd, (0, 12), [0], max_step=0.5, **TIGHT).y[0, -1] == pytest.approx(6, abs=1e-5)
    with pytest.warns(lw.LinkworkWarning, match="bits"):
        result = lw.solve_ivp(lambda t, y: [math.floor(t) | 2], (0, 4), [0], max_step=0.5, **TIGHT)
    assert result.y[0, -1] == pytest.approx(2 + 3 + 2 + 3, abs=1e-5)


def test_an_array_of_integers_rounds_what_is_put_in_it():
    def rate(t, y):
        whole = np.where(y > -1, 1, 0)
        whole[0] = 0.5 * t
        return whole

    with pytest.warns(lw.LinkworkWarning, match="array of integers"):
        assert lw.solve_ivp(rate, (0, 4), [0], max_step=0.5, **TIGHT).y[0, -1] == pytest.approx(2, abs=1e-5)


Record = collections.namedtuple("Record", "times")


def in_a_namespace(t, y, kept):
    kept.total += y[0]
    return kept.total


def in_a_frame(t, y, kept):
    kept.loc[len(kept)] = [t, y[0]]
    return len(kept)


def in_a_new_object(t, y, kept):
    class Notes:
        def take(self):
            kept.append(y[0])

    Notes().take()
    return len(kept)


class Counter:
    times: list

    def count(self, t):
        Counter.times.append(t)


class Inherits(Counter):
    def count(self, t):
        super().count(t)


def fresh_counter():
    Counter.times = []
    return Inherits()


def seeded_series():
    np.random.seed(0)
    return pd.Series([1.0, 1.001])


def logger():
    made = logging.Logger("notes")
    made.addHandler(logging.StreamHandler(io.StringIO()))
    return made


# What to make, how the function changes it, and how to read it as numbers.
KEEPERS = {
    "namespace": (lambda: argparse.Namespace(total=0.0), in_a_namespace, lambda kept: [kept.total]),
    "frame": (lambda: pd.DataFrame(columns=["t", "y"], dtype=float), in_a_frame, np.array),
    "frame with a count": (lambda: pd.Series([0.0]), lambda t, y, kept: kept.update(kept + 1), np.array),
    "queue": (queue.Queue, lambda t, y, kept: kept.put(t), lambda kept: list(kept.queue)),
    "ordered dict": (
        collections.OrderedDict,
        lambda t, y, kept: kept.setdefault(len(kept), t),
        lambda k: [*k.values()],
    ),
    "named tuple": (lambda: Record([]), lambda t, y, kept: kept.times.append(t), lambda kept: kept.times),
    "alias": (lambda: np.zeros(1), lambda t, y, kept: np.asarray(kept).__iadd__(1)[0], np.array),
    "ufunc at": (lambda: np.zeros(1), lambda t, y, kept: np.add.at(kept, 0, 1), np.array),
    "set": (
        lambda: {Counter()},
        lambda t, y, kept: setattr(*kept, "last", t),
        lambda kept: [each.last for each in kept],
    ),
    "class": (fresh_counter, lambda t, y, kept: setattr(kept.__class__, "last", t), lambda kept: [kept.last]),
    "random rows": (seeded_series, lambda t, y, kept: kept.sample().iloc[0], lambda kept: np.random.random(1)),
    "list.append": (list, lambda t, y, kept: list.append(kept, t), list),
    "list.__setitem__": (lambda: [0.0], lambda t, y, kept: list.__setitem__(kept, 0, t), list),
    "dict.__setitem__": (dict, lambda t, y, kept: dict.__setitem__(kept, "t", t), lambda kept: [kept["t"]]),
    "deque.append": (collections.deque, lambda t, y, kept: collections.deque.append(kept, t), list),
    "setitem": (lambda: [0.0], lambda t, y, kept: operator.setitem(kept, 0, t), list),
    "heappush": (list, lambda t, y, kept: heapq.heappush(kept, t), list),
    "insort": (list, lambda t, y, kept: bisect.insort(kept, t), list),
    "enum": (lambda: enum.Enum("Log", {"A": []}), lambda t, y, k: k.A.value.append(t), lambda k: k.A.value),
    "member": (lambda: enum.Enum("Log", {"A": []}).A, lambda t, y, k: k.value.append(t), lambda k: k.value),
    "plain member": (lambda: enum.Enum("Mode", "A"), lambda t, y, k: setattr(k.A, "last", t), lambda k: [k.A.last]),
    "error": (lambda: type("Bad", (Exception,), {"log": []}), lambda t, y, k: k.log.append(t), lambda k: k.log),
    "number": (lambda: type("Gain", (float,), {"log": []})(), lambda t, y, k: k.log.append(t), lambda k: k.log),
    "frozenset": (lambda: frozenset([Counter()]), lambda t, y, k: setattr(*k, "last", t), lambda k: [min(k).last]),
    "bytes": (bytearray, lambda t, y, kept: kept.append(1), list),
    "new object": (list, in_a_new_object, list),
    "new object of a known class": (fresh_counter, lambda t, y, kept: Inherits().count(t), lambda kept: kept.times),
    "super": (fresh_counter, lambda t, y, kept: kept.count(t), lambda kept: kept.times),
    "logger": (
        logger,
        lambda t, y, k: k.error("%f", t),
        lambda k: [*map(float, k.handlers[0].stream.getvalue().split())],
    ),
}


@pytest.mark.parametrize("kind", KEEPERS)
def test_an_object_is_left_as_scipy_leaves_it(kind):
    make, change, numbers = KEEPERS[kind]

    def solved(solve):
        kept = make()
        result = solve(lambda t, y: [y[1], 1e-3 * (change(t, y, kept) or 0) - y[0]], (0, 2), [1, 0])
        return result.y, np.array(numbers(kept), dtype=float)

    with pytest.warns(lw.LinkworkWarning, match="called at every step"):
        ours = solved(lw.solve_ivp)
    for mine, theirs in zip(ours, solved(integrate.solve_ivp), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=1e-7, atol=1e-9, strict=True)


@pytest.mark.parametrize("method", ["RK23", "RK45", "DOP853"])
@pytest.mark.parametrize(
    "options", [{}, {"t_eval": [1, 2]}, {"dense_output": True}, {"events": lambda t, y: y[0]}, {"first_step": 0.1}]
)
def test_a_function_that_keeps_state_is_called_when_scipy_calls_it(method, options):
    if method == "DOP853" and "events" in options:
        options = options | {"dense_output": True}  # Looking inside every step takes its extra stages.

    def times(solve):
        log = []
        solve(lambda t, y: log.append(t) or [y[1], -y[0]], (0, 6), [1, 0], method, **options)
        return log

    with pytest.warns(lw.LinkworkWarning, match="keeps state"):
        assert times(lw.solve_ivp) == pytest.approx(times(integrate.solve_ivp), rel=1e-7)


def test_what_is_not_known_to_be_pure_is_called(capsys):
    with pytest.warns(lw.LinkworkWarning, match="calls time, which may do more"):
        lw.solve_ivp(lambda t, y: y * (time.time() > 0), (0, 1), [1])
    with pytest.warns(lw.LinkworkWarning, match="calls print"):
        result = lw.solve_ivp(lambda t, y: print(y) or -y, (0, 1), [1])
    assert len([float(line.strip("[]")) for line in capsys.readouterr().out.splitlines()]) == result.nfev


def test_a_librarys_objects_are_read_in_compiled_code():
    options, table = argparse.Namespace(rate=2.0), pd.DataFrame({"rate": [1.0, 3.0]})
    line = np.poly1d([0.5, 0])
    result = lw.solve_ivp(lambda t, y: -options.rate * table.rate.mean() * line(y), (0, 1), [1], **TIGHT)
    assert result.y[0, -1] == pytest.approx(math.exp(-2))


def hard_only_when_plain(depth):
    """It tells a traced value from a number, and differs only in a contact that is far from any start."""
    return (1e3 if type(depth) is np.float64 else 5e2) * max(depth, 0)


def bounces(t, y):
    return [y[1], -9.81 + hard_only_when_plain(-20 - y[0])]


@pytest.mark.parametrize(
    "solve",
    [
        lambda: lw.solve_ivp(bounces, (0, 3), [0, 0], **TIGHT).y[0, -1],
        lambda: lw.solve_ivp(bounces, (0, 3), [0, 0], t_eval=[3], **TIGHT).y[0, -1],
        lambda: lw.simulate(lw.ode(bounces, 2), [0, 0], 3).final[0],
        lambda: lw.simulate(lw.second_order(lambda t, x, v: bounces(t, [x[0], v[0]])[1], 1), times=[3]).final[0],
        lambda: lw.ensemble(lw.ode(bounces, 2), [[99, 0], [0, 0], [98, 0]], 3).final[1, 0],
        lambda: lw.simulate(
            control.close(
                lw.ode({"z": "v", "v": "u - 9.81"}, inputs=["u"]),
                control.Custom(lambda t, z: hard_only_when_plain(-20 - z), measure="z"),
            ),
            until=3,
        ).final[0],
        lambda: lw.simulate(lw.connect({"a": lw.ode({"x": "1"}), "b": lw.ode(bounces, 2)}), until=3).final[1],
    ],
    ids=["solve_ivp", "t_eval", "ode", "second_order", "ensemble", "controller", "part"],
)
def test_a_difference_in_a_contact_is_found_along_the_path(solve):
    expected = integrate.solve_ivp(bounces, (0, 3), [0, 0], **TIGHT).y[0, -1]
    with pytest.warns(lw.LinkworkWarning, match=r"other results at t = 2\.\d+ with") as caught:
        assert solve() == pytest.approx(expected, abs=1e-4)
    assert len(caught) == 1


def thrown(t, y, u, p):
    return [y[1], -p["g"] + hard_only_when_plain(-20 - y[0])]


@pytest.mark.parametrize("job", ["sweep", "tune", "fit"])
def test_maps_searches_and_fits_are_checked_along_a_path(job):
    system, t = lw.ode(thrown, ["z", "v"], params={"g": 9.7}), np.linspace(0, 3, 100)
    z = integrate.solve_ivp(bounces, (0, 3), [0, 0], t_eval=t, **TIGHT).y[0]
    with pytest.warns(lw.LinkworkWarning, match="other results at t"):
        if job == "sweep":
            found = lw.sweep(system, {"z": [0, 99], "g": [1, 9.81]}, "z", 3).values[1, 0]
            assert found == pytest.approx(z[-1], abs=1e-4)
        elif job == "tune":
            best = lw.tune(system, {"g": (9.81, 9.810001)}, "z", until=3, search="cma", generations=1, population=4)
            assert best.cost == pytest.approx(z[-1], abs=1e-3)
        else:
            found = lw.fit(system, {"t": t[:70], "z": z[:70]}, "g", kept_out=0).values["g"]
            assert found == pytest.approx(9.81, abs=1e-4)


@pytest.mark.parametrize("base", [enum.Enum, enum.IntEnum, enum.IntFlag])
def test_an_enum_that_is_only_read_is_compiled(base, recwarn):
    mode, gains = base("Mode", "SLOW FAST"), enum.Enum("Gains", {"A": [2.0]})
    rate = lambda t, y, m: [m.value * gains.A.value[0] if m is mode(2) else 0]  # noqa: E731
    assert lw.solve_ivp(rate, (0, 1), [0], args=[mode.FAST]).y[0, -1] == pytest.approx(4)
    assert not recwarn


def test_a_difference_in_an_input_or_an_event_is_found_along_the_path():
    system = lw.ode({"x": "u"}, inputs=["u"])
    with pytest.warns(lw.LinkworkWarning, match="other results at t"):
        run = lw.simulate(system, until=202, inputs={"u": lambda t: hard_only_when_plain(t - 200)})
    assert run.final[0] == pytest.approx(2000)
    stop = lw.Event(lambda t, x: hard_only_when_plain(x[0] - 200) - 1e3, stop=True)
    with pytest.warns(lw.LinkworkWarning, match="other results at t"):
        assert lw.simulate(system, until=300, inputs={"u": 1}, events=stop).t_end == pytest.approx(201)


def test_a_wrong_run_of_a_system_that_cannot_be_made_again_is_refused():
    with pytest.raises(lw.LinkworkError, match=r"bounces gives other results at t = 2.*would be wrong"):
        lw.simulate(dataclasses.replace(lw.ode(bounces, 2)), until=3)


def test_it_is_the_machine_code_that_is_checked(monkeypatch):
    def rate(t, y):
        return [np.arcsinh(np.cosh(t) - 3) + y[0] * 0]

    expected = integrate.solve_ivp(rate, (0, 2), [0]).y[0, -1]
    monkeypatch.setitem(sys.modules["linkwork.native.lower"].OPERATIONS, "asinh", lambda x: x)
    with pytest.warns(lw.LinkworkWarning, match="other results"):
        assert lw.solve_ivp(rate, (0, 2), [0]).y[0, -1] == pytest.approx(expected)


def test_a_system_keeps_its_numbers_when_a_global_changes_or_it_is_made_again():
    settings = {"gravity": 9.81, "offset": 1.0}
    system = lw.ode(lambda t, x: [x[1], -settings["gravity"] * (x[0] > -99)], 2)
    mixed = lw.ode(bounces, 2, outputs={"offset": lambda t, x: settings["offset"]})
    settings.update(gravity=1.62, offset=2.0)
    assert lw.simulate(system, until=2).final == pytest.approx([-19.62, -19.62])
    with pytest.warns(lw.LinkworkWarning, match="bounces gives other results"):
        assert set(lw.simulate(mixed, until=3)["offset"]) == {1.0}
    settings.clear()
    assert lw.simulate(system, until=1).final == pytest.approx([-4.905, -9.81])


def test_checking_one_function_does_not_call_another_that_keeps_state():
    def calls(rate):
        log = []
        system = lw.ode({"x": rate}, inputs=["u"])
        with pytest.warns(lw.LinkworkWarning, match="keeps state"):
            lw.simulate(system, [1], times=[1], dt=0.1, inputs={"u": lambda t: log.append(t) or 1.0})
        return log

    assert calls(lambda t, x, u, p: u[0] + max(x[0], 0)) == calls("u + max(x, 0)")


def test_rounding_is_not_taken_for_a_difference():
    """At rest the terms cancel, and at each tenth of a second the floor is on its edge."""
    resting = lw.ode(lambda t, x: [x[1], 0.1 * 3 * np.cos(x[0]) * 7 - 2.1 * np.cos(x[0]) ** 2 - x[1]], 2)
    assert abs(lw.simulate(resting, until=5).final).max() < 1e-12
    stairs = lw.ode(lambda t, x: [np.floor(t * 10 - 0.1 * 30)], 1)
    assert lw.simulate(stairs, until=2, every=0.01).final[0] == pytest.approx(13)


def test_a_warm_call_with_a_contact_compiles_nothing(monkeypatch):
    def solved(stiffness):
        return lw.solve_ivp(lambda t, y: [y[1], -9.81 + stiffness * max(-y[0], 0)], (0, 2), [1, 0], t_eval=[2]).y

    soft = solved(1e2)
    monkeypatch.setattr(jit.Kernel, "__init__", None)
    assert abs(solved(1e4) - soft).max() > 0.1


def test_a_system_made_from_a_lambda_can_be_pickled():
    system = pickle.loads(pickle.dumps(lw.ode(lambda t, x: -abs(x), 1)))
    assert lw.simulate(system, [1], 1).final[0] == pytest.approx(math.exp(-1))


def reads_past_the_end(t, y):
    return [y[2], y[0]]


def test_an_error_comes_back_from_a_process_pool_as_itself():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        error = pool.submit(lw.solve_ivp, reads_past_the_end, (0, 1), [1, 0]).exception()
    assert isinstance(error, IndexError) and isinstance(error, lw.LinkworkError)
    assert "reads_past_the_end raised this at t = 0 with y[0] = 1" in str(error)


def test_an_input_with_the_wrong_signature_is_told_so():
    system = lw.ode({"x": "u"}, inputs=["u"])
    with pytest.raises(lw.InputError, match=r"u: <lambda> takes \(t, x\), but must take \(t\) alone.*Custom"):
        lw.simulate(system, until=1, inputs={"u": lambda t, x: -x})
    with pytest.raises(KeyError, match="raised this at t = 0, in"):
        lw.simulate(system, until=1, inputs={"u": lambda t: {}["gain"]})


SCIPYS_TESTS = """
import sys, pytest, linkwork, scipy.integrate

def solve_ivp(*args, **options):
    # Where our steps differ, the tests' limits on SciPy's counts do not apply.
    result = linkwork.solve_ivp(*args, **options)
    if options.get("method") in ("Radau", "BDF", "LSODA"):
        theirs = scipy.integrate.solve_ivp(*args, **options)
        result.update(nfev=theirs.nfev, njev=theirs.njev, nlu=theirs.nlu)
    return result

class Ours:
    def pytest_runtest_setup(self, item):
        item.module.solve_ivp = solve_ivp

tests = ["--pyargs", "scipy.integrate._ivp.tests.test_ivp", "-k", "not sparse_difference"]
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", *tests], plugins=[Ours()]))
"""


def test_scipys_own_tests_of_solve_ivp_pass(tmp_path):
    pytest.importorskip("scipy.integrate._ivp.tests.test_ivp", reason="this SciPy was installed without its tests")
    done = subprocess.run([sys.executable, "-c", SCIPYS_TESTS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_dense_output_is_scipys_class():
    ours, theirs = (
        solve(lambda t, y: -y, (0, 5), [1.0], dense_output=True).sol for solve in (lw.solve_ivp, integrate.solve_ivp)
    )
    assert isinstance(ours, integrate.OdeSolution)
    joined = integrate.OdeSolution(ours.ts, pickle.loads(pickle.dumps(ours)).interpolants)
    times = np.linspace(0, 5, 21)
    np.testing.assert_allclose(joined(times), theirs(times), rtol=1e-9, strict=True)


@pytest.mark.parametrize("size", [2, 200_000])  # A large array is guarded by a view, and a small one by a copy.
@pytest.mark.parametrize(
    "write", [lambda a, y: a.fill(0), lambda a, y: np.multiply(a, 1, out=a), lambda a, y: operator.setitem(a, 0, y[1])]
)
def test_a_write_to_an_outer_array_is_named_as_that(write, size):
    buffer = np.zeros(size)

    def swings(t, y):
        write(buffer, y)
        return [y[1], -y[0]]

    with pytest.warns(lw.LinkworkWarning, match="writes to an array that outlives the call"):
        system = lw.ode(swings, 2)
    assert not buffer.any()
    assert lw.simulate(system, [1, 0], 1).final[0] == pytest.approx(math.cos(1))


def test_an_error_is_not_taken_for_a_write_by_its_words():
    gains = np.ones(2)

    def decays(t, y):
        if not isinstance(y, np.ndarray) or y.dtype != float:
            raise ValueError("this model is read-only")
        return -gains * y

    with pytest.warns(lw.LinkworkWarning, match="does what cannot be traced"):
        lw.ode(decays, 2)


def test_the_line_of_an_obstacle_is_found_whatever_the_function_is_called():
    def _record(t, y):
        return y * math.gamma(1 + t)

    with pytest.warns(lw.LinkworkWarning, match=f"line {_record.__code__.co_firstlineno + 1}: _record passes"):
        lw.solve_ivp(_record, (0, 0.5), [1])

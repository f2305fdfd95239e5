"""A trace is used again while all that it read is unchanged, and never after that."""

import collections
import copy
import dataclasses
import enum
import functools
import math
import pickle
import types

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, sparse

import linkwork as lw
from linkwork.model.draft import Draft
from linkwork.model.tracing import traced_function
from linkwork.native.targets import jit

RATE = 1.0


class Plant:
    shared = 1.0

    def __init__(self):
        self.own, self.inner = 1.0, types.SimpleNamespace(values=[1.0])

    @property
    def through(self):
        return self.own

    def method(self):
        return 1.0

    def by_class(self):
        return self.__class__.shared

    def __call__(self):
        return self.own


class Child(Plant):
    def method(self):
        return super().method()


def setting(name, value=2.0):
    return lambda held, patch: patch.setattr(held, name, value, raising=False)


def item(key, value=2.0):
    return lambda held, patch: held.__setitem__(key, value)


def with_default(k=1.0):
    return k


def with_keyword(*, k=1.0):
    return k


def closed_over():
    k = 1.0
    return lambda: k


def on_class(name, value):
    return lambda held, patch: patch.setattr(Plant, name, value)


# What is held, how the function reads 1 from it, and how that becomes 2.
READS = {
    "global": (lambda: None, lambda held: RATE, lambda held, patch: patch.setitem(globals(), "RATE", 2.0)),
    "shadowed builtin": (
        lambda: None,
        lambda held: pow(1, 1),
        lambda h, patch: patch.setitem(globals(), "pow", lambda *_: 2),
    ),
    "module": (lambda: np, lambda held: held.cos(0), setting("cos", lambda x: 2.0)),
    "default": (lambda: with_default, lambda held: held(), setting("__defaults__", (2.0,))),
    "keyword": (
        lambda: with_keyword,
        lambda held: held(),
        lambda held, patch: patch.setitem(held.__kwdefaults__, "k", 2),
    ),
    "code": (lambda: with_default, lambda held: held(), setting("__code__", (lambda k: 2 * k).__code__)),
    "cell": (closed_over, lambda held: held(), lambda held, patch: setattr(held.__closure__[0], "cell_contents", 2.0)),
    "list": (lambda: [1.0], sum, lambda held, patch: held.append(1.0)),
    "dict": (lambda: {"k": 1.0}, lambda held: held["k"], item("k")),
    "dict's method": (lambda: (kept := {}, kept.get), lambda held: held[1]("k", 1), lambda h, patch: h[0].update(k=2)),
    "set": (lambda: {0}, len, lambda held, patch: held.add(1)),
    "ordered dict": (lambda: collections.OrderedDict(k=1.0), lambda held: held["k"], item("k")),
    "deep": (lambda: ({"a": [np.ones(2)]},), lambda held: held[0]["a"][0][1], lambda h, patch: h[0]["a"][0].fill(2)),
    "array": (lambda: np.ones(3), lambda held: held[1], item(1)),
    "array's shape": (lambda: np.ones((1, 2)), len, lambda held, patch: held.resize((2, 1), refcheck=False)),
    "record": (lambda: np.ones(1, [("k", float)])[0], lambda held: held["k"], item("k")),
    "large array": (lambda: np.ones(200_000), lambda held: held[-1], item(-1)),
    "sparse": (lambda: sparse.lil_array(np.ones((1, 1))), lambda held: (held @ np.ones(1))[0], item((0, 0))),
    "frame": (lambda: pd.DataFrame({"k": [1.0]}), lambda held: held.k.mean(), item("k")),
    "spline": (lambda: interpolate.PPoly([[1.0]], [0, 9]), lambda held: held(1), lambda held, patch: held.c.fill(2)),
    "attribute": (Plant, lambda held: held.own, setting("own")),
    "inner attribute": (Plant, lambda held: held.inner.values[0], lambda h, patch: h.inner.values.insert(0, 2)),
    "new attribute": (Plant, lambda held: getattr(held, "extra", 1), setting("extra")),
    "class attribute": (Plant, lambda held: held.shared, on_class("shared", 2.0)),
    "through the class": (Plant, lambda held: held.by_class(), on_class("shared", 2.0)),
    "vars": (Plant, lambda held: vars(held)["own"], setting("own")),
    "property": (Plant, lambda held: held.through, setting("own")),
    "new property": (Plant, lambda held: held.through, on_class("through", property(lambda self: 2.0))),
    "method": (Plant, lambda held: held.method(), on_class("method", lambda self: 2.0)),
    "super": (Child, lambda held: held.method(), on_class("method", lambda self: 2.0)),
    "call": (Plant, lambda held: held(), on_class("__call__", lambda self: 2.0)),
    "new object": (lambda: Plant, lambda held: held().shared, setting("shared")),
    "partial": (lambda: functools.partial(with_keyword, k=1), lambda held: held(), lambda h, p: h.keywords.update(k=2)),
    "enum": (lambda: enum.Enum("Mode", "A").A, lambda held: held.value, setting("_value_", 2)),
    "sign of zero": (lambda: [0.0], lambda held: 1.5 - math.copysign(0.5, held[0]), item(0, -0.0)),
    "type": (lambda: [1], lambda held: 1 + isinstance(held[0], float), item(0, 1.0)),
}


@pytest.mark.parametrize("kind", READS)
def test_a_change_is_never_answered_from_an_old_trace(kind, monkeypatch):
    make, read, change = READS[kind]
    held = make()

    def rate(t, y):
        return [read(held)]

    def branching(t, y):
        return [read(held) if t < 5 else 0]

    system = lw.ode(branching, 1)
    with lw.errors.unwarned():
        stepper = lw.Stepper(system, 1)

    def results():
        solved = (lw.solve_ivp(each, (0, 1), [0]).y[0, -1] for each in (rate, rate, branching))
        return [*solved, lw.simulate(system, until=1).final[0]]

    stepper.step()
    assert results() == pytest.approx([1] * 4)
    change(held, monkeypatch)
    assert results() == pytest.approx([2] * 4)
    if kind in ("shadowed builtin", "module"):  # Only code is read, so the Stepper has compiled it.
        with pytest.raises(lw.InputError, match="has been replaced"):
            stepper.step()
    else:
        stepper.step()
        assert stepper.x[0, 0] == pytest.approx(1 + 2)


def test_an_obstacle_is_found_once(monkeypatch):
    def wrapped(t, y):
        while t > 1:
            t -= 1
        return [t]

    for _ in range(2):
        with pytest.warns(lw.LinkworkWarning, match="paths"):
            assert lw.solve_ivp(wrapped, (0, 1), [0]).y[0, -1] == pytest.approx(0.5)
        monkeypatch.setattr(traced_function, "record", None)


def test_an_unchanged_function_is_traced_once(monkeypatch):
    plant, matrix = Plant(), np.eye(2)

    def solved(k):
        return lw.solve_ivp(lambda t, y, c: -c * k * plant.through * matrix @ np.sin(y), (0, 1), [1, 2], args=(2.0,)).y

    first, other = solved(1.0), solved(3.0)
    assert abs(first[:, -1] - other[:, -1]).min() > 0.1
    solved(1.0)
    monkeypatch.setattr(traced_function, "record", None)
    assert np.array_equal(solved(float("1")), first)


def test_a_change_of_form_makes_the_system_again_or_is_refused():
    settings = {"square": False}

    def rate(t, x):
        return [(t * t if settings["square"] else t) if t < 9 else 0]

    system = lw.ode(rate, 1)
    settings["square"] = True
    assert lw.simulate(system, until=3).final[0] == pytest.approx(9)
    with pytest.raises(lw.InputError, match=r"the form of the equations. Make the System again"):
        lw.simulate(dataclasses.replace(system), until=3)


def decays_for_a_while(t, x):
    return -RATE * x if t < 9 else x


def test_a_copy_follows_changes_too(monkeypatch):
    system = lw.ode(decays_for_a_while, 1)
    copies = copy.deepcopy(system), pickle.loads(pickle.dumps(system))
    monkeypatch.setitem(globals(), "RATE", 2.0)
    assert [lw.simulate(each, [1], 1).final[0] for each in copies] == pytest.approx([math.exp(-2)] * 2)


def test_a_stepper_compiles_an_if_that_reads_only_parameters():
    def heated(t, x, u, p):
        return [p["power"] * np.cos(np.pi) ** 2 if x[0] < 1 else 0]

    stepper = lw.Stepper(lw.ode(heated, 1, params={"power": 2}), 1)
    stepper.step()
    assert (stepper.system.equations.calls_python, stepper.x[0, 0]) == (False, pytest.approx(1))


def test_a_stepper_raises_what_an_input_raises():
    def command(t):
        if t > 1:
            raise LookupError
        return 1

    with pytest.warns(lw.LinkworkWarning, match="may raise"):
        stepper = lw.Stepper(lw.ode({"x": "1 if u > 0 else -1"}, inputs=["u"]), 0.75, inputs={"u": command})
    stepper.step()
    with pytest.raises(LookupError):
        stepper.step()


def test_a_changed_table_reaches_a_part_of_a_larger_system():
    levels = np.array([1.0, 2.0])
    first = lw.ode(lambda t, x: [np.interp(t, np.arange(600.0), np.ones(600))], 1)
    system = lw.connect({"a": first, "b": lw.ode(lambda t, x: [3 * levels[int(t)]], 1)})
    levels[1] = 5
    assert lw.simulate(system, until=1.5).final == pytest.approx([1.5, 10.5])


def test_events_and_signals_are_built_in_once(monkeypatch):
    system = lw.ode({"x": "u + w"}, inputs=["u", "w"])

    def solved(size, slope, level):
        inputs = {"u": lw.signals.step(size, at=1), "w": lambda t: slope * t}
        events = [lw.Event(lambda t, x: x[0] - level, stop=True), lw.Event("t - 0.5", name="half")]
        return lw.simulate(system, until=9, inputs=inputs, events=events)

    assert solved(1.0, 0.0, 1.0).t_end == pytest.approx(2)
    monkeypatch.setattr(Draft, "finish", None)
    assert solved(1.0, 0.0, 1.0).t_end == pytest.approx(2)
    assert solved(0.0, 2.0, 9.0).t_end == pytest.approx(3)
    assert solved(4.0, 0.0, 1.0).system.params["u.size"] == 4


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lw.signals.step(), 2 * lw.signals.step()),
        (lw.signals.step(), lw.signals.ramp(4)),
        (lw.signals.table([0, 1], [1, 1]), lw.signals.table([0, 1], [1, 3])),
        (interpolate.CubicSpline([0, 1], [1, 1]), interpolate.CubicSpline([0, 1], [1, 3])),
        (np.positive, np.square),
    ],
)
def test_signals_that_differ_in_more_than_their_settings_are_told_apart(first, second):
    system = lw.ode({"x": "u"}, inputs=["u"])
    found = [lw.simulate(system, until=1, inputs={"u": each}).final[0] for each in (first, second)]
    assert found == pytest.approx([1 / 2, 1 / 3] if first is np.positive else [1, 2])


def test_a_run_is_read_at_other_times_with_the_same_kernel(monkeypatch):
    system = lw.ode({"x": "-x^3"})
    run = lw.simulate(system, [1], 4, method="dop853")
    monkeypatch.setattr(jit.Kernel, "__init__", None)
    assert run.at([1.5]).x[0] == pytest.approx([0.5])
    assert lw.trust(run).whole

"""Short calls, functions with an `if`, and the rest of SciPy's solvers."""

import functools
import math

import numpy as np
from CyRK import pysolve_ivp
from scipy import integrate

import linkwork as lw
from benchmarks.harness import Row, best, faster, seconds

START, TIGHT = np.array([1.0, 0.0]), {"rtol": 1e-9, "atol": 1e-9}


def pendulum(t, y):
    angle, speed = y.tolist()
    return [speed, -9.81 * math.sin(angle)]


def pendulum_in_place(change, t, y):
    change[0] = y[1]
    change[1] = -9.81 * math.sin(y[0])


def saturated(t, y):
    place, speed = y.tolist()
    force = -20 * place
    if force > 5:
        force = 5
    elif force < -5:
        force = -5
    return [speed, force]


def against_scipy(function, until, **options):
    call = function, (0, until), START
    return best(*(functools.partial(solve, *call, **options) for solve in (lw.solve_ivp, integrate.solve_ivp)))


def short_solves():
    ours, theirs = against_scipy(pendulum, 1)
    yield faster("`solve_ivp`, a pendulum for 1 s, default tolerances", ours, "SciPy", theirs, 1.5)
    ours, theirs = best(
        lambda: lw.solve_ivp(pendulum, (0, 20), START),
        lambda: pysolve_ivp(pendulum_in_place, (0.0, 20.0), START, rtol=1e-3, atol=1e-6, pass_dy_as_arg=True),
    )
    yield faster("the same for 20 s", ours, "CyRK", theirs, 1)


def long_solves():
    ours, theirs = against_scipy(saturated, 100, **TIGHT)
    yield faster("a saturation written with `if`, 100 s at 1e-9", ours, "SciPy", theirs, 30)
    for method, target in (("Radau", 30), ("BDF", None), ("LSODA", 5)):
        ours, theirs = against_scipy(pendulum, 100, method=method, **TIGHT)
        yield faster(f"`{method}`, a pendulum for 100 s at 1e-9", ours, "SciPy", theirs, target)
    call = pendulum, START, np.linspace(0, 100, 1001)
    ours, theirs = best(
        *(functools.partial(solve, *call, tfirst=True, **TIGHT) for solve in (lw.odeint, integrate.odeint))
    )
    yield faster("`odeint`, the same at 1,001 times", ours, "SciPy", theirs, 5)


def one_step():
    system = lw.chain([lw.Link.point(1, 1, motor=True)])
    step = functools.partial(lw.simulate, system, START, until=0.01, dt=0.01)

    def hangs(t, x):
        return x[0]

    calls = {
        "an event": lambda: step(events=lw.Event("theta1", stop=True)),
        "an event's function": lambda: step(events=lw.Event(hangs, stop=True)),
        "a signal": lambda: step(inputs={"link1.torque": lw.signals.step(2, at=0.005)}),
        "a function of time": lambda: step(inputs={"link1.torque": lambda t: math.sin(t)}),
    }
    plain, *others = best(step, *calls.values())
    for name, taken in zip(calls, others, strict=True):
        yield Row(
            f"a one-step `simulate` with {name}", seconds(taken), f"without {seconds(plain)}", taken / plain, at_most=2
        )


BENCHMARKS = [short_solves, long_solves, one_step]

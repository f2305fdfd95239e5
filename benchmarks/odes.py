"""`solve_ivp` and the stiff method against SciPy."""

import functools
import warnings

import numpy as np
import sympy
from matplotlib.figure import Figure
from scipy import integrate

import linkwork as lw
from benchmarks import pendulum
from benchmarks.harness import PICTURES, Row, best, faster, in_fresh_process, once, seconds, time_at
from tests import problems

ERRORS = (1e-6, 1e-9)


def on_floats(derivative):
    """Python's floats are quicker than NumPy's scalars, so this is how an expert writes for SciPy."""
    return lambda t, y: derivative(t, y.tolist())


def whole_calls():
    orbit = problems.ARENSTORF
    for name, function, until, start, tolerance in (
        ("double pendulum, 20 s", pendulum.derivative, 20, [np.pi / 2, np.pi / 2, 0, 0], 1e-9),
        ("Lorenz, 100 s", on_floats(problems.lorenz), 100, [1, 1, 20], 1e-9),
        ("Arenstorf orbit", on_floats(problems.arenstorf), orbit.until, orbit.start, 1e-12),
    ):
        options = {"fun": function, "t_span": (0, until), "y0": start, "rtol": tolerance, "atol": tolerance}
        ours, theirs = best(*(functools.partial(solve, **options) for solve in (lw.solve_ivp, integrate.solve_ivp)))
        yield faster(f"`solve_ivp`, {name}, RK45 at {tolerance:g}", ours, "SciPy", theirs, 30)


def first_call():
    """linkwork's imports are timed, and SciPy's are not."""
    call = "solve_ivp(lambda t, y: [y[1], -np.sin(y[0])], (0, 10), [1, 0]); print(time.perf_counter() - start)"
    ours, theirs = (
        min(in_fresh_process(f"import time, numpy as np; {setup}; {call}")[0] for _ in range(5))
        for setup in (
            "start = time.perf_counter(); from linkwork import solve_ivp",
            "from scipy.integrate import solve_ivp; start = time.perf_counter()",
        )
    )
    yield Row(
        "the first `solve_ivp`, cold cache, our imports included",
        seconds(ours),
        f"SciPy {seconds(theirs)}",
        ours - theirs,
        at_most=0.5,
        unit=" s more",
    )


def stiff_solvers(problem):
    """Each takes rtol and atol and returns the end state. SciPy's are given the exact Jacobian."""
    y = sympy.symbols(f"y:{len(problem.start)}")
    jacobian = sympy.lambdify([y], sympy.Matrix(problem.derivative(0, y)).jacobian(y).tolist(), "math")
    system, span = lw.ode(problem.derivative, len(y)), (0, problem.until)

    def scipys(method, **tolerances):
        options = {"jac": lambda t, y: np.array(jacobian(y.tolist())), **tolerances}
        return integrate.solve_ivp(on_floats(problem.derivative), span, problem.start, method, **options).y[:, -1]

    def ours(**tolerances):
        return lw.simulate(system, problem.start, problem.until, method="stiff", **tolerances).final

    return {"linkwork": ours} | {method: functools.partial(scipys, method) for method in ("LSODA", "Radau", "BDF")}


def frontier(solve, problem):
    """The (error, time) pairs that no other choice of tolerances beats in both, from the least accurate on."""
    points = []
    for scale in (abs(np.array(problem.end)).min(), abs(np.array(problem.end))):
        for rtol in 10 ** -np.arange(3, 13.6, 0.5):
            work = functools.partial(solve, rtol=rtol, atol=rtol * scale)
            error, taken = abs(work() / problem.end - 1).max(), once(work)
            points.append((error, taken if taken > 0.05 else best(work, rounds=3, least=0.01)[0]))
            if error < ERRORS[-1] / 10:
                break
    kept = [point for point in points if not any(e < point[0] and t < point[1] for e, t in points)]
    return np.array(sorted(kept, reverse=True))


def stiff_problems():
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    for axes, (name, problem) in zip(figure.subplots(1, 3, sharey=True), problems.STIFF.items(), strict=True):
        with warnings.catch_warnings(action="ignore"):
            curves = {solver: frontier(solve, problem) for solver, solve in stiff_solvers(problem).items()}
        for solver, points in curves.items():
            axes.loglog(*points.T, "o-", markersize=3, label=solver)
        axes.set(title=name, xlabel="largest relative error of the end state", xlim=(1e-3, 1e-11))
        axes.grid(alpha=0.3)
        for error in ERRORS:
            times = {solver: time_at(points, error) for solver, points in curves.items()}
            ours, peer = times.pop("linkwork"), min(times, key=times.get)
            yield faster(f"stiff, {name}, error {error:g}", ours, peer, times[peer], 10)
    figure.axes[0].set_ylabel("time (s)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(PICTURES / "work-precision-stiff.png", dpi=90)


def explicit_problems():
    """A picture only: the same methods in both libraries."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    orbits = {"Arenstorf": problems.ARENSTORF, "Pleiades": problems.PLEIADES}
    for axes, (name, problem) in zip(figure.subplots(1, 2, sharey=True), orbits.items(), strict=True):
        for library, solve in (("linkwork", lw.solve_ivp), ("SciPy", integrate.solve_ivp)):
            for method in ("RK45", "DOP853"):
                call = functools.partial(solve, problem.derivative, (0, problem.until), problem.start, method)
                works = [functools.partial(call, rtol=each, atol=each) for each in 10.0 ** -np.arange(6, 14)]
                errors = [abs(work().y[:, -1] - problem.end).max() for work in works]
                axes.loglog(errors, best(*works, rounds=2, least=0.01), "o-", markersize=3, label=f"{library} {method}")
        axes.set(title=name, xlabel="largest error of the end state")
        axes.invert_xaxis()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("time of a whole call (s)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(PICTURES / "work-precision-explicit.png", dpi=90)
    return []


BENCHMARKS = [whole_calls, first_call, stiff_problems, explicit_problems]

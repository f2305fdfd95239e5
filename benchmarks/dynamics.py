"""A bifurcation diagram against pynamicalsys and Numba loops, and a periodic orbit against shooting with SciPy."""

import functools

import numpy as np

import linkwork as lw
from benchmarks import dynamics_peer as peer
from benchmarks.harness import best, faster, once, time_at

PENDULUM = lw.load("driven-pendulum")
AMPLITUDES, PERIODS, START = np.linspace(1, 1.5, 1000), 500, (-1.0, 2.0)


def ours(periods, **solver):
    found = lw.bifurcation(PENDULUM, "A", AMPLITUDES, START, periods=periods, transient=0, threads=1, **solver)
    return found.x.reshape(len(AMPLITUDES), periods, 2)


def diagram():
    """Chaos soon makes any error as large as it can be, so that is the median one after the first two periods."""
    exact = peer.adaptive_loop(AMPLITUDES, START, 2, 1e-14)[:, -1]

    def error(work):
        change = work(2)[:, -1] - exact
        change[:, 0] = (change[:, 0] + np.pi) % (2 * np.pi) - np.pi
        return np.median(abs(change).max(axis=1))

    def timed(solver, settings, wanted, share):
        """Read off between its two settings round that error. The slowest do a share of the amplitudes."""
        works = []
        for setting in settings:
            works = [*works[-1:], (error(functools.partial(solver, AMPLITUDES, START, setting=setting)), setting)]
            if works[-1][0] < wanted:
                break
        runs = [functools.partial(solver, AMPLITUDES[::share], START, PERIODS, setting) for _, setting in works]
        times = share * np.array([min(once(run) for _ in range(2)) for run in runs])
        return time_at(np.column_stack([[each for each, _ in works], times]), wanted)

    steps, tolerances = np.unique(np.geomspace(10, 5000, 40).astype(int)), 10.0 ** -np.arange(4, 14, 0.5)
    for label, solver in (("the default tolerance", {}), ("rtol 1e-6", {"rtol": 1e-6, "atol": 1e-6})):
        wanted = error(functools.partial(ours, **solver))
        [mine] = best(functools.partial(ours, PERIODS, **solver), rounds=3)
        peers = {
            "Numba, RK4": timed(peer.fixed_loop, steps, wanted, 4),
            "Numba, DOP853": timed(peer.adaptive_loop, tolerances, wanted, 1),
            "pynamicalsys": timed(peer.with_pynamicalsys, steps, wanted, 50),
        }
        for name, theirs in peers.items():
            yield faster(f"diagram at {label}, error {wanted:.0e}", mine, name, theirs, 5)


def orbit():
    """From one rough guess. SciPy's tolerance is the loosest that gives the multipliers as well as ours does."""
    guess, exact = (-1.0, 2.0), peer.shooting((-1.0, 2.0), 3e-14)

    def error(multipliers):
        return abs(multipliers - exact).max()

    def mine():
        return lw.periodic_orbit(PENDULUM, guess, params={"A": 1}).multipliers

    wanted = error(mine())
    tolerance = next(each for each in 10.0 ** -np.arange(6, 13.6, 0.5) if error(peer.shooting(guess, each)) <= wanted)
    times = best(mine, functools.partial(peer.shooting, guess, tolerance))
    yield faster(f"an orbit with its multipliers to {wanted:.0e}", times[0], "SciPy", times[1], 50)


BENCHMARKS = [diagram, orbit]

"""Chaotic ensembles and flip maps against heyoka."""

import functools

import numpy as np
from matplotlib.figure import Figure

import linkwork as lw
from benchmarks import chaos_peer
from benchmarks.harness import PICTURES, Row, best, faster, in_fresh_process, once, seconds, time_at
from benchmarks.peak import arithmetic_share
from linkwork.analysis.maps import centres

RODS = lw.chain([lw.Link.rod(1, 1)] * 2, gravity=1)
MEMBERS, HORIZON = 2048, 15.0
TARGETS = {1e-6: 1.3, 1e-9: 1.3, 1e-12: 2}
STARTS = np.hstack([np.random.default_rng(0).uniform(-np.pi, np.pi, (MEMBERS, 2)), np.zeros((MEMBERS, 2))])


def ours(tolerance, method=None):
    return lw.ensemble(RODS, STARTS, HORIZON, method=method, rtol=tolerance, atol=tolerance, threads=1).final


def ensembles():
    """All are timed by turns, and each library's time at an error is read off its own curve."""
    exact, works = chaos_peer.reference(STARTS, HORIZON), {}
    for lanes in (4, 8, 16):
        solvers = (chaos_peer.Ensemble(tolerance, lanes) for tolerance in 10.0 ** -np.arange(5, 16))
        works[f"heyoka, {lanes} lanes"] = [functools.partial(solver, STARTS, HORIZON) for solver in solvers]
    for name, method in {"linkwork": None, "linkwork, dop853": "dop853", "linkwork, taylor": "taylor"}.items():
        works[name] = [functools.partial(ours, tolerance, method) for tolerance in 10.0 ** -np.arange(6, 16)]
    times = iter(best(*(work for group in works.values() for work in group), rounds=7, least=0.01))
    curves = {
        name: np.array([(np.median(abs(work() - exact).max(axis=1)), next(times) / MEMBERS) for work in group])
        for name, group in works.items()
    }
    draw(curves)
    for error, target in TARGETS.items():
        theirs = min(time_at(curve, error) for name, curve in curves.items() if name.startswith("heyoka"))
        yield faster(
            f"chaotic ensemble, error {error:g}, a member", time_at(curves["linkwork"], error), "heyoka", theirs, target
        )


def draw(curves):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel="median error of the final state", ylabel="time for a member (µs)", xscale="log")
    for name, curve in curves.items():
        if name != "linkwork":
            axes.plot(curve[:, 0], 1e6 * curve[:, 1], "o-", markersize=3, label=name)
    axes.set(xlim=(1e-4, 1e-14), ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(PICTURES / "work-precision-chaos.png", dpi=90)


def flip_map():
    """heyoka's time is read off its own curve, at the error of our flip times."""
    size, horizon = 256, 100.0
    theta1, theta2 = (each.ravel() for each in np.meshgrid(*[centres(-np.pi, np.pi, size)] * 2))
    able = 3 * np.cos(theta1) + np.cos(theta2) <= 2
    starts = np.column_stack([theta1, theta2, np.zeros((size * size, 2))])[able]

    def mapped():
        return lw.flip_map(RODS, size, horizon, threads=1).values.ravel()[able]

    exact = chaos_peer.Flips(1e-16, chaos_peer.LANES)(starts, horizon)
    flips = np.isfinite(exact)

    def error(times):
        return np.median(abs(times[flips] - exact[flips]))

    wanted, peers = error(mapped()), []
    for tolerance in 10.0 ** -np.arange(8, 16):
        peer = functools.partial(chaos_peer.Flips(tolerance, chaos_peer.LANES), starts, horizon)
        peers = [*peers[-1:], (error(peer()), peer)]
        if peers[-1][0] < wanted:
            break
    mine, *times = best(mapped, *(peer for _, peer in peers), rounds=5)
    theirs = time_at(np.column_stack([[each for each, _ in peers], times]), wanted)
    yield faster(f"256 by 256 flip map to 100, median error {wanted:.0e}", mine, "heyoka", theirs, 2)


def peak():
    for method, tolerance in (("dop853", 1e-9), ("taylor", 1e-13)):
        share, peak_rate = arithmetic_share(RODS, STARTS, HORIZON, method, tolerance)
        yield Row(
            f"{method}, share of the vector peak",
            f"{share * peak_rate / 1e9:.2f} G instructions/s",
            f"{peak_rate / 1e9:.2f} G FMA/s",
            100 * share,
            unit="%",
        )


def growth():
    small, large = best(*(functools.partial(lw.flip_map, RODS, size, 100, threads=1) for size in (256, 810)), rounds=3)
    yield Row(
        "a map with ten times the pixels", seconds(large), f"256 by 256 {seconds(small)}", large / small, at_most=11
    )
    used, result = in_fresh_process(
        "import psutil, linkwork as lw\n"
        "rods = lw.load('double-rod'); lw.flip_map(rods, 128, 1); idle = psutil.Process().memory_info().rss\n"
        "values = lw.flip_map(rods, 3000, 1).values\n"
        "print(1024 * int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) - idle, values.nbytes)"
    )
    yield Row(
        "a 3000 by 3000 map, peak memory", f"{used / 1e6:.0f} MB", f"the result {result / 1e6:.0f} MB", used / result
    )
    taken = once(lambda: lw.flip_map(lw.load("double-rod"), 1024, 1000, rtol=1e-11))
    yield Row("1024 by 1024 flip map to 1,000, rtol 1e-11, all cores", seconds(taken), "", taken, unit=" s")


BENCHMARKS = [ensembles, flip_map, peak, growth]

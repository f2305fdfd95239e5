"""Fitting against SciPy, and reading tables against pandas."""

import math
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas
import scipy.sparse
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import linkwork as lw
from benchmarks.harness import Row, best, faster, once, seconds
from linkwork.files import read_table

RECORD = Path(__file__).parents[2] / "shared/data/pendulum/kaheman/double_free_swing.csv"
M1, M2, G = 0.093844, 0.137596, 9.80858
# The length, the two mass centres, inertias and dampings: the authors' own, each 30% off.
GUESS = np.array([0.172719, 0.108565, 0.116779, 4.37529e-4, 1.268829e-3, 2.37143e-4, 1e-5]) * [
    1.3,
    0.7,
    1.3,
    1.3,
    0.7,
    0.7,
    1.3,
]


def scipy_fit(t, angles, segments):
    """The same multiple shooting, with the Jacobian's sparsity, but straight to the last segments."""
    parts, speeds = np.array_split(np.arange(len(t)), segments), np.gradient(angles, t, axis=0)

    def misses(z):
        length, a1, a2, i1, i2, k1, k2 = (z[:7] * GUESS).tolist()
        p, q, r = i1 + M1 * a1**2 + M2 * length**2, i2 + M2 * a2**2, M2 * length * a2
        w1, w2 = G * (M1 * a1 + M2 * length), G * M2 * a2

        def rates(_, y):
            a, b, u, v = y.tolist()
            s, c = r * math.sin(a - b), r * math.cos(a - b)
            f = -s * v * v - w1 * math.sin(a) - k1 * u + k2 * (v - u)
            h = s * u * u - w2 * math.sin(b) - k2 * (v - u)
            return u, v, (q * f - c * h) / (p * q - c * c), (p * h - c * f) / (p * q - c * c)

        starts = zip(parts, z[7:].reshape(-1, 4), strict=True)
        runs = (solve_ivp(rates, t[rows[[0, -1]]], x, "DOP853", t[rows], rtol=1e-8, atol=1e-10) for rows, x in starts)
        return (np.hstack([run.y[:2] for run in runs]).T - angles).ravel()

    own = scipy.sparse.block_diag([np.ones((2 * len(rows), 4)) for rows in parts])
    start = np.append(np.ones(7), [[*angles[rows[0]], *speeds[rows[0]]] for rows in parts])
    options = {
        "jac_sparsity": scipy.sparse.hstack([np.ones((2 * len(t), 7)), own]),
        "x_scale": "jac",
        "diff_step": 1e-6,
    }
    found = least_squares(
        misses,
        start,
        bounds=(np.where(np.arange(len(start)) < 7, 0, -np.inf), np.inf),
        ftol=1e-4,
        max_nfev=60,
        **options,
    )
    return math.sqrt(np.mean(found.fun**2))


def kaheman():
    if not RECORD.exists():
        return
    table, (length, a1, a2, i1, i2, k1, k2) = read_table(RECORD), GUESS
    rows = np.flatnonzero((table["t"] >= 40) & (table["t"] <= 69.34))[::2]
    data = {"t": table["t"][rows]} | {name: table[name][rows] + math.pi for name in ("theta1", "theta2")}
    rig = lw.chain([lw.Link(length, M1, a1, i1, k1), lw.Link(0.2, M2, a2, i2, k2)], gravity=G)

    def ours():
        free, columns = (
            ["link1.length", "*.com", "*.inertia", "*.damping"],
            {name: lw.Column(name, unit="rad") for name in ("theta1", "theta2")},
        )
        return lw.fit(rig, data, free, columns=columns, kept_out=0, segment=1.0, threads=1)

    [mine], found, theirs = best(ours), ours(), []
    angles = np.column_stack([data["theta1"], data["theta2"]])
    other = once(lambda: theirs.append(scipy_fit(data["t"], angles, len(found._curves[0].began))))
    rms = math.sqrt(np.mean(np.square(list(found.rms.values()))))
    yield faster(f"Kaheman's double pendulum, fitted to {rms:.1e} rad", mine, f"SciPy, to {theirs[0]:.1e},", other, 50)


def _read_whole(path):
    table = read_table(path)
    return [table[name] for name in "abcdefghij"]


def tables():
    yield from _tables("a table of ten million numbers", "")
    yield from _tables("the same with a column of text", ",left")


def _tables(job, text):
    with tempfile.TemporaryDirectory() as folder:
        paths, peaks = [Path(folder, name) for name in ("small.csv", "large.csv")], []
        for path, rows in zip(paths, (100_000, 1_000_000), strict=True):
            np.savetxt(
                path,
                np.random.default_rng(0).normal(size=(rows, 10)),
                ",".join(["%.6f"] * 10) + text,
                header=",".join("abcdefghij") + text,
                comments="",
            )
            tracemalloc.start()
            _read_whole(path)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        small, large, peer = best(
            *(lambda path=path: _read_whole(path) for path in paths), lambda: pandas.read_csv(paths[1]), rounds=3
        )
    yield Row(job, seconds(large), f"pandas {seconds(peer)}", large / peer, at_most=2)
    yield Row("the same", seconds(large), f"a tenth of the rows {seconds(small)}", large / small, at_most=12)
    yield Row(
        "its peak memory",
        f"{peaks[1] / 1e6:.0f} MB",
        f"a tenth of the rows {peaks[0] / 1e6:.0f} MB",
        peaks[1] / peaks[0],
        at_most=12,
    )


BENCHMARKS = [kaheman, tables]

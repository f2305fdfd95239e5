"""The jump's trials against SciPy, and the whole study against one trial."""

import math
import subprocess
import sys
import tempfile

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks.harness import Row, best, faster, seconds, time_at
from linkwork.studies.jump import kimura
from linkwork.studies.jump.original import exact, learner

LENGTHS, MASSES, CENTRES, INERTIAS = np.array(kimura.LINKS).T
REACH = np.tril(np.tile(LENGTHS, (3, 1)), -1) + np.diag(CENTRES)
(H1, H2, H3), A = (MASSES @ REACH).tolist(), (REACH.T * MASSES @ REACH + np.diag(INERTIAS)).tolist()


def scipy_trial(gains, rtol):
    """Reduced by hand, on Python floats, with the six events sharing one evaluation of the dynamics."""
    (p1, d1, p2, d2, p3, d3), last = gains.tolist(), {}

    def rates(t, y):
        a, b, c, u, v, w = y.tolist()
        s1, s2, s3, c1, c2, c3 = math.sin(a), math.sin(b), math.sin(c), math.cos(a), math.cos(b), math.cos(c)
        vx = -(H1 * s1 * u + H2 * s2 * v + H3 * s3 * w) / 60
        t1, t2, t3 = (
            p1 * (math.pi / 2 - a) - d1 * vx,
            p2 * (math.pi / 2 - b) - d2 * vx,
            p3 * (math.pi / 2 - c) - d3 * vx,
        )
        m12, m13, m23 = A[0][1] * (c1 * c2 + s1 * s2), A[0][2] * (c1 * c3 + s1 * s3), A[1][2] * (c2 * c3 + s2 * s3)
        n12, n13, n23 = A[0][1] * (s1 * c2 - c1 * s2), A[0][2] * (s1 * c3 - c1 * s3), A[1][2] * (s2 * c3 - c2 * s3)
        r1 = t1 - t2 - 9.8 * H1 * c1 - n12 * v * v - n13 * w * w
        r2 = t2 - t3 - 9.8 * H2 * c2 + n12 * u * u - n23 * w * w
        r3 = t3 - 9.8 * H3 * c3 + n13 * u * u + n23 * v * v
        k2, k3 = m12 / A[0][0], m13 / A[0][0]
        e, f, g, r2, r3 = A[1][1] - k2 * m12, m23 - k2 * m13, A[2][2] - k3 * m13, r2 - k2 * r1, r3 - k3 * r1
        a3 = (e * r3 - f * r2) / (e * g - f * f)
        a2 = (r2 - f * a3) / e
        a1 = (r1 - m12 * a2 - m13 * a3) / A[0][0]
        last["all"] = a, b, c, u, v, w, s1, s2, s3, c1, c2, c3, a1, a2, a3, vx, t1, t2, t3
        return u, v, w, a1, a2, a3

    def conditions(t, y):
        if last.get("t") != t:
            rates(t, y)
            a, b, c, u, v, w, s1, s2, s3, c1, c2, c3, a1, a2, a3, vx, *torques = last["all"]
            lift = H1 * (a1 * c1 - u * u * s1) + H2 * (a2 * c2 - v * v * s2) + H3 * (a3 * c3 - w * w * s3)
            vy, right = (H1 * c1 * u + H2 * c2 * v + H3 * c3 * w) / 60, math.pi / 2
            last["t"] = t
            last["values"] = -max(lift, -588 * vy), max(map(abs, torques)) - 2000, a - right, right - b, c - right, -vx
        return last["values"]

    events = [lambda t, y, n=n: conditions(t, y)[n] for n in range(6)]
    for number, event in enumerate(events):
        event.terminal, event.direction = number < 2, 1
    start = np.append(np.radians(kimura.START_DEGREES), [0, 0, 0])
    found = solve_ivp(rates, (0, 0.3), start, "DOP853", events=events, rtol=rtol, atol=rtol)
    return [found.t[-1], *found.y[:3, -1]]


def exact_trials():
    table = np.array([kimura.parse_gains(gains) for row in learner.PUBLISHED for gains in row])
    gains = np.tile(table, (512, 1)) * np.random.default_rng(0).uniform(0.9, 1.1, (8192, 6))
    truth, ours, theirs = np.array([scipy_trial(each, 3e-14) for each in gains[:16]]), [], []
    for rtol in (1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10):

        def mine(rtol=rtol):
            return exact.trials(gains, rtol=rtol, threads=1)

        def other(rtol=rtol):
            return [scipy_trial(each, rtol) for each in gains[:16]]

        found, times = mine(), best(mine, other)
        errors = (np.median(abs(x - truth).max(axis=1)) for x in (np.column_stack([found.t, found.phi])[:16], other()))
        for points, error, time, size in zip((ours, theirs), errors, times, (len(gains), 16), strict=True):
            points.append((error, time / size))
    mine, other = (time_at(np.array(points), 1e-8) for points in (ours, theirs))
    yield faster("an `exact` jump in an ensemble, error 1e-08", mine, "SciPy", other, 500)


def whole_study():
    with tempfile.TemporaryDirectory() as out:

        def command(*arguments):
            line = [sys.executable, "-m", "linkwork", "jump", "--no-pictures", "--quiet", "--out", out, *arguments]
            return lambda: subprocess.run(line, check=True)

        for model in ("paper", "exact"):
            whole, one = best(
                *(command("--model", model, *each) for each in (["--study"], ["--gains", "300/150 300/0 250/0"]))
            )
            yield Row(
                f"`linkwork jump --study`, {model}", seconds(whole), f"`--gains` {seconds(one)}", whole / one, at_most=2
            )


BENCHMARKS = [exact_trials, whole_study]

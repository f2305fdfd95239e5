"""Mechanisms against Numba, MuJoCo, SciPy and a plain script."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mujoco
import numba
import numpy as np
from mujoco import rollout
from PIL import Image
from scipy.integrate import solve_ivp

import linkwork as lw
from benchmarks import pendulum
from benchmarks.harness import Row, best, faster, in_fresh_process, once, seconds
from benchmarks.peak import peak_kernel

DT = 1e-3
POINTS = [lw.Link.point(pendulum.L1, pendulum.M1), lw.Link.point(pendulum.L2, pendulum.M2)]
ROD = lw.Link.rod(0.5, 1.0)

accelerations = numba.njit(fastmath=True, inline="always", error_model="numpy")(pendulum.accelerations)


@numba.njit(fastmath=True, error_model="numpy")
def numba_rk4(starts, steps, h, final):
    for member in range(len(starts)):
        a, b, u, v = starts[member]
        for _ in range(steps):
            p1, q1 = accelerations(a, b, u, v)
            u2, v2 = u + h / 2 * p1, v + h / 2 * q1
            p2, q2 = accelerations(a + h / 2 * u, b + h / 2 * v, u2, v2)
            u3, v3 = u + h / 2 * p2, v + h / 2 * q2
            p3, q3 = accelerations(a + h / 2 * u2, b + h / 2 * v2, u3, v3)
            u4, v4 = u + h * p3, v + h * q3
            p4, q4 = accelerations(a + h * u3, b + h * v3, u4, v4)
            a, b = a + h / 6 * (u + 2 * (u2 + u3) + u4), b + h / 6 * (v + 2 * (v2 + v3) + v4)
            u, v = u + h / 6 * (p1 + 2 * (p2 + p3) + p4), v + h / 6 * (q1 + 2 * (q2 + q3) + q4)
        final[member, 0], final[member, 1], final[member, 2], final[member, 3] = a, b, u, v


class MuJoCo:
    """The same chain with RK4, with all that it does not need switched off, stepped by `rollout` on one thread."""

    def __init__(self, links, starts, steps):
        bodies, above = "", 0.0
        for link in links:
            inertia = max(link.inertia, 1e-14)
            bodies += (
                f'<body pos="0 0 {-above}"><joint axis="0 -1 0"/>'
                f'<inertial pos="0 0 {-link.com}" mass="{link.mass}" diaginertia="{inertia} {inertia} {inertia}"/>'
            )
            above = link.length
        self.model = mujoco.MjModel.from_xml_string(
            f'<mujoco><option timestep="{DT}" integrator="RK4" gravity="0 0 {-pendulum.G}">'
            '<flag contact="disable" constraint="disable" sensor="disable" actuation="disable"/></option>'
            f"<worldbody>{bodies}{'</body>' * len(links)}</worldbody></mujoco>"
        )
        self.data = mujoco.MjData(self.model)
        relative = np.diff(starts.reshape(len(starts), 2, -1), prepend=0).reshape(len(starts), -1)
        self.initial = np.column_stack([np.zeros(len(starts)), relative])
        self.states = np.empty((len(starts), steps, self.initial.shape[1]))

    def __call__(self):
        rollout.rollout(self.model, self.data, self.initial, nstep=self.states.shape[1], state=self.states)
        return self.states[:, -1, 1:].reshape(len(self.states), 2, -1).cumsum(axis=-1).reshape(len(self.states), -1)


def random_starts(members, links, spread):
    angles = np.random.default_rng(0).uniform(-spread, spread, (members, links))
    return np.hstack([angles, np.zeros_like(angles)])


def many_pendulums():
    system, starts, steps = lw.chain(POINTS, gravity=pendulum.G), random_starts(16_384, 2, np.pi), 500
    final, few = np.empty_like(starts), 256
    peer = MuJoCo(POINTS, starts[:few], steps)

    def ours():
        return lw.ensemble(system, starts, until=steps * DT, method="rk4", dt=DT, threads=1).final

    one, loop, physics = best(ours, lambda: numba_rk4(starts, steps, DT, final), peer)
    np.testing.assert_allclose(ours(), final, atol=1e-8)
    np.testing.assert_allclose(ours()[:few], peer(), atol=1e-8)
    each, work = one / (len(starts) * steps), "16,384 double pendulums, RK4, a step of one"
    yield faster(work, each, "Numba", loop / (len(starts) * steps), 10)
    yield faster(work, each, "MuJoCo", physics / (few * steps), 200)


def two_threads():
    """Cores that are shared speed up and slow down. So this takes medians, beside a loop that shares nothing."""
    system, starts = lw.chain(POINTS, gravity=pendulum.G), random_starts(16_384, 2, np.pi)
    loops = [peak_kernel(), peak_kernel()]

    def ours(threads):
        return once(lambda: lw.ensemble(system, starts, until=1, method="rk4", dt=DT, threads=threads))

    def bare(threads):
        with ThreadPoolExecutor(threads) as pool:
            return once(lambda: list(pool.map(lambda loop: [loop() for _ in range(10)], loops)))

    times = np.median([(ours(1), ours(2), bare(1), bare(2)) for _ in range(41)], axis=0)
    yield faster("16,384 double pendulums for 1 s on two threads", times[1], "one thread", times[0], 1.7)
    yield faster("a loop in registers on two threads", times[3], "one thread", times[2], None)


def long_chains():
    ten, hundred = (lw.chain([ROD] * links, gravity=pendulum.G) for links in (10, 100))
    starts, steps = random_starts(512, 10, 0.3), 5000
    peer, long_start = MuJoCo([ROD] * 10, starts[:1], steps), np.repeat([0.1, 0], 100)
    options = {"until": steps * DT, "method": "rk4", "dt": DT}
    alone, together, physics, long = best(
        lambda: lw.simulate(ten, starts[0], **options),
        lambda: lw.ensemble(ten, starts, threads=1, **options),
        peer,
        lambda: lw.simulate(hundred, long_start, **options),
    )
    np.testing.assert_allclose(lw.simulate(ten, starts[0], **options).final, peer()[0], atol=1e-6)
    yield faster("10 links, RK4, a step", alone / steps, "MuJoCo", physics / steps, 12)
    yield faster("the same in an ensemble", together / steps / len(starts), "MuJoCo", physics / steps, 60)
    yield Row(
        "100 links, a step", seconds(long / steps), f"10 links {seconds(alone / steps)}", long / alone, at_most=13
    )
    [compiling] = in_fresh_process(
        "import time, linkwork as lw; lw.chain, lw.simulate; start = time.perf_counter()\n"
        "lw.simulate(lw.chain([lw.Link.rod(0.5, 1)] * 100), until=1e-3, dt=1e-3); print(time.perf_counter() - start)"
    )
    yield Row("100 links, derived and compiled", seconds(compiling), "", compiling, at_most=3, unit=" s")


def one_pendulum():
    system, start = lw.chain(POINTS, gravity=pendulum.G), np.array([np.pi / 2, np.pi / 2, 0, 0])
    ours, theirs = best(
        lambda: lw.simulate(system, start, until=20, method="dop853", rtol=1e-9, atol=1e-9),
        lambda: solve_ivp(pendulum.derivative, (0, 20), start, method="DOP853", rtol=1e-9, atol=1e-9),
    )
    yield faster("one double pendulum, 20 s, DOP853 at 1e-9", ours, "SciPy", theirs, 100)


def whole_command():
    with tempfile.TemporaryDirectory() as folder:
        plain_gif, out = Path(folder, "plain.gif"), Path(folder, "out")

        def run(*arguments, cache="warm"):
            environment = os.environ | {"LINKWORK_CACHE": str(Path(folder, cache))}
            return once(lambda: subprocess.run([sys.executable, *arguments], check=True, env=environment))

        command = ("-m", "linkwork", "run", "double-pendulum", "--quiet", "--out", out)
        plain = min(run(Path(__file__).with_name("plain_script.py"), plain_gif) for _ in range(2))
        cold = min(run(*command, cache=cache) for cache in ("cold", "warm"))
        warm = min(run(*command) for _ in range(2))
        with Image.open(plain_gif) as theirs, Image.open(out / "animation.gif") as ours:
            assert theirs.n_frames <= ours.n_frames == 500
    for state, taken, most in (("cold", cold, 1.5), ("warm", warm, 0.7)):
        work = f"`linkwork run double-pendulum`, {state} cache"
        yield Row(work, seconds(taken), f"plain script {seconds(plain)}", taken / plain, at_most=most)


def memory():
    used, arrays = in_fresh_process(
        "import resource, sys, numpy as np, psutil, linkwork as lw\n"
        "system = lw.chain([lw.Link.rod(1, 1)] * 2); lw.ensemble(system, np.zeros((1000, 4)), until=0.1, dt=0.01)\n"
        "idle = psutil.Process().memory_info().rss\n"
        "starts = np.random.default_rng(0).uniform(-1, 1, (10**6, 4))\n"
        "runs = lw.ensemble(system, starts, until=0.1, dt=0.01)\n"
        "peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == 'darwin' else 1024)\n"
        "if sys.platform == 'linux':  # There ru_maxrss carries over from the parent process.\n"
        "    peak = 1024 * int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])\n"
        "print(peak - idle, starts.nbytes + runs.final.nbytes)"
    )
    peer = f"starts and finals {arrays / 1e6:.0f} MB"
    yield Row("a million members, peak memory", f"{used / 1e6:.0f} MB", peer, used / arrays, at_most=3)


BENCHMARKS = [many_pendulums, two_threads, long_chains, one_pendulum, whole_command, memory]

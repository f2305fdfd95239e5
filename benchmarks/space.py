"""Real robots in space, against MuJoCo and Pinocchio."""

import sys
import tempfile
import warnings
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pinocchio as pin
from mujoco import rollout

import linkwork as lw
from benchmarks.harness import Row, best, faster, in_fresh_process, seconds

DT, MEMBERS = 1e-4, 512
ROBOTS = {"UR5": "ur5_robot.urdf", "Solo": "solo12.urdf", "a humanoid": "simple_humanoid.urdf"}


def bare(name, folder):
    """The file without limits, friction or looks, so that all three solve the same smooth equations."""
    tree = ElementTree.parse(next(Path(sys.prefix).glob(f"**/example-robot-data/robots/**/{name}")))
    for parent in tree.iter():
        parent[:] = [
            each for each in parent if each.tag not in ("visual", "collision", "dynamics", "transmission", "gazebo")
        ]
        if parent.tag == "limit":
            parent.attrib |= {"lower": "0", "upper": "0", "effort": "0"}
    tree.write(path := Path(folder, name))
    return path


class MuJoCo:
    """RK4, with all that it does not need switched off and its fixed bodies fused, by `rollout` on one thread."""

    def __init__(self, path, start, steps):
        spec = mujoco.MjSpec.from_file(str(path))
        spec.compiler.fusestatic, spec.option.timestep, spec.option.integrator = (
            True,
            DT,
            mujoco.mjtIntegrator.mjINT_RK4,
        )
        off = mujoco.mjtDisableBit
        spec.option.disableflags = off.mjDSBL_CONTACT | off.mjDSBL_CONSTRAINT | off.mjDSBL_SENSOR | off.mjDSBL_ACTUATION
        self.model = spec.compile()
        self.data, self.joints = mujoco.MjData(self.model), [self.model.joint(n).name for n in range(self.model.njnt)]
        self.initial = np.array([[0, *map(start.get, self.joints), *np.zeros(self.model.nv)]])
        self.states = np.empty((1, steps, self.initial.size))

    def __call__(self):
        rollout.rollout(self.model, self.data, self.initial, nstep=self.states.shape[1], state=self.states)
        return self.states[0, -1, 1 : 1 + self.model.nq]


def one_robot(title, path):
    with warnings.catch_warnings(action="ignore"):
        system = lw.load(path)
    size, steps, random = len(system.states) // 2, 4000, np.random.default_rng(0)
    starts = np.hstack([random.uniform(-1, 1, (MEMBERS, size)), np.zeros((MEMBERS, size))])
    peer, model = (
        MuJoCo(path, dict(zip(system.states, starts[0], strict=True)), steps),
        pin.buildModelFromUrdf(str(path)),
    )
    pool, found = pin.ModelPool(model, 1), np.empty((size, MEMBERS), order="F")
    q, v, efforts = (np.asfortranarray(random.uniform(-1, 1, (size, MEMBERS))) for _ in range(3))

    def alone():
        return lw.simulate(system, starts[0], until=steps * DT, method="rk4", dt=DT, every=100 * DT)

    one, together, physics, aba = best(
        alone,
        lambda: lw.ensemble(system, starts, until=steps * DT / 10, method="rk4", dt=DT, threads=1),
        peer,
        lambda: pin.abaInParallel(1, pool, q, v, efforts, found),
    )
    np.testing.assert_allclose(alone()[peer.joints][-1], peer(), atol=1e-5)
    each = together / (MEMBERS * steps / 10)
    yield faster(f"{title}, {size} joints, RK4, a step", one / steps, "MuJoCo", physics / steps, 8)
    yield faster("the same in an ensemble", each, "MuJoCo", physics / steps, 50)
    yield faster("the same, for each evaluation", each / 4, "Pinocchio's batched aba", aba / MEMBERS, 40)


def robots():
    mujoco.set_mju_user_warning(lambda _: None)  # Of the limits that `bare` takes off. It would write a log here.
    with tempfile.TemporaryDirectory() as folder:
        for title, name in ROBOTS.items():
            yield from one_robot(title, bare(name, folder))


SNAKE = 'lw.spatial([lw.Body.cylinder(0.2, 1, radius=0.02, axis="xyz"[n % 3]) for n in range({})])'


def growth():
    short, long = (eval(SNAKE.format(size)) for size in (12, 120))
    times = best(
        *(
            lambda each=each: lw.simulate(each, {"body1.angle": 0.3}, until=0.2, dt=DT, every=0.1)
            for each in (short, long)
        )
    )
    ours, fewer = (seconds(each * DT / 0.2) for each in reversed(times))
    yield Row("120 joints in space, a step", ours, f"12 joints {fewer}", times[1] / times[0], at_most=13)
    [compiling] = in_fresh_process(
        "import time, linkwork as lw; lw.spatial, lw.simulate; start = time.perf_counter()\n"
        f"lw.simulate({SNAKE.format(30)}, until=1e-3, dt=1e-3); print(time.perf_counter() - start)"
    )
    yield Row("30 joints in space, derived and compiled", seconds(compiling), "", compiling, at_most=5, unit=" s")


BENCHMARKS = [robots, growth]

"""Closed loops against Exudyn and MuJoCo."""

import functools
import sys

import mujoco
import numpy as np
from mujoco import rollout

import linkwork as lw
from benchmarks.harness import Row, best, faster, once, time_at

sys.exudynFast = True  # Its build without range checks, where there is one.

import exudyn  # noqa: E402
from exudyn import itemInterface as items  # noqa: E402

UP, LEVEL, rod = np.pi, np.pi / 2, lw.Link.rod
# The first upright's angle from +x after 10 s, in IFToMM's double four-bar.
END = -30.17980086


def our_double_four_bar():
    uprights = [rod(1, 1, name=name, parent="base", at=(x, 0)) for x, name in enumerate("abc")]
    links = [uprights[0], rod(1, 1, name="ab"), uprights[1], rod(1, 1, name="bc"), uprights[2]]
    system = lw.chain(links, constraints=[lw.Pin("p", "ab", "b"), lw.Pin("q", "bc", "c")])

    def solve(tolerance):
        start = [UP, LEVEL, UP, LEVEL, UP, -1, 0, -1, 0, -1]
        return lw.simulate(system, start, times=[10], rtol=tolerance, atol=tolerance).final[0] - LEVEL

    return solve


def exudyn_double_four_bar():
    """Five planar bodies and seven hinges, by the generalised alpha method. Nothing is written or shown."""
    container = exudyn.SystemContainer()
    model = container.AddSystem()
    ground = model.AddObject(items.ObjectGround())

    def marker(body, x):
        return model.AddMarker(items.MarkerBodyPosition(bodyNumber=body, localPosition=[x, 0, 0]))

    def bar(pose, velocity):
        node = model.AddNode(items.NodeRigidBody2D(referenceCoordinates=pose, initialVelocities=velocity))
        body = model.AddObject(items.ObjectRigidBody2D(physicsMass=1, physicsInertia=1 / 12, nodeNumber=node))
        model.AddLoad(items.LoadForceVector(markerNumber=marker(body, 0), loadVector=[0, -9.81, 0]))
        return body

    uprights = [bar([x, 0.5, LEVEL], [0.5, 0, -1]) for x in range(3)]
    tops = [bar([x + 0.5, 1, 0], [1, 0, 0]) for x in range(2)]
    hinges = [((ground, x), (body, -0.5)) for x, body in enumerate(uprights)]
    hinges += [((top, end - 0.5), (uprights[x + end], 0.5)) for x, top in enumerate(tops) for end in (0, 1)]
    for ends in hinges:
        model.AddObject(items.ObjectJointRevolute2D(markerNumbers=[marker(*end) for end in ends]))
    model.Assemble()

    def solve(tolerance, steps):
        settings = exudyn.SimulationSettings()
        settings.solutionSettings.writeSolutionToFile = False
        stepping = settings.timeIntegration
        stepping.endTime, stepping.numberOfSteps, stepping.verboseMode = 10, steps, 0
        stepping.newton.useModifiedNewton = True
        stepping.newton.relativeTolerance, stepping.newton.absoluteTolerance = tolerance, tolerance / 100
        stepping.generalizedAlpha.spectralRadius = 0.95
        exudyn.SolveDynamic(model, settings, showHints=False)
        return container.GetSystem(0).systemData.GetODE2Coordinates()[2] + LEVEL

    return solve


def _curve(solves):
    """(error, time), with each error the worst of it and all finer ones, so that no lucky setting counts."""
    errors, times = np.transpose([(abs(solve() - END), min(once(solve) for _ in range(3))) for solve in solves])
    return np.column_stack([np.maximum.accumulate(errors[::-1])[::-1], times])


def double_four_bar():
    ours, theirs = our_double_four_bar(), exudyn_double_four_bar()
    own = time_at(_curve(functools.partial(ours, x) for x in np.geomspace(1e-6, 1e-10, 17)), 1e-5)
    curves = (_curve(functools.partial(theirs, x, n) for n in (10_000, 15_000, 22_000, 33_000)) for x in (1e-6, 1e-8))
    yield faster("the double four-bar for 10 s, error 1e-5", own, "Exudyn", min(time_at(x, 1e-5) for x in curves), 100)


class MuJoCoFourBar:
    """A crank-rocker closed by a connect constraint that is as stiff as the step allows, stepped by `rollout`."""

    def __init__(self, pose, speeds, dt, steps):
        def body(name, length, place, turn, inside=""):
            inertia = length**2 / 12
            return (
                f'<body name="{name}" pos="{place}" euler="0 0 {turn}"><joint axis="0 0 1"/>'
                f'<inertial pos="0 {-length / 2} 0" mass="1" diaginertia="{inertia} {inertia} {inertia}"/>'
                f'<site name="{name}" pos="0 {-length} 0"/>{inside}</body>'
            )

        crank = body("crank", 0.1, "0 0 0", pose[0], body("coupler", 0.35, "0 -0.1 0", pose[1] - pose[0]))
        self.model = mujoco.MjModel.from_xml_string(
            f'<mujoco><compiler angle="radian"/><option timestep="{dt}" integrator="RK4" gravity="0 -9.81 0">'
            '<flag contact="disable" sensor="disable" actuation="disable" limit="disable"/></option>'
            f"<worldbody>{crank}{body('rocker', 0.25, '0.3 0 0', pose[2])}</worldbody><equality>"
            f'<connect site1="coupler" site2="rocker" solref="{2 * dt} 1" solimp="0.9999 0.9999 0.001"/>'
            "</equality></mujoco>"
        )
        self.data, self.pose = mujoco.MjData(self.model), pose
        self.initial = np.column_stack([np.zeros((len(speeds), 4)), speeds - speeds[:, :1] * [0, 1, 0]])
        self.states = np.empty((len(speeds), steps, 7))

    def __call__(self):
        rollout.rollout(self.model, self.data, self.initial, nstep=self.states.shape[1], state=self.states)
        return self.pose + self.states[..., 1:4] + self.states[..., 1:2] * [0, 1, 0]


def many_four_bars():
    links = [rod(0.1, 1), rod(0.35, 1), rod(0.25, 1, parent="base", at=(0.3, 0))]
    system, dt, steps, few = lw.chain(links, constraints=[lw.Pin("knee", "link2", "link3")]), 1e-3, 1000, 32
    speeds = np.random.default_rng(0).uniform(5, 20, 4096)
    starts = lw.assemble(system, {"theta1": 2, "omega1": speeds}, guess={"theta2": 2, "theta3": 3})
    peer = MuJoCoFourBar(starts[0, :3], starts[:few, 3:], dt, steps)

    def ours(members=None, **sampling):
        return lw.ensemble(system, starts[:members], steps * dt, method="rk4", dt=dt, threads=1, **sampling)

    def gap(angles):
        return np.abs(-1j * np.exp(1j * angles) @ [0.1, 0.35, -0.25] - 0.3).max()

    own, theirs = best(ours, peer, rounds=3)
    paths = ours(few, every=dt).x[:, 1:, :3], peer()
    assert np.median(np.abs(paths[0] - paths[1])[:, -1]) < 0.01
    each = own / (len(starts) * steps)
    yield faster("4,096 four-bars, RK4, a step of one", each, "MuJoCo", theirs / (few * steps), 30)
    peer.model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
    yield faster("the same, against one of Euler's steps", each, "MuJoCo", best(peer)[0] / (few * steps), None)
    gaps = list(map(gap, paths))
    yield Row("the largest gap, both with RK4", f"{gaps[0]:.1e} m", f"MuJoCo {gaps[1]:.1e} m", None)


BENCHMARKS = [double_four_bar, many_four_bars]

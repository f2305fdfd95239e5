"""Random mechanisms, and their accelerations by two routes that share nothing with linkwork's."""

from dataclasses import dataclass

import mujoco
import numpy as np
import sympy as sp

import linkwork as lw

GRAVITY = 9.7


@dataclass
class Case:
    links: list
    forces: list
    base: str
    system: lw.System
    state: np.ndarray
    inputs: dict

    @property
    def offset(self):
        """How many coordinates the base has."""
        return 0 if self.base == "fixed" else 2

    def parent(self, index):
        return [link.name for link in self.links].index(self.links[index].parent) if index else None


def random_case(seed, size, base="fixed", driven=True):
    random = np.random.default_rng(seed)

    def point():
        return tuple(random.uniform(-0.6, 0.6, 2))

    links = []
    for index in range(size):
        slides = random.random() < 0.3 and (index > 0 or base != "free")
        links.append(
            lw.Link(
                *random.uniform(0.3, 1.5, 2),
                com=point(),
                inertia=random.uniform(0.02, 0.2),
                damping=random.uniform(0, 0.3) * driven,
                name=f"n{index}",
                parent=f"n{random.integers(index)}" if index else "base",
                at=point(),
                joint="sliding" if slides else "revolute",
                axis=random.uniform(-3, 3) if slides else None,
                stiffness=random.uniform(5, 20),
                rest=random.uniform(-1, 1),
                motor=driven,
            )
        )
    forces = [lw.Force(frame, f"n{random.integers(size)}", at=point(), frame=frame) for frame in ("world", "link")]
    system = lw.chain(links, gravity=GRAVITY, base=base, forces=forces)
    inputs = {name: random.uniform(-2, 2) * driven for name in system.inputs}
    return Case(links, forces, base, system, random.uniform(-2, 2, len(system.states)), inputs)


def mujoco_accelerations(case):
    """Our (x, y) is MuJoCo's (x, y), a link's own axes are (along, across), and so the base is turned to hang."""
    spec = mujoco.MjSpec()
    spec.option.gravity = [0, -GRAVITY, 0]
    spec.compiler.degree = False
    bodies = []
    for index, link in enumerate(case.links):
        parent = spec.worldbody if index == 0 else bodies[case.parent(index)]
        hang = [np.cos(np.pi / 4), 0, 0, -np.sin(np.pi / 4)] if index == 0 else [1, 0, 0, 0]
        body = parent.add_body(name=link.name, pos=[*link.at, 0], quat=hang, explicitinertial=True)
        body.mass, body.ipos, body.inertia = link.mass, [*link.com, 0], [link.inertia] * 3
        if index == 0 and case.base == "free":
            for axis in ([0, 1, 0], [-1, 0, 0]):
                body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
        if link.joint == "sliding":
            body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=[np.cos(link.axis), np.sin(link.axis), 0])
        else:
            body.add_joint(axis=[0, 0, 1])
        bodies.append(body)
    model = spec.compile()
    data = mujoco.MjData(model)

    # absolute = lift @ relative, and MuJoCo numbers its joints depth first.
    count = case.offset + len(case.links)
    lift, turning, order = np.eye(count), {None: np.zeros(count)}, list(range(case.offset))
    for index, link in enumerate(case.links):
        row, body = case.offset + index, model.body(link.name)
        if link.joint == "revolute":
            lift[row] += turning[case.parent(index)]
        turning[index] = lift[row] if link.joint == "revolute" else turning[case.parent(index)]
        order.append(body.dofadr[0] + body.dofnum[0] - 1)
    travel, speed = np.linalg.solve(lift, case.state.reshape(2, -1).T).T
    data.qpos[order], data.qvel[order] = travel, speed
    for row, link in enumerate(case.links, start=case.offset):
        motor = case.inputs[f"{link.name}.{'torque' if link.joint == 'revolute' else 'force'}"]
        data.qfrc_applied[order[row]] = motor - link.stiffness * (travel[row] - link.rest) - link.damping * speed[row]
    mujoco.mj_forward(model, data)
    for force in case.forces:
        body = data.body(force.link)
        axes, push = body.xmat.reshape(3, 3), np.array([*(case.inputs[f"{force.name}.{c}"] for c in "xy"), 0])
        push = push if force.frame == "world" else axes @ push
        mujoco.mj_applyFT(model, data, push, np.zeros(3), body.xpos + axes @ [*force.at, 0], body.id, data.qfrc_applied)
    mujoco.mj_forward(model, data)
    return lift @ data.qacc[order]


def lagrange_accelerations(case, joined=()):
    """`joined` has pairs of (link, point): pinned together, or with an angle, a slot in the second link."""
    count = case.offset + len(case.links)
    q, v = sp.Matrix(sp.symbols(f"q:{count}")), sp.Matrix(sp.symbols(f"v:{count}"))

    def rate(expression):
        return sp.Matrix([expression]).jacobian(q) * v

    def placed(angle, point):
        return sp.Matrix([[sp.sin(angle), sp.cos(angle)], [-sp.cos(angle), sp.sin(angle)]]) * sp.Matrix(point)

    lagrangian, power, frames = 0, 0, {}
    for index, link in enumerate(case.links):
        own = q[case.offset + index]
        if index == 0:
            origin, angle = sp.Matrix(link.at) + (q[:2, :] if case.offset else sp.zeros(2, 1)), sp.S.Zero
        else:
            origin, angle = frames[link.parent]
            origin = origin + placed(angle, link.at)
        if link.joint == "sliding":
            origin, travel = origin + own * placed(angle + link.axis, (1, 0)), own
        else:
            angle, travel = own, own - angle
        frames[link.name] = origin, angle
        centre = origin + placed(angle, link.com)
        lagrangian += (link.mass * rate(centre).dot(rate(centre)) + link.inertia * rate(angle)[0] ** 2) / 2
        lagrangian -= link.mass * GRAVITY * centre[1] + link.stiffness * (travel - link.rest) ** 2 / 2
        motor = case.inputs[f"{link.name}.{'torque' if link.joint == 'revolute' else 'force'}"]
        power += motor * rate(travel)[0] - link.damping * rate(travel)[0] ** 2 / 2
    for force in case.forces:
        (origin, angle), push = frames[force.link], [case.inputs[f"{force.name}.{c}"] for c in "xy"]
        push = sp.Matrix(push) if force.frame == "world" else placed(angle, push)
        power += push.dot(rate(origin + placed(angle, force.at)))
    momenta = sp.Matrix([lagrangian]).jacobian(v).T
    drive = sp.Matrix([lagrangian]).jacobian(q).T + sp.Matrix([power]).jacobian(v).T - momenta.jacobian(q) * v
    values = dict(zip([*q, *v], map(sp.Float, case.state), strict=True))
    mass, drive = (np.array(each.xreplace(values), dtype=float) for each in (momenta.jacobian(v), drive))
    if joined:
        frames["base"], gaps = (sp.zeros(2, 1), sp.pi / 2), []
        for *ends, axis in joined:
            first, second = (frames[link][0] + placed(frames[link][1], at) for link, at in ends)
            across = None if axis is None else placed(frames[ends[1][0]][1] + axis, (0, 1))
            gaps += list(first - second) if axis is None else [(first - second).dot(across)]
        slopes = sp.Matrix(gaps).jacobian(q)
        slopes, bias = (np.array(x.xreplace(values), dtype=float) for x in (slopes, (slopes * v).jacobian(q) * v))
        matrix = np.block([[mass, -slopes.T], [slopes, np.zeros((len(gaps),) * 2)]])
        return np.linalg.solve(matrix, np.r_[drive[:, 0], -bias[:, 0]])
    given = [case.inputs["base.ax"], case.inputs["base.ay"]] if case.base == "moving" else []
    free = slice(len(given), None)
    return np.r_[given, np.linalg.solve(mass[free, free], drive[free, 0] - mass[free, : len(given)] @ given)]

"""Mechanisms in space, against closed forms, conservation laws and their planar twins."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ellipk

import linkwork as lw
from linkwork import Body, Link

G, TIGHT = 9.81, {"rtol": 1e-12, "atol": 1e-12}
SPHERICAL = lw.spatial([Body.point(0.6, 0.5, joint="ball"), Body.point(0.5, 0.7, joint="ball")])


def vectors(run, stem):
    return run[[stem + axis for axis in "xyz"]]


@pytest.mark.parametrize("joint", ["ball", "universal"])
def test_a_conical_pendulum_has_its_period(joint):
    cone, pendulum = 0.6, lw.spatial([Body.point(2, 1, joint=joint)], points=[lw.Point("bob", "body1")])
    period, radius = math.tau * math.sqrt(2 * math.cos(cone) / G), 2 * math.sin(cone)
    start = lw.assemble(pendulum, {"bob.x": radius, "bob.y": 0, "bob.vx": 0, "bob.vy": math.tau * radius / period})
    run = lw.simulate(pendulum, start, until=period, every=period / 8, **TIGHT)
    turn = np.linspace(0, math.tau, 9)
    assert run[["bob.x", "bob.y"]] == pytest.approx(radius * np.column_stack([np.cos(turn), np.sin(turn)]), abs=1e-8)


def test_a_heavy_top_nods_between_its_limits_and_keeps_both_momenta():
    mass, radius, thickness, arm, spin, lean = 0.5, 0.05, 0.01, 0.04, 120, 0.5
    top = lw.spatial([Body.cylinder(thickness, mass, radius=radius, com=arm, along="z", joint="ball")])
    run = lw.simulate(top, {"body1.ry": lean, "body1.wz": spin}, until=1, every=1e-4, **TIGHT)
    axial, across = mass * radius**2 / 2, mass * (radius**2 / 4 + thickness**2 / 12 + arm**2)
    p = (axial * spin) ** 2 / (4 * across * mass * G * arm)
    lowest, height = p - math.sqrt(p**2 - 2 * p * math.cos(lean) + 1), run["com_z"] / arm
    assert (height.min(), height.max()) == pytest.approx((lowest, math.cos(lean)), abs=1e-7)
    assert run["body1.wz"] == pytest.approx(spin, rel=1e-10)
    assert run["angular_momentum_z"] == pytest.approx(axial * spin * math.cos(lean), rel=1e-9)


def test_a_body_spun_about_its_middle_axis_flips_as_jacobi_says():
    (a, b, c), omega = (2.0, 3.0, 4.0), np.array([0.05, 2, 0.1])
    body = lw.spatial([Body(0, 1, inertia=(a, b, c), joint="free")], gravity=0)
    start = dict(zip(["body1.wx", "body1.wy", "body1.wz"], omega, strict=True))
    run = lw.simulate(body, start, until=60, events=lw.Event("body1.wy", name="flip"), **TIGHT)
    energy, momentum = omega**2 @ [a, b, c], omega**2 @ np.square([a, b, c])
    rate = math.sqrt((c - b) * (momentum - energy * a) / (a * b * c))
    half_period = 2 * ellipk((b - a) * (energy * c - momentum) / ((c - b) * (momentum - energy * a))) / rate
    assert np.diff(run.events["flip"].t) == pytest.approx(half_period, rel=1e-8)
    assert np.ptp(vectors(run, "angular_momentum_"), axis=0).max() < 1e-9


def test_a_spherical_double_pendulum_keeps_its_energy_and_vertical_momentum():
    run = lw.simulate(SPHERICAL, {"body1.ry": 2, "body2.rx": 1, "body1.wx": 2}, until=10, **TIGHT)
    assert np.ptp(vectors(run, "tip_"), axis=0).min() > 0.5
    assert max(np.ptp(run["energy"]), np.ptp(run["angular_momentum_z"])) < 1e-8


def test_started_in_a_plane_it_is_the_planar_one():
    planar = lw.simulate(
        lw.chain([Link.point(0.6, 0.5), Link.point(0.5, 0.7)]),
        [2, 1, 0, 0],
        until=1.5,
        every=0.1,
        method="taylor",
        rtol=1e-15,
        atol=1e-15,
    )
    ours = lw.simulate(
        SPHERICAL, {"body1.ry": -2, "body2.ry": 1}, until=1.5, every=0.1, method="taylor", rtol=1e-15, atol=1e-15
    )
    assert ours[["tip_x", "tip_z"]] == pytest.approx(planar[["tip_x", "tip_y"]], abs=1e-10)


def test_a_planar_mechanism_built_in_space_gives_the_planar_result():
    def built(make, link, cart, point):
        joint = {"damping": 0.02, "stiffness": 1.5, "rest": 0.2, "limits": (-0.9, 0.9), "friction": 0.05}
        links = [cart, link.rod(0.7, 1, name="arm", motor=True), link.point(0.4, 0.3, name="hand", **joint)]
        forces = [
            lw.Spring("spring", "hand", other_at=point(0.5, 0.2), stiffness=4, length=0.5, damping=0.1),
            lw.Motor("motor", "hand", resistance=2, constant=0.05, ratio=8, inertia=1e-4),
            lw.Drag("arm", 0.3),
            lw.Contact("toe", "hand", sink=0.02, radius=0.05),
        ]
        system = make(links, forces=forces, sensors=[lw.Encoder("encoder", "hand", counts=100)])
        start = {"arm.angle": 1.2, "hand.angle": -0.3}
        options = {"inputs": {"arm.torque": 0.3, "motor.voltage": 2, "wind": 3}, "params": {"ground.height": -1.05}}
        return lw.simulate(system, lw.assemble(system, start), until=1.5, every=0.1, **options, rtol=1e-14, atol=1e-14)

    planar = built(lw.chain, Link, Link.slider(2, name="cart"), lambda x, z: (x, z))
    ours = built(lw.spatial, Body, Body(0, 2, name="cart", joint="sliding"), lambda x, z: (x, 0, z))
    names = ["tip_x", "energy", "encoder", "motor.torque", "spring.force", "arm.reaction_x"]
    assert len(ours.events["toe.landing"].t) > 0
    assert ours[[*names, "tip_z"]] == pytest.approx(planar[[*names, "tip_y"]], abs=1e-8)
    assert ours[["tip_x", "tip_z"]] == pytest.approx(planar[["tip_x", "tip_y"]], abs=1e-10)


def bricard():
    ways, axes = ["x", "-y", "-z", "-x", "y"], "yzxyz"
    rods = [Body.rod(1, 1, along=way, axis=axis) for way, axis in zip(ways, axes, strict=True)]
    rods[0] = replace(rods[0], at=(0, 0, 1))
    return lw.spatial(rods, constraints=[lw.Pin("end", "body5", axis="x")])


def test_bricards_linkage_keeps_its_energy():
    run = lw.simulate(bricard(), until=10, every=0.01)
    assert run["kinetic_energy"].max() > 5
    assert np.ptp(run["energy"]) < 1e-5
    assert run["end.gap"].max() < 1e-9


@pytest.mark.parametrize("options", [{}, {"dt": 2e-3}])
def test_a_quaternion_keeps_its_length_over_a_hundred_thousand_turns(options):
    body = lw.spatial([Body.box((0.1, 0.2, 0.3), 1, joint="ball")])
    run = lw.simulate(body, {"body1.wz": 100, "body1.wx": 10}, until=1000 * math.tau, every=0.77, **options)
    assert abs(np.linalg.norm(run[[f"body1.q{x}" for x in "xyzw"]], axis=1) - 1).max() < 1e-9


def test_a_ball_slides_until_it_rolls_at_five_sevenths():
    ball = lw.spatial(
        [Body.sphere(0.1, 1, joint="free")], forces=[lw.Contact("floor", "body1", radius=0.1, sink=1e-5, damping=500)]
    )
    run = lw.simulate(ball, {"body1.z": 0.1 - 1e-5, "body1.vx": 3, "body1.vy": 4}, until=1, method="stiff")
    assert run[["body1.vx", "body1.vy"]][-1] == pytest.approx(np.array([3, 4]) * 5 / 7, rel=2e-4)


def test_a_geared_rotor_is_a_body_that_is_geared():
    def gimbal(*more, **parts):
        frame = Body.box((0.1, 0.2, 0.3), 1, joint="ball", com=(0, 0, -0.05), name="frame")
        return lw.spatial([frame, Body.rod(0.3, 0.2, name="arm", axis=(1, 2, 0)), *more], **parts)

    axis = np.array([1, 2, 0]) / 5**0.5
    rotor = Body(
        0, 0, inertia=1e-3 * np.outer(axis, axis), name="rotor", parent="frame", axis=tuple(axis), trusted=True
    )
    geared = gimbal(rotor, constraints=[lw.Gear("gear", "arm", "rotor", ratio=5)])
    motor = gimbal(forces=[lw.Motor("motor", "arm", resistance=1e30, constant=1, ratio=5, inertia=1e-3)])
    start, names = (
        {"frame.wz": 3, "frame.wx": 1, "arm.speed": 4, "arm.angle": 0, "frame.wy": 0},
        ["frame.qx", "arm.angle", "energy", "angular_momentum_z"],
    )
    ours, theirs = (lw.simulate(x, start, until=1, every=0.25, **TIGHT)[names] for x in (motor, geared))
    assert ours == pytest.approx(theirs, abs=1e-8)


def test_a_ball_joints_spring_and_stop_keep_the_energy():
    body = Body.cylinder(0.5, 1, radius=0.1, joint="ball", stiffness=2, limits=(0, 0.6))
    system = lw.spatial([body])
    run = lw.simulate(
        system, {"body1.wx": 6, "body1.wz": 9}, until=2, every=1e-3, params={"body1.stop_damping": 0}, **TIGHT
    )
    assert 0.6 < np.linalg.norm(vectors(run, "body1.r"), axis=1).max() < 0.7
    assert np.ptp(run["energy"]) < 1e-7


@pytest.mark.parametrize("speed", [0.3, 3, 30])
def test_the_widest_stop_is_not_stepped_over(speed):
    system = lw.spatial([Body.sphere(0.1, 1, joint="ball", limits=(0, 2.62))])
    run = lw.simulate(system, {"body1.wz": speed}, until=20 / speed, every=0.01 / speed)
    assert 2.6 < abs(run["body1.rz"]).max() < 2.7


def test_a_loop_through_ball_joints_follows_its_geometry():
    """An RSSR: a crank about z, a thin coupler, and a rocker about y."""
    crank = Body.rod(0.2, 1, name="crank", along="x", axis="z", motor=True)
    rocker = Body.rod(0.5, 1, name="rocker", parent="base", at=(0.6, 0, 0), along="z")
    coupler = Body.rod(0.7, 1, name="coupler", joint="ball", along="x")
    linkage = lw.spatial([crank, coupler, rocker], constraints=[lw.Pin("knee", "coupler", "rocker")])
    start = lw.assemble(linkage, {"crank.angle": 0, "crank.speed": 15})
    run = lw.simulate(linkage, start, until=1, every=0.01, **TIGHT)
    assert run["crank.angle"][-1] > 7
    assert np.linalg.norm(vectors(run, "crank.tip_") - vectors(run, "rocker.tip_"), axis=1) == pytest.approx(0.7)
    assert np.ptp(run["energy"]) < 1e-8


def test_an_imu_reads_gravity_and_turning_in_its_own_axes():
    sensors = [lw.Gyro("gyro", "imu"), lw.Accelerometer("felt", "imu")]
    arm = [Body.rod(2, 1, along="x", axis="z"), Body(0, 0, name="imu", joint="fixed", rpy=(math.pi / 2, 0, 0))]
    run = lw.simulate(lw.spatial(arm, sensors=sensors), {"body1.speed": 3}, until=1)
    assert [*vectors(run, "gyro.")[-1], *vectors(run, "felt.")[-1]] == pytest.approx([0, 3, 0, -18, G, 0])


def test_ropes_slots_impacts_and_laws_work_in_space():
    bead = Body.sphere(0.05, 1, joint="free", name="bead")
    wire = lw.spatial([bead], constraints=[lw.Slot("wire", "bead", axis=(2, 1, -2))])
    assert lw.simulate(wire, until=1)["wire.travel"][-1] == pytest.approx(G / 3)
    tied = lw.spatial([bead], constraints=[lw.Rope("rope", "bead", length=1)])
    assert lw.simulate(tied, [0, 0, 0, 0, 0, 0, 1, *[0] * 6], until=1)["rope.tension"][-1] == pytest.approx(G)
    bouncing = lw.spatial([bead], constraints=[lw.Impact("hit", "bead", restitution=0.5)])
    assert np.diff(lw.simulate(bouncing, {"bead.z": G / 2}, until=2.2).events["hit"].t) == pytest.approx([1])
    held = lw.spatial(
        [bead], forces=[lw.ForceLaw("lift", "bead", force_z="gravity"), lw.Potential("well", "tip_y^2/2")]
    )
    assert vectors(lw.simulate(held, {"bead.y": 1}, until=2), "tip_")[-1] == pytest.approx(
        [0, math.cos(2), 0], abs=1e-6
    )


def test_a_part_can_act_in_one_axis_of_a_universal_joint():
    system = lw.spatial([Body.point(1, 1, joint="universal")], constraints=[lw.Motion("held", "body1.angle2", 0.5)])
    assert lw.simulate(system, until=1)["held.torque"][-1] == pytest.approx(G * math.sin(0.5))


def test_a_quaternion_may_be_typed_roughly():
    body, parts = lw.spatial([Body.sphere(1, 1, joint="ball")]), [f"body1.q{x}" for x in "xyzw"]
    for start in (dict(zip(parts, [0.707, 0, 0, 0.707], strict=True)), [0.71, 0, 0, 0.71, 0, 0, 0]):
        assert lw.simulate(body, start, until=1)["body1.rx"][-1] == pytest.approx(math.pi / 2)
    with pytest.raises(lw.InputError, match='a quaternion of length 0 for "body1"'):
        lw.simulate(body, [0] * 7, until=1)


ROD = Body.rod(1, 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Body(1, 1, inertia=(1, 1, 3)), "inertia is one that no body could have.*exceed"),
        (lambda: Body(1, 1, inertia=(1, 1, 1, 2, 0, 0)), "none can be below zero"),
        (lambda: Body.rod(1, 1, axis=(0, 0, 0)), "axis is zero"),
        (lambda: Body.rod(1, 1, axis=0.5), "axis must be three numbers"),
        (lambda: Body.rod(1, 1, joint="universal", axis="x"), "second_axis is parallel"),
        (lambda: Body.sphere(1, 1, joint="ball", limits=(0, 30)), "an angle up to 2.62 rad"),
        (lambda: lw.spatial([Body(0, 1, joint="free")]), "use Body.sphere"),
        (lambda: lw.simulate(lw.spatial([Body(1, 1, inertia=2)]), until=1, params={"body1.inertia_xx": 5}), "no body"),
        (lambda: Body.rod(1, 1, joint="ball", friction=1), "friction is not for a ball joint"),
        (lambda: lw.spatial([Body.rod(1, 1, axis="z")]), "nothing resists a change of body1.speed"),
        (lambda: lw.spatial([Body.rod(1, 1, joint="ball", motor=True)]), '"body1" is thin.*twists it'),
        (lambda: lw.spatial([Body.rod(1, 1, joint="ball")], forces=[lw.Force("f", "body1", at=(1, 0, 0))]), "thin"),
        (lambda: lw.spatial([ROD], forces=[lw.Force("f", "body1", at=(1, 0))]), "is for the plane"),
        (lambda: lw.spatial([ROD], constraints=[lw.Wheel("w", "body1")]), "planar mechanisms only"),
        (lambda: lw.spatial([ROD] * 2, constraints=[lw.HeelStrike("h", "body2")]), "planar mechanisms only"),
        (lambda: lw.spatial([ROD], base="free"), 'the joint "free"'),
        (lambda: lw.spatial([ROD] * 501), "from 1 to 500 bodies"),
        (lambda: lw.spatial([ROD, replace(ROD, name="body1")]), "which is taken"),
        (lambda: lw.spatial([Link.rod(1, 1)]), "is a Link"),
        (lambda: lw.chain([ROD]), "Use spatial"),
        (lambda: lw.chain([Link.rod(1, 1)], constraints=[lw.Pin("p", "link1", axis="x")]), "this one is planar"),
        (
            lambda: lw.spatial([replace(ROD, joint="universal")], sensors=[lw.Encoder("e", "body1", counts=9)]),
            "body1.angle2",
        ),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(lw.InputError, match=message):
        make()

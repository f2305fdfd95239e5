"""Scenarios with [[body]], and the examples in space."""

import math

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import linkwork as lw
from linkwork.scenario.loading import open_scenario

GIMBAL = """
[mechanism]
gravity = 3

[[body]]
name = "frame"
shape = "box"
size = ["10 cm", "20 cm", "30 cm"]
mass = "2 kg"
com = [0, 0, "-20 cm"]
joint = "universal"
second_axis = [1, 1, 0]
stiffness = "2 N*m/rad"

[[body]]
name = "rail"
inertia = ["20 g*m^2", 0.03, 0.04]
mass = 1
rpy = ["90 deg", 0, 0]
joint = "sliding"
axis = "-z"
limits = ["-5 cm", "5 cm"]

[[body]]
name = "tail"
count = 2
shape = "rod"
length = "10 cm"
mass = "50 g"

[[motion]]
name = "nod"
link = "frame.angle1"
position = { signal = "sine", amplitude = "10 deg", frequency = 1 }

[[force]]
name = "push"
link = "rail"
at = ["1 cm", "2 cm", "3 cm"]

[inputs]
push.z = "2 N"
"""


def test_a_scenario_declares_what_python_does(tmp_path):
    (path := tmp_path / "gimbal.toml").write_text(GIMBAL)
    frame = {"com": (0, 0, -0.2), "joint": "universal", "second_axis": (1, 1, 0), "stiffness": 2}
    rail = {"rpy": (math.pi / 2, 0, 0), "joint": "sliding", "axis": "-z", "limits": (-0.05, 0.05)}
    bodies = [
        lw.Body.box((0.1, 0.2, 0.3), 2, name="frame", **frame),
        lw.Body(0, 1, inertia=(0.02, 0.03, 0.04), name="rail", **rail),
    ]
    same = lw.spatial(
        [*bodies, *(lw.Body.rod(0.1, 0.05, name=f"tail{n}") for n in (1, 2))],
        gravity=3,
        forces=[lw.Force("push", "rail", at=(0.01, 0.02, 0.03))],
        constraints=[lw.Motion("nod", "frame.angle1", lw.signals.sine(math.radians(10), frequency=1))],
    )
    ours, theirs = lw.simulate(lw.load(path), until=1), lw.simulate(same, until=1, inputs={"push.z": 2})
    assert abs(theirs.final[1:]).min() > 1e-4
    assert ours.final == pytest.approx(theirs.final, abs=1e-7)


@pytest.mark.parametrize("axis", ['"y"', "[0, 2, 0]"])
def test_a_slots_axis_is_a_direction(axis, tmp_path):
    text = 'body = [{shape = "sphere", radius = 1, mass = 1, joint = "free"}]\n'
    text += f'slot = [{{name = "s", link = "body1", axis = {axis}}}]'
    (path := tmp_path / "bead.toml").write_text(text)
    assert lw.simulate(lw.load(path), {"body1.vy": 2}, until=1)[["tip_y", "tip_z"]][-1] == pytest.approx(
        [2, 0], abs=1e-9
    )


def test_set_reaches_a_body_and_its_turn():
    top = open_scenario("top", {"top.radius": "6 cm", "top.ry": "10 deg", "gravity": 2}).system
    assert (top.params["top.radius"], top.params["gravity"]) == pytest.approx((0.06, 2))
    assert top.defaults["top.qy"] == pytest.approx(math.sin(math.radians(5)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('shape = "box"', "body1.*size is missing"),
        ('shape = "rod"\nlength = 1\nradius = 1', 'radius is not for the shape "rod"'),
        ("inertia = [1, 1, 3]", "body1.*inertia is one that no body could have"),
        ("inertia = 1\naxis = [0, 0, 0]", "body1.*axis is zero"),
        ('inertia = 1\n[[link]]\nshape = "rod"\nlength = 1\nmass = 1', "has both"),
        ('inertia = 1\n[mechanism]\nbase = "free"', 'the joint "free"'),
        ('inertia = 1\njoint = "ball"\n[start]\nbody1 = { qx = 1, qy = 1, qz = 0, qw = 1 }', "length 1.732"),
    ],
)
def test_a_mistake_has_its_place(text, message, tmp_path):
    (path := tmp_path / "bad.toml").write_text(f"[[body]]\nmass = 1\n{text}")
    with pytest.raises(lw.InputError, match=message):
        lw.load(path)


def test_furutas_pendulum_is_swung_up_within_its_motors_limit():
    run = lw.simulate(lw.load("furuta"), until=8, dt=0.002)
    assert (run["tip_z"][0], *run[["tip_z", "arm.angle"]][-1]) == pytest.approx((-0.249, 0.25, 0), abs=1e-3)
    assert abs(run["arm.torque"]).max() == pytest.approx(0.3)


def test_the_arm_follows_its_path_with_the_tool_upright():
    run = lw.simulate(lw.load("arm"), until=4, dt=0.002)
    waypoints = [[0.543, 0, 0.397], [0.4, 0.3, 0.2], [0.3, 0, 0.45], [0.45, -0.3, 0.2], [0.543, 0, 0.397]]
    path = CubicSpline(range(5), waypoints, bc_type="clamped")(run.t)
    assert run[["tip_x", "tip_y", "tip_z"]] == pytest.approx(path, abs=1e-3)
    assert run[["tool.joint_x", "tool.joint_y"]] == pytest.approx(run[["tip_x", "tip_y"]], abs=1e-3)
    assert np.ptp(run["waist.angle"]) > 1

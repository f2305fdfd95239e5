"""URDF files in space."""

import json
import sys

import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork.scenario.loading import open_scenario


def link(name, mass=1, inertia=(0.02, 0.03, 0.04), inside=""):
    moments = 'ixx="{}" iyy="{}" izz="{}"'.format(*inertia)
    inertial = f'<inertial><mass value="{mass}"/><origin xyz="0.25 0 0"/><inertia {moments}/></inertial>'
    return f'<link name="{name}">{inertial}{inside}</link>\n'


def joint(name, parent, child, axis="0 1 0", kind="revolute", inside=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<origin xyz="0.5 0 0"/><axis xyz="{axis}"/>{inside}</joint>\n'


def robot(*elements):
    return f'<robot name="r">\n{"".join(elements)}</robot>'


def arm(yaw="", pitch="", hand=None):
    joints = joint("yaw", "base", "upper", "0 0 1", inside=yaw), joint("pitch", "upper", "hand", inside=pitch)
    return robot(link("base"), link("upper"), hand or link("hand"), *joints)


PENDULUM = robot(link("post"), link("rod"), joint("swing", "post", "rod"))


@pytest.fixture
def load(tmp_path):
    def loaded(text, scenario=None, **options):
        (tmp_path / "r.urdf").write_text(text)
        (tmp_path / "r.toml").write_text(f'[urdf]\nfile = "r.urdf"\n{scenario}')
        return lw.load(tmp_path / ("r.urdf" if scenario is None else "r.toml"), **options)

    return loaded


def test_a_robot_that_leaves_the_plane_has_its_joints_as_states_and_every_frame_as_outputs(load):
    system = load(arm())
    assert system.states == ("yaw", "pitch", "yaw.velocity", "pitch.velocity")
    assert system.inputs == ("yaw.effort", "pitch.effort")
    run = lw.simulate(system, {"yaw": np.pi / 2}, until=0.1)
    assert run[["hand.frame_x", "hand.frame_y", "base.frame_z", "base.frame_qw"]][0] == pytest.approx([0.5, 0.5, 0, 1])
    with pytest.raises(lw.InputError, match='joint "pitch" leaves the plane'):
        load(arm(), spatial=False)


def test_a_planar_file_moves_the_same_in_space(load):
    planar, spatial = (lw.simulate(load(PENDULUM, spatial=x), until=1, every=0.1, rtol=1e-12) for x in (None, True))
    assert (planar.system.states, spatial.system.states) == (("theta1", "omega1"), ("swing", "swing.velocity"))
    assert spatial["swing"] == pytest.approx(planar["swing"], abs=1e-8)


@pytest.mark.parametrize("world", ["", '<link name="world"/>' + joint("bolt", "world", "post", kind="fixed")])
def test_a_floating_base_falls_from_where_it_was_mounted(world, load):
    run = lw.simulate(load(PENDULUM.replace("</robot>", world + "</robot>"), floating=True), until=1)
    assert run[["base.x", "base.z", "base.qw", "swing"]][-1] == pytest.approx([0.5 * bool(world), -9.81 / 2, 1, 0])


def test_floating_and_planar_joints(load):
    joints = joint("flight", "world", "bird", kind="floating"), joint("table", "world", "puck", "0 0 1", "planar")
    system = load(robot(link("bird"), link("puck"), *joints))
    assert system.inputs == ()
    run = lw.simulate(system, {"table.vy": 2}, until=1)
    assert run[["bird.frame_z", "puck.frame_y", "puck.frame_z"]][-1] == pytest.approx([-9.81 / 2, 2, 0])


@pytest.mark.parametrize(("multiplier", "mass"), [(-2, 1), (-2, 0), (0, 1)])
def test_a_mimic_follows_its_leader_and_has_no_motor(multiplier, mass, load):
    mimic = f'<mimic joint="yaw" multiplier="{multiplier}" offset="0.3"/>'
    system = load(arm(pitch=mimic, hand=link("hand", mass, [0.01 * mass] * 3)))
    assert system.inputs == ("yaw.effort",)
    run = lw.simulate(system, {"yaw": 0.2, "yaw.velocity": 1}, until=1)
    assert run["pitch"] == pytest.approx(multiplier * run["yaw"] + 0.3, abs=1e-7)
    assert np.ptp(run["energy"]) < 1e-6 < 0.1 < np.ptp(run["yaw"])


def test_a_joint_starts_inside_its_limits_and_those_of_its_mimics(load):
    limits = '<limit lower="1" upper="2"/>'
    assert load(arm(yaw='<limit lower="0" upper="2"/>', pitch=limits)).start[:2] == (0, 1.5)
    assert load(arm(pitch=limits + '<mimic joint="yaw" multiplier="-2"/>')).start[:2] == pytest.approx((-0.75, 1.5))


def test_simple_visuals_are_drawn_and_meshes_are_not_opened(load):
    shapes = '<box size="1 2 3"/>', '<cylinder radius="1" length="2"/>', '<sphere radius="1"/>', '<box size="big"/>'
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    visuals = (f'<visual><geometry>{x}</geometry><material name="red"/></visual>' for x in shapes)
    mesh = '<visual><geometry><mesh filename="package://gone/hand.stl"/></geometry></visual>'
    system = load(arm(hand=link("hand", inside=mesh + "".join(visuals)) + red))
    assert [shape.kind for shape in system.scene if shape.colour == "#ff0000"] == ["box", "cylinder", "sphere"]


def test_impossible_inertias_are_named_in_one_warning(load):
    text = arm(hand=link("hand", inertia=(1, 1, 5))).replace('ixx="0.02"', 'ixx="-0.02"', 1)
    with pytest.warns(lw.LinkworkWarning, match="no body could have the inertia of base, hand") as caught:
        assert load(text).params["hand.inertia_zz"] == 5
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        (arm(pitch='<dynamics spring_stiffness="3"/>'), "springs"),
        (arm().replace("</robot>", '<gazebo><joint name="loop"/></gazebo></robot>'), "loops"),
        (arm(yaw='<limit lower="-1" upper="1"/>').replace("revolute", "planar", 1), "the limits of yaw"),
    ],
    ids=["spring", "loop", "limits"],
)
def test_what_is_not_carried_over_is_listed(text, listed, load):
    with pytest.warns(lw.LinkworkWarning, match=f"not carried over: {listed}"):
        load(text)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (arm(pitch='<mimic joint="jaw"/>'), {}, 'joint "pitch" is a mimic of an unknown joint "jaw"'),
        (arm('<mimic joint="pitch"/>', '<mimic joint="yaw"/>'), {}, "a ring of joints"),
        (arm(pitch='<dynamics damping="-1"/>'), {}, 'link "hand": damping must be zero or more'),
        (arm(hand='<link name="hand"/>'), {}, 'singular.*"hand"'),
        (robot(link("brick")), {}, "no moving joint. To let it fly"),
        (robot(link("one"), link("two")), {"floating": True}, "one root, but it has 2"),
        (arm(), {"floating": True, "spatial": False}, "floating is for a robot in space"),
        (PENDULUM, {"parts": lw.Point("pen", "rod")}, "spatial = true"),
        (arm(), {"parts": lw.Point("pen", "hands")}, 'Did you mean "hand"'),
        (arm(), {"parts": ["pen"]}, "parts must hold"),
        ("<sdf/>", {}, "this is a <sdf>"),
    ],
    ids=lambda value: "" if isinstance(value, dict) or value[0] == "<" else value[:20],
)
def test_a_bad_robot_or_request_is_named(text, options, message, load):
    with pytest.raises(lw.InputError, match=message):
        load(text, **options)


@pytest.mark.parametrize("options", [{"parts": lw.Point("pen", "link1")}, {"floating": True}], ids=str)
def test_a_robots_options_are_refused_for_another_scenario(options):
    with pytest.raises(lw.InputError, match=r"has no \[urdf\]"):
        lw.load("double-pendulum", **options)


PARTS = """floating = true
[[contact]]
name = "toe"
link = "hand"
at = ["20 cm", 0, -0.4]
[[gyro]]
name = "gyro"
link = "base"
[[motion]]
name = "nod"
link = "pitch"
position = "0 deg"
"""


def test_parts_go_on_links_and_joints_from_a_scenario_as_from_a_call(load):
    parts = [lw.Contact("toe", "hand", at=(0.2, 0, -0.4)), lw.Gyro("gyro", "base"), lw.Motion("nod", "pitch", 0)]
    written, called = load(arm(), PARTS), load(arm(), floating=True, parts=parts)
    assert written.defaults == pytest.approx(called.defaults)
    run = lw.simulate(written, {"base.wz": 2}, until=0.01)
    assert run[["toe.z", "base.z", "gyro.z"]][0] == pytest.approx([0, 0.4, 2])


XACRO = f"""<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:arg name="mass" default="1"/>
<xacro:include filename="links.xacro"/>{link("rod", "${2 * $(arg mass)}")}{joint("swing", "post", "rod")}</robot>"""


@pytest.fixture
def included(tmp_path):
    (tmp_path / "links.xacro").write_text(robot(link("post")))


def test_xacro_is_expanded_with_its_arguments_when_a_call_asks(load, included, tmp_path):
    assert load(XACRO, xacro=True).params["rod.mass"] == 2
    assert load(XACRO, xacro={"mass": 3}).params["rod.mass"] == 6
    assert load(XACRO, "args = {mass = 4}", xacro=True).params["rod.mass"] == 8
    assert (
        open_scenario(tmp_path / "r.toml", {"scenario.xacro": True}).changed({"swing": 1}).system.params["rod.mass"]
        == 8
    )
    with pytest.raises(lw.InputError, match=r"xacro cannot expand it: .*weight"):
        load(XACRO.replace("2 *", "weight *"), xacro=True)


@pytest.mark.parametrize("scenario", [None, "", "args = {mass = 4}", "xacro = true", "[scenario]\nxacro = true"])
def test_no_file_can_ask_for_xacro(scenario, load, included):
    with pytest.raises(lw.InputError, match=r"only if you ask|unknown"):
        load(XACRO, scenario)


def test_nor_can_a_scenario_for_one_that_it_joins(load, included, tmp_path):
    load(XACRO, "", xacro=True)
    (outer := tmp_path / "outer.toml").write_text(text := '[[system]]\nname = "arm"\nscenario = "r.toml"\n')
    assert lw.load(outer, xacro=True).params["arm.rod.mass"] == 2
    outer.write_text(text + 'set = {"scenario.xacro" = true}')
    with pytest.raises(lw.InputError, match="only if you ask"):
        lw.load(outer)


def test_without_xacro_the_extra_is_named(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "xacro", None)
    with pytest.raises(lw.InputError, match=r'pip install "\.\[xacro\]"'):
        load(XACRO, "", xacro=True)


def test_the_command_expands_xacro_and_runs_in_space(included, tmp_path):
    (tmp_path / "r.xacro").write_text(XACRO)
    changes = [word for x in ("urdf.floating=true", "swing=30 deg", "until=0.2", "fps=5") for word in ("--set", x)]
    done = command("run", "r.xacro", "--xacro", *changes, "--json", "--out", "o", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "xacro" not in json.loads(done.stdout)["scenario"]["urdf"]
    table = lw.files.read_table(tmp_path / "o" / "trajectory.csv")
    assert (table["swing"][-1], table["base.z"][-1]) == pytest.approx((np.pi / 6, -9.81 * 0.02))

import sys
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
from support import command, rates

import linkwork as lw
from linkwork.errors import unwarned

GYMNASIUM = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"


def loaded(folder, text, **options):
    (folder / "r.xml").write_text(text, encoding="utf-8")
    return lw.load(folder / "r.xml", **options)


def names_in(model):
    """Those of our states, in the order of MuJoCo's positions and of its speeds."""
    ends = {0: ("x y z qw qx qy qz", "vx vy vz wx wy wz"), 1: ("qw qx qy qz", "wx wy wz")}
    positions, speeds = [], []
    for joint in map(model.joint, range(model.njnt)):
        name, own = joint.name or f"joint{joint.id + 1}", ends.get(joint.type[0])
        positions += [f"{name}.{end}" for end in own[0].split()] if own else [name]
        speeds += [f"{name}.{end}" for end in own[1].split()] if own else [f"{name}.velocity"]
    return positions, speeds


def efforts_of(model, data):
    joints = (model.joint(number) for number in model.actuator_trnid[:, 0])
    return {f"{joint.name}.effort": data.qfrc_actuator[joint.dofadr[0]] for joint in joints}


@pytest.mark.parametrize(
    ("name", "start", "control", "until"),
    [
        ("inverted_double_pendulum", {"hinge": 0.3, "hinge2": -0.2}, [0.002], 1.0),
        ("reacher", {"joint1": 1.0, "joint0.velocity": 2.0}, [0.01, -0.005], 1.0),
        ("hopper", {"rootz": 4, "thigh_joint": -1, "leg_joint": -1, "rooty.velocity": 2}, [0.02, -0.01, 0.01], 0.5),
    ],
)
def test_gymnasiums_models_follow_mujoco(name, start, control, until, record_property):
    model = mujoco.MjModel.from_xml_path(str(GYMNASIUM / f"{name}.xml"))
    model.opt.timestep, data, (positions, speeds) = 1e-4, mujoco.MjData(model), names_in(model)
    data.qpos = [start.get(x, usual) for x, usual in zip(positions, model.qpos0, strict=True)]
    data.qvel, data.ctrl = [start.get(x, 0) for x in speeds], control
    mujoco.mj_forward(model, data)
    with unwarned():
        system = lw.load(GYMNASIUM / f"{name}.xml")
    run = lw.simulate(system, start, until=until, every=0.05, inputs=efforts_of(model, data), rtol=1e-12, atol=1e-12)
    theirs = [[*data.qpos, *data.qvel]]
    for _ in run.t[1:]:
        mujoco.mj_step(model, data, 500)
        assert data.nefc == 0
        theirs.append([*data.qpos, *data.qvel])
    record_property("error", error := float(abs(run[positions + speeds] - theirs).max()))
    assert error < 1e-8 < 0.5 < np.ptp(theirs, axis=0).max()


EVERYTHING = """<mujoco><compiler angle="radian"/><option gravity="1 -2 -9"><flag contact="disable"/></option>
<default><geom type="box" size=".1 .2 .3" pos=".1 0 .2" euler="1 2 3"/><joint damping=".3" armature=".2"/></default>
<worldbody>
  <body name="base" pos="1 2 3" euler=".3 .2 .1"><freejoint/><geom/>
    <body name="arm" pos=".3 0 0" euler="0 1.5707963 1">
      <joint name="turn" pos=".1 .2 0" axis="1 2 3" ref=".4" stiffness="3" springref="-.2"/>
      <joint name="slide" type="slide" axis="0 1 1" ref="-.3" stiffness="5"/>
      <geom type="capsule" size=".05 .2"/><site name="arm" pos=".1 .1 .1"/>
      <body pos="0 .2 0"><geom type="sphere"/>
        <body name="hand" euler="1 0 1"><joint name="wrist" type="ball" pos="0 0 .1" stiffness="2"/><geom/>
          <site name="tip" pos="0 .3 0" euler="1 1 0"/></body></body></body></body>
  <body name="gate"><joint name="gate" axis="0 1 0"/><geom type="cylinder"/></body>
</worldbody>
<actuator><motor joint="turn" gear="-4" ctrlrange="-2 2"/><motor joint="slide" gear="2" forcerange="-1 1"/></actuator>
</mujoco>"""


def test_every_kind_of_joint_gives_mujocos_start_accelerations_and_frames(tmp_path):
    system, model = loaded(tmp_path, EVERYTHING), mujoco.MjModel.from_xml_string(EVERYTHING)
    data, (positions, speeds), random = mujoco.MjData(model), names_in(model), np.random.default_rng(0)
    assert [system.defaults[name] for name in positions] == pytest.approx(model.qpos0, abs=1e-12)
    assert system.inputs == ("turn.effort", "slide.effort")
    mujoco.mj_integratePos(model, data.qpos, random.uniform(-1, 1, model.nv), 1)
    data.qvel, data.ctrl = random.uniform(-1, 1, model.nv), [100, -100]
    mujoco.mj_forward(model, data)
    state = dict(zip(positions + speeds, [*data.qpos, *data.qvel], strict=True))
    found = rates(system, [state[x] for x in system.states], inputs=dict.fromkeys(system.inputs, -100))[0]
    assert found[list(map(system.states.index, speeds))] == pytest.approx(data.qacc, abs=1e-9)
    run = lw.simulate(system, state, until=1e-9, dt=1e-9, method="euler")
    places = {"base": data.body("base"), "body3": data.body(3), "tip": data.site("tip"), "arm_site": data.site("arm")}
    for link, theirs in places.items():
        assert run[[f"{link}.frame_{x}" for x in "xyz"]][0] == pytest.approx(theirs.xpos, abs=1e-12)
    run = lw.simulate(system, state, until=0.5, params={x: 0 for x in system.params if x.endswith(".damping")})
    assert np.ptp(run["energy"]) < 1e-4 < 10 < np.ptp(run["kinetic_energy"])


PAIR = """<mujoco><compiler angle="radian"/><default><geom size=".1" pos=".3 0 0" conaffinity="0"/></default>
<worldbody><body name="a"><joint name="one" axis="0 1 0" ref=".2"/><geom/>
<body name="b" pos=".5 0 0"><joint name="two" ref=".1"/><geom/></body></body></worldbody></mujoco>"""


def with_(addition):
    return PAIR.replace("</mujoco>", addition + "</mujoco>")


def test_a_linear_equality_of_joints_is_a_mimic(tmp_path):
    system = loaded(tmp_path, with_('<equality><joint joint1="two" joint2="one" polycoef=".3 -2"/></equality>'))
    run = lw.simulate(system, until=0.5)
    assert run["two"] - 0.1 == pytest.approx(0.3 - 2 * (run["one"] - 0.2), abs=1e-7)
    assert np.ptp(run["one"]) > 0.3


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        (with_('<option viscosity="1"/>'), "fluid"),
        (
            with_('<worldbody><geom type="plane" size="1 1 1" conaffinity="1"/></worldbody>'),
            "coll",
        ),
        (with_('<actuator><position name="p" joint="one"/></actuator>'), "servos .* actuators p "),
        (with_('<actuator><motor joint="one" ctrlrange="0 1"/></actuator>'), "lesser limit of effort of one"),
        (with_('<actuator><adhesion name="glue" body="a" ctrlrange="0 1"/></actuator>'), "the actuators glue"),
        (with_('<tendon><fixed name="cord"><joint joint="one" coef="1"/></fixed></tendon>'), "tendons cord"),
        (with_('<equality><connect name="tie" body1="b" anchor="0 0 0"/></equality>'), "equalities tie"),
        (with_('<equality><joint joint1="two" joint2="one" polycoef="0 1 1"/></equality>'), "equalities number 0"),
        (with_('<sensor><jointpos joint="one"/></sensor><keyframe><key/></keyframe>'), "1 sensor; 1 keyframe"),
        (PAIR.replace('name="b"', 'name="b" gravcomp="1"'), "gravity compensation of b"),
        (PAIR.replace('ref=".1"', 'stiffness="1 2"'), "nonlinear springs or dampers of two"),
        (PAIR.replace('ref=".1"', 'type="ball" frictionloss="1"'), "the friction of two"),
    ],
    ids=lambda value: value[:20] * (value[0] != "<"),
)
def test_what_is_not_carried_over_is_listed(text, listed, tmp_path):
    with pytest.warns(lw.LinkworkWarning, match=f"r.xml: not carried over: .*{listed}"):
        loaded(tmp_path, text)


def test_what_the_file_disables_stays_off(tmp_path):
    text = with_('<option><flag gravity="disable" spring="disable" limit="disable"/></option>')
    system = loaded(tmp_path, text.replace('ref=".1"', 'stiffness="1" range="1 2"'))
    assert lw.simulate(system, until=1)[["one", "two"]][-1] == pytest.approx([0.2, 0])


MESHED = with_(
    """<asset><mesh file="gone.stl"/><texture name="skin" type="2d" file="gone.png"/>
    <material name="skin" texture="skin"/></asset>"""
).replace("<geom/></body>", '<geom material="skin"/><geom type="mesh" mesh="gone" contype="0" MASS/></body>')


def test_missing_meshes_do_not_matter_unless_they_give_the_mass(tmp_path):
    assert loaded(tmp_path, MESHED.replace("MASS", 'density="0"')).params == loaded(tmp_path, PAIR).params
    with pytest.raises(lw.InputError, match="the mass of b comes from a mesh"):
        loaded(tmp_path, MESHED.replace("MASS", ""))
    given = MESHED.replace("MASS/>", '/><inertial pos="0 0 0" mass="7" diaginertia="1 1 1"/>')
    assert loaded(tmp_path, given).params["b.mass"] == 7


def test_a_mounted_body_can_float(tmp_path):
    system = loaded(
        tmp_path, PAIR.replace('><joint name="one" axis="0 1 0" ref=".2"/>', ' pos="0 0 2">'), floating=True
    )
    assert lw.simulate(system, until=0.5)["base.z"][-1] == pytest.approx(2 - 9.81 / 8)
    with pytest.raises(lw.InputError, match="the world holds a by a revolute joint"):
        loaded(tmp_path, PAIR, floating=True)


def test_the_command_runs_a_file_that_includes_another(tmp_path):
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots" / "pair.xml").write_text(PAIR)
    (tmp_path / "robots" / "scene.mjcf").write_text('<mujoco><include file="pair.xml"/></mujoco>')
    done = command("run", "robots/scene.mjcf", "--set", "until=0.2", "--set", "fps=5", "--out", "o", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert lw.files.read_table(tmp_path / "o" / "trajectory.csv")["one"][-1] > 0.3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('axis="0 1 0"', 'axis="0 0 0"', "axis too small.*'one'"), ("<geom/>", "<gem/>", "gem.*line 3")],
)
def test_mujocos_complaint_is_passed_on(old, new, message, tmp_path):
    with pytest.raises(lw.InputError, match=f"MuJoCo cannot compile it: .*{message}"):
        loaded(tmp_path, PAIR.replace(old, new))


def test_without_mujoco_the_extra_is_named(tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("linkwork.files.robots.mjcf.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(lw.InputError, match=r'pip install "\.\[mjcf\]"'):
        loaded(tmp_path, PAIR)

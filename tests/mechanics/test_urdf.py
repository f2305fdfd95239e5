import re

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support import command, shared_file

import linkwork as lw
from linkwork.solve import readout
from linkwork.solve.assembly.starts import starts_of


def mujoco_model(text):
    """Without what MuJoCo cannot load, and without its soft limits and friction."""
    text = re.sub(r"<!--.*?-->|<(visual|collision|gazebo)\b.*?</\1>| xmlns=\"[^\"]*\"", "", text, flags=re.DOTALL)
    if not re.search(r'<link[^>]*"world"', text) and '"world"' in text:
        text = text.replace("</robot>", '<link name="world"/></robot>')
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1e-14, 1e-14
    own = {body.name: np.array(body.fullinertia) for body in spec.bodies}
    for body in spec.bodies:  # Some files break the triangle inequality about axes that do not matter here.
        if np.isfinite(own[body.name]).all() and not own[body.name][3:].any():
            body.fullinertia = [1, 1, 1, 0, 0, 0]
    model = spec.compile()
    for name, inertia in own.items():
        if np.isfinite(inertia).all() and not inertia[3:].any():
            model.body(name).inertia = inertia[:3]
    model.opt.disableflags = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    return model


def check_against_mujoco(path):
    system, model, random = lw.load(path), mujoco_model(path.read_text()), np.random.default_rng(0)
    data, names = mujoco.MjData(model), [model.joint(n).name for n in range(model.njnt)]
    for q, v, effort in random.uniform(-2, 2, (5, 3, len(names))):
        inputs = {
            f"{name}.effort": x for name, x in zip(names, effort, strict=True) if f"{name}.effort" in system.inputs
        }
        data.qpos, data.qvel = q, v
        data.qfrc_applied = [inputs.get(f"{name}.effort", 0) for name in names] - model.dof_frictionloss * np.sign(v)
        mujoco.mj_forward(model, data)
        state = starts_of(
            system, "x0", dict(zip(names + [f"{name}.velocity" for name in names], [*q, *v], strict=True))
        )
        run = lw.simulate(system, state, until=1e-9, dt=1e-9, method="euler", inputs=inputs)
        own = dict(
            zip(
                system.states,
                readout.evaluate(run._job, None, [0], np.zeros((1, 1)), run._state[None, :1])[0, 0],
                strict=True,
            )
        )
        found = [
            sum(w * own[key] for key, w in system.coordinates[f"{name}.velocity"].weights.items()) for name in names
        ]
        assert run[names][0] == pytest.approx(q, abs=1e-12)
        assert found == pytest.approx(data.qacc, abs=1e-9)


def test_every_real_file_gives_mujocos_accelerations_or_says_how_to_expand_it():
    paths = sorted(shared_file("urdf").glob("*/*.urdf"))
    assert len(paths) == 8
    for path in paths:
        if "xacro" in path.name:
            with pytest.raises(lw.InputError, match=r"pip install xacro; xacro .* > robot\.urdf"):
                lw.load(path)
        else:
            check_against_mujoco(path)


def words(values):
    return " ".join(map(repr, np.asarray(values, dtype=float).tolist()))


def random_robot(seed):
    """A planar tree in a tilted plane, described in frames that point anywhere."""
    random, normal = np.random.default_rng(seed), Rotation.random(random_state=seed).apply([0, 0, 1])
    frames, text = {"l0": Rotation.identity()}, '<robot name="r"><link name="l0"/>'
    for number, kind in enumerate(["continuous", *random.choice(["continuous", "prismatic", "fixed"], 4)], start=1):
        parent, turn = random.choice(list(frames)), Rotation.from_euler("xyz", rpy := random.normal(size=3))
        frames[f"l{number}"] = frames[parent] * turn
        axis = np.cross(normal, random.normal(size=3)) if kind == "prismatic" else normal * random.choice([-1, 1])
        text += f"""<link name="l{number}"><inertial><mass value="{random.uniform(0.5, 2)}"/>
            <origin xyz="{words(random.normal(size=3))}"/>
            <inertia ixx="0.3" iyy="0.4" izz="0.5" ixy="0" ixz="0" iyz="0"/></inertial></link>
            <joint name="j{number}" type="{kind}"><parent link="{parent}"/><child link="l{number}"/>
            <dynamics damping="0.2"/>
            <origin xyz="{words(random.normal(size=3))}" rpy="{words(rpy)}"/>
            <axis xyz="{words(frames[f"l{number}"].inv().apply(axis))}"/></joint>"""
    return text + "</robot>"


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_any_planar_tree_gives_mujocos_accelerations(tmp_path_factory, seed):
    (path := tmp_path_factory.getbasetemp() / "r.urdf").write_text(random_robot(seed))
    check_against_mujoco(path)


ARM = """<robot name="arm"><link name="a"/>
<link name="b"><inertial><mass value="1"/><origin xyz="0.5 0 0"/></inertial></link>
<link name="c"><inertial><mass value="1"/><origin xyz="0.5 0 0"/></inertial></link>
<joint name="one" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 1 0"/>
<limit lower="-1" upper="0.5"/></joint>
<joint name="two" type="continuous"><parent link="b"/><child link="c"/><axis xyz="0 -1 0"/><origin xyz="1 0 0"/>
<dynamics damping="2"/></joint></robot>"""


def test_the_command_takes_a_robot_saved_by_windows_and_its_limits_hold(tmp_path):
    (tmp_path / "arm.urdf").write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n' + ARM, encoding="utf-16", newline="\r\n"
    )
    assert (
        command("run", "arm.urdf", "--set", "two=30 deg", "--set", "fps=1", "--out", "o", cwd=tmp_path).returncode == 0
    )
    table = lw.files.read_table(tmp_path / "o" / "trajectory.csv")
    assert (table["two"][0], table["theta2"][0]) == pytest.approx(np.radians([30, 120]))
    assert 0.5 < table["one"][-1] < 0.52


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARM.replace("0 -1 0", "0 0 1"), 'joint "two" leaves the plane'),
        (ARM.replace('"continuous"', '"floating"'), 'joint "two" is floating'),
        (ARM.replace('<child link="c"/>', '<child link="b"/>'), "closes a loop"),
        (ARM.replace('<child link="c"/>', '<child link="d"/>'), 'unknown link "d"'),
        (ARM.replace("1 0 0", "1,0,0"), 'joint "two" has xyz="1,0,0"'),
        (ARM.replace("<mass value", "<mass kg", 1), "without its <mass value"),
        (ARM.replace("</robot>", '<transmission><joint name="too"/></transmission></robot>'), 'unknown joint "too"'),
        (ARM[:-3], "not well-formed XML.*line 7"),
        ('<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b SYSTEM "secret.txt">]>' + ARM, "entities, which are never expanded"),
        ("<robot>" + "<a>" * 200, "nested more than 100"),
    ],
)
def test_a_bad_robot_is_refused_with_its_place(text, message, tmp_path):
    (tmp_path / "r.urdf").write_text(text)
    with pytest.raises(lw.InputError, match=message):
        lw.load(tmp_path / "r.urdf")

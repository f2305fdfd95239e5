import re

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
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


def check_against_mujoco(path, check_frames=None):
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
        if check_frames:
            check_frames(run, model, data)
        assert found == pytest.approx(data.qacc, abs=1e-9)


def test_every_real_file_gives_mujocos_accelerations_or_says_how_to_expand_it():
    paths = sorted(shared_file("urdf").glob("*/*.urdf"))
    assert len(paths) == 8
    for path in paths:
        if "xacro" in path.name:
            with pytest.raises(lw.InputError, match="expanded only if you ask"):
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
    normal = Rotation.random(random_state=seed).apply([0, 0, 1])

    def check_frames(run, model, data):
        """Distances within the plane and the sizes of turns do not depend on the axes that are chosen in it."""
        rest = mujoco.MjData(model)
        mujoco.mj_kinematics(model, rest)
        links = [f"l{number}" for number in range(6)]
        ours = np.array([run[[f"{link}.frame_x", f"{link}.frame_y"]][0] for link in links])
        theirs = np.array([np.cross(data.body(link).xpos, normal) for link in links])
        assert pdist(ours) == pytest.approx(pdist(theirs), abs=1e-9)
        for link in links:
            turn = data.body(link).xmat.reshape(3, 3) @ rest.body(link).xmat.reshape(3, 3).T
            assert np.cos(run[f"{link}.frame_angle"][0]) == pytest.approx((np.trace(turn) - 1) / 2, abs=1e-9)

    check_against_mujoco(path, check_frames)


ARM = """<robot name="arm"><link name="a"/>
<link name="b"><inertial><mass value="1"/><origin xyz="0.5 0 0"/></inertial></link>
<link name="c"><inertial><mass value="1"/><origin xyz="0.5 0 0"/></inertial></link>
<joint name="one" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 1 0"/>
<limit lower="-1" upper="0.5"/></joint>
<joint name="two" type="continuous"><parent link="b"/><child link="c"/><axis xyz="0 -1 0"/><origin xyz="1 0 0"/>
<dynamics damping="2"/></joint></robot>"""
NEWER = ARM.replace('name="arm"', 'name="arm" version="1.1"')


def loaded(folder, text, saved_as="utf-8", **options):
    (folder / "r.urdf").write_bytes(text.encode(saved_as))
    return lw.load(folder / "r.urdf", **options)


def at_start(system, names, start=None):
    return lw.simulate(system, start, until=1e-9)[names][0]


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
        (ARM.replace("0 -1 0", "0 0 0"), 'joint "two" has an axis of zero'),
        (ARM.replace('"continuous"', '"revolut"'), 'joint "two": unknown type "revolut"'),
        (ARM.replace('<child link="c"/>', '<child link="b"/>'), "closes a loop"),
        (ARM.replace('<child link="c"/>', '<child link="d"/>'), 'unknown link "d"'),
        (ARM.replace("1 0 0", "1,0,0"), 'joint "two" has xyz="1,0,0"'),
        (ARM.replace("<mass value", "<mass kg", 1), "without its <mass value"),
        (ARM.replace('xyz="1 0 0"', "xyz=1"), "not well-formed XML.*line 6"),
        (ARM.replace("<link", "<!--" + "-" * 999 + "-->" + "<g:a/>" * 200 + "<link", 1)[:-8], "not well-formed XML"),
        (NEWER.replace('xyz="1 0 0"', 'rpy="0 0 0" quat_xyzw="0 0 0 1"'), "both rpy and quat_xyzw"),
        (NEWER.replace('xyz="1 0 0"', 'quat_xyzw="0 0 0 0"'), "quat_xyzw of zero"),
        ("", "not well-formed XML"),
        (ARM[:-3], "not well-formed XML.*line 7"),
        ('<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b SYSTEM "secret.txt">]>' + ARM, "entities, which are never expanded"),
        ("<robot>" + "<a>" * 200, "nested more than 100"),
    ],
)
def test_a_bad_robot_is_refused_with_its_place(text, message, tmp_path):
    (tmp_path / "r.urdf").write_text(text)
    with pytest.raises(lw.InputError, match=message):
        lw.load(tmp_path / "r.urdf")


def test_a_quaternion_turns_a_frame_as_its_angles_do(tmp_path):
    quaternion = words(Rotation.from_euler("y", 0.7).as_quat())
    text = ARM.replace('<origin xyz="1 0 0"/>', '<origin xyz="1 0 0" TURN/>')
    names = ["tip_x", "tip_y"]
    expected = [1 + 0.5 * np.cos(0.7), -0.5 * np.sin(0.7)]
    assert at_start(loaded(tmp_path, text.replace("TURN", 'rpy="0 0.7 0"')), names) == pytest.approx(expected)
    text = text.replace("TURN", f'quat_xyzw="{quaternion}"')
    assert at_start(loaded(tmp_path, text.replace('"arm"', '"arm" version="1.1"')), names) == pytest.approx(expected)
    with pytest.warns(lw.LinkworkWarning, match='joint "two" has a quat_xyzw of length 3'):
        long = NEWER.replace('xyz="1 0 0"', 'xyz="1 0 0" quat_xyzw="0 0 0 3"')
        assert at_start(loaded(tmp_path, long), names) == pytest.approx([1.5, 0])
    with pytest.warns(lw.LinkworkWarning, match='needs <robot version="1.1">'):
        assert at_start(loaded(tmp_path, text), names) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"arm"', '"arm" version="2.0"', 'version "2.0"'),
        ('xyz="1 0 0"', 'xyz="1 0 0" ryp="0 1 0"', 'joint "two": its origin.s ryp has no effect'),
        ("</robot>", '<transmission><joint name="too"/></transmission></robot>', 'unknown joint "too"'),
    ],
)
def test_what_is_not_understood_says_so_and_the_rest_loads(old, new, message, tmp_path):
    with pytest.warns(lw.LinkworkWarning, match=message):
        assert loaded(tmp_path, ARM.replace(old, new)).inputs == ("one.effort", "two.effort")


@pytest.mark.parametrize(("aside", "kind"), [(0.0, "continuous"), (0.1, "continuous"), (0.1, "prismatic")])
def test_the_tip_is_at_the_tool(aside, kind, tmp_path):
    bare = ARM.replace("0.5 0 0", "0.15 0 0").replace('"1 0 0"', '"0.3 0 0"')
    bare = bare if kind == "continuous" else bare.replace("continuous", kind).replace("0 -1 0", "1 0 0")
    tool = f"""<link name="tool"/><joint name="mount" type="fixed"><parent link="c"/><child link="tool"/>
        <origin xyz="0.3 0 {aside}"/></joint></robot>"""
    robot, names = loaded(tmp_path, bare.replace("</robot>", tool)), ["tip_x", "tip_y", "tool.frame_x", "tool.frame_y"]
    assert at_start(robot, names) == pytest.approx([0.6, aside] * 2)
    lowered = (0.6 + 1j * aside) * np.exp(-0.4j)
    assert at_start(robot, names, {"one": 0.4}) == pytest.approx([lowered.real, lowered.imag] * 2)
    assert at_start(robot, ["tool.frame_angle", "a.frame_x"], {"one": 0.4}) == pytest.approx([-0.4, 0])
    assert robot.start == loaded(tmp_path, bare).start


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("</robot>", "<gazebo><sensor:camera name='c'><interface:position/></sensor:camera></gazebo></robot>"),
        ("<link", f"<!-- {'-' * 300} the arm -- as built -->\n<link"),
        ("<robot", '\n<?xml version="1.0"?>\n<robot'),
        ("<robot", '\ufeff <?xml version="1.0"?>\n<robot'),
    ],
)
def test_what_ros_lets_through_is_loaded(old, new, tmp_path):
    assert loaded(tmp_path, ARM.replace(old, new, 1)).params == loaded(tmp_path, ARM).params


def test_a_lower_limit_above_the_upper_is_no_limit(tmp_path):
    free = loaded(tmp_path, ARM.replace('upper="0.5"', 'upper="-1"').replace('lower="-1"', 'lower="1"'))
    assert lw.simulate(free, until=1.0)["one"].max() > 2


@pytest.mark.parametrize(
    ("name", "saved_as", "declared"),
    [
        ("肘", "cp932", "Shift_JIS"),
        ("肘関節", "cp932", "UTF-8"),
        ("肘", "utf-8", "Shift_JIS"),
        ("łokieć", "iso-8859-2", "ISO-8859-2"),
        ("épaule", "cp1252", None),
        ("épaule", "utf-16", "UTF-16"),
    ],
)
def test_names_are_read_in_the_encoding_that_the_file_has(name, saved_as, declared, tmp_path):
    head = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    assert name in loaded(tmp_path, head + ARM.replace("two", name), saved_as).outputs


def test_an_encoding_can_be_given(tmp_path):
    assert "локоть" in loaded(tmp_path, ARM.replace("two", "локоть"), "cp1251", encoding="cp1251").outputs

"""The sections of parts, and starts that are assembled."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest

import linkwork as lw
from linkwork.mechanics.part import Part
from linkwork.scenario import overrides, source
from linkwork.scenario.commands.gaps import largest_gaps
from linkwork.scenario.commands.map import map_scenario
from linkwork.scenario.commands.run import run_scenario
from linkwork.scenario.loading import open_scenario
from linkwork.scenario.schema.parts import PARTS, part_class

MACHINE = """
link = [
    { name = "pinion", shape = "disc", radius = "30 mm", mass = "200 g" },
    { name = "rack", parent = "base", at = [0, "-30 mm"], shape = "slider", mass = 1 },
    { name = "idler", parent = "base", at = ["10 cm", "10 cm"], shape = "disc", radius = 0.06, mass = 1 },
    { name = "weight", parent = "base", at = [1, 0], shape = "slider", axis = 0, mass = 1 },
]
gear = [{ name = "teeth", link = "pinion", other = "rack", ratio = "30 mm", offset = "1 cm" }]
belt = [{ name = "strap", link = "pinion", other = "idler", radius = "3 cm", other_radius = "6 cm", crossed = true }]
motion = [{ name = "drive", link = "pinion", position = { signal = "ramp", slope = "60 rpm" } }]
point = [{ name = "mark", link = "idler", at = ["1 cm", "2 cm"], trace = false }]

[[rope]]
name = "cord"
link = "rack"
other = "weight"
length = "150 cm"
over = [{ link = "base", at = ["95 cm", "20 cm"], radius = "5 cm" }]
"""
FOUR_BAR = source.examples()["four-bar"].read_text()
COASTING = FOUR_BAR[: FOUR_BAR.index("[[motion]]")] + "[guess]\ntheta2 = 2.8\ntheta3 = 3.5\n[start]\ntheta1 = 0\n"
ARM = 'link = [{ count = 2, shape = "rod", length = 1, mass = 1 }]\n[start]\ntip_x = "120 cm"\ntip_y = 0.5\n'


@pytest.fixture
def opened(tmp_path):
    def scenario(text, *changes):
        (tmp_path / "a.toml").write_text(text)
        return open_scenario(tmp_path / "a.toml", overrides.parse(changes))

    return scenario


def knee_is_up(states):
    return np.sin(np.asarray(states)[..., 2] - np.asarray(states)[..., 1]) > 0


def test_every_public_part_has_a_section():
    public = {each for name in lw.__all__ if isinstance(each := getattr(lw, name), type) and issubclass(each, Part)}
    assert public == set(map(part_class, PARTS))


def test_a_file_gives_the_same_machine_as_the_library(opened):
    built = lw.chain(
        [
            lw.Link.disc(0.03, 0.2, name="pinion"),
            lw.Link.slider(1, name="rack", parent="base", at=(0, -0.03)),
            lw.Link.disc(0.06, 1, name="idler", parent="base", at=(0.1, 0.1)),
            lw.Link.slider(1, name="weight", parent="base", at=(1, 0), axis=0),
        ],
        constraints=[
            lw.Gear("teeth", "pinion", "rack", ratio=0.03, offset=0.01),
            lw.Belt("strap", "pinion", "idler", radius=0.03, other_radius=0.06, crossed=True),
            lw.Rope("cord", "rack", "weight", length=1.5, over=[lw.Pulley("base", at=(0.95, 0.2), radius=0.05)]),
            lw.Motion("drive", "pinion", lw.signals.ramp(math.tau)),
        ],
        points=[lw.Point("mark", "idler", at=(0.01, 0.02), trace=False)],
    )
    loaded = opened(MACHINE).system
    assert loaded.equations == built.equations
    assert dict(loaded.params) == pytest.approx(dict(built.params))
    start = [loaded.defaults[name] for name in ("x2", "v2", "omega3")]
    assert start == pytest.approx([0.01, 0.03 * math.tau, -math.pi])


def test_parts_are_set_by_name_and_a_summary_repeats_them(opened):
    changes = 'teeth.offset="2 cm"', 'drive.position.slope="30 rpm"', 'cord.pulley1.radius="4 cm"', "point1.at=[0, 1]"
    first = opened(MACHINE, *changes)
    names = "teeth.offset", "drive.slope", "cord.pulley1.radius", "mark.at_across"
    assert [first.system.params[name] for name in names] == pytest.approx([0.02, math.pi, 0.04, 1])
    again = opened(json.dumps({"scenario": first.document.given()})).system
    assert (again.params, again.start) == (first.system.params, first.system.start)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("offset", "ofset", 'a.toml: gear1.ofset: unknown key. Did you mean "offset"'),
        ('ratio = "30 mm", ', "", "gear1.ratio is missing"),
        ('"1 cm" }', '"1 deg" }', 'gear1.offset is "1 deg", but needs m,'),
        ("60 rpm", "1 m/s", 'motion1.position.slope is "1 m/s", but needs rad/s'),
        ('"pinion", position', '"rack", position', 'motion1.position.slope is "60 rpm", but needs m/s'),
        ('"pinion", position', '"pinon", position', 'motion1.link: unknown link "pinon". Did you mean "pinion"'),
        ('radius = "5 cm"', "radios = 1", 'rope1.over: unknown key "radios". Did you mean "radius"'),
        ('link = "base", ', "", "rope1.over has a pulley with no link"),
        ('"150 cm"', '"-1 m"', "rope1.length must be above zero"),
        ("crossed = true", 'crossed = "yes"', "belt1.crossed must be true or false"),
        ("radius = 0.06", "length = 0.06", 'link3.length is not for the shape "disc"'),
        ("[[rope]]", "[rope]", r"write \[\[rope\]\]"),
    ],
)
def test_mistakes_are_named_with_their_place(opened, old, new, message):
    with pytest.raises(lw.InputError, match=message):
        opened(MACHINE.replace(old, new))


@pytest.mark.parametrize(("position", "angle", "rate"), [('"90 deg"', math.pi / 2, 0), ('"0.5*t^2"', 2, 2)])
def test_a_motion_is_met_at_the_first_time(opened, position, angle, rate):
    text = f'link = [{{shape="rod", length=1, mass=1}}]\nmotion = [{{name="m", link="link1", position={position}}}]\n'
    assert opened(text + "[run]\nt0 = 2").system.start == pytest.approx((angle, rate))


def test_a_file_without_parts_loads_none_of_them():
    code = "import sys, linkwork; linkwork.load('double-rod'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    basic = {"force", "drag", "contact", "point", "gyro", "accelerometer", "encoder"}
    assert {title for title in PARTS if part_class(title).__module__ in loaded} <= basic
    # The controllers import only scipy, which loads each of its slow parts when that is first used.
    assert not {"scipy.linalg", "scipy.optimize"} & set(loaded)


@pytest.mark.parametrize(("guess", "side"), [("theta1 = 3\ntheta2 = 1", 1), ("theta1 = 1\ntheta2 = 3", -1)])
def test_a_start_by_outputs_is_inverse_kinematics(opened, guess, side):
    middle, bend = math.atan2(1.2, -0.5), math.acos(1.3 / 2)
    start = opened(f"{ARM}[guess]\n{guess}").system.start
    assert start == pytest.approx((middle + side * bend, middle - side * bend, 0, 0))


def test_a_start_out_of_reach_is_refused(opened):
    with pytest.raises(lw.InputError, match=r"a.toml: start: it cannot be assembled .* tip_x misses by 1.05 m"):
        opened(ARM, "tip_x=3")


def test_a_changed_start_stays_on_the_files_branch(opened):
    assert knee_is_up(opened(COASTING).system.start)
    assert not knee_is_up(opened(COASTING, "guess.theta2=0.7", "guess.theta3=-0.3").system.start)
    # With these sizes all the links go round, so at the left the guess is nearer to the other branch.
    drag_link = "crank.length=0.3", "rocker.at=[0.1, 0]", "guess.theta2=3.7", "guess.theta3=3.1"
    right, left = (COASTING.replace("theta1 = 0", f"theta1 = {angle}") for angle in (1.5, 4.7))
    branch = knee_is_up(opened(right, *drag_link).system.start)
    assert knee_is_up(opened(left, *drag_link).system.start) != branch
    assert knee_is_up(opened(right, *drag_link, "theta1=4.7").system.start) == branch


def test_the_files_start_gives_way_to_a_change(opened):
    scenario = opened(COASTING + "omega1 = 2", "rocker.tip_x=0.2")
    assert scenario.document.start == {"omega1": 2, "rocker.tip_x": 0.2}
    assert 0.3 + 0.25 * math.sin(scenario.system.start[2]) == pytest.approx(0.2)


def test_a_sweep_keeps_what_the_start_gave(opened):
    system = opened(COASTING.replace("theta1 = 0", "theta3 = 3.7")).system
    runs = lw.ensemble(system, params={"coupler.length": [0.33, 0.35, 0.37]}, times=[0, 0.01])
    assert runs.x[:, 0, 2] == pytest.approx(3.7)
    assert np.ptp(runs.x[:, 0, 0]) > 0.1


def test_twins_need_a_state_that_is_free(opened, tmp_path):
    with pytest.raises(lw.InputError, match=r'twins.state is "theta1", which the constraints do not let reach'):
        run_scenario(opened(FOUR_BAR, "twins.state=theta1"), tmp_path / "out")


def test_a_map_over_two_tied_angles_has_no_values(opened, tmp_path):
    scenario = opened(COASTING)
    with pytest.raises(lw.InputError, match=r"map.axes is missing"):
        map_scenario(scenario, tmp_path / "out")
    with pytest.warns(lw.LinkworkWarning, match="4 pixels are NaN"):
        lw.flip_map(scenario.system, 2, 1)


def test_the_largest_gap_is_that_of_the_table(opened):
    run = lw.simulate(opened(COASTING + "omega1 = 20").system, until=1, every=0.01, rtol=1e-4, atol=1e-4)
    apart = run[["coupler.tip_x", "coupler.tip_y"]] - run[["rocker.tip_x", "rocker.tip_y"]]
    assert largest_gaps(run) == {"m": pytest.approx(np.abs(apart).max(), rel=1e-3, abs=1e-15)}


def test_tables_and_formulas_of_forces_are_read(opened):
    system = opened("""
link = [{ name = "arm", shape = "rod", length = 1, mass = 1 }]
muscle = [{ name = "biceps", strength = "1 kN", optimal_length = "10 cm", arms = { arm = "4 cm" } }]
force_law = [{ name = "law", link = "arm", torque = "2*N", params = { N = "3 N*cm" } }]
potential = [{ name = "well", energy = "theta1^2" }]
""").system
    assert [system.params["biceps.strength"], system.params["law.N"]] == pytest.approx([1000, 0.03])
    assert 0.04 in system.params.values()
    assert lw.simulate(system, until=0.01)["law.torque"] == pytest.approx(0.06)

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLES

import linkwork as lw
from linkwork.scenario import loading, overrides, source
from linkwork.units import to_si

SAMPLE = SAMPLES / "format1.toml"
TEXT = SAMPLE.read_text()


def final(system, **options):
    return lw.simulate(system, until=0.4, **options).final


def test_format_1_gives_the_same_mechanism_as_the_library():
    links = [
        lw.Link.slider(2, stiffness=500, motor=True, name="cart"),
        lw.Link.rod(0.6, 0.6, damping=0.01, name="upper"),
        lw.Link(0.5, 0.7, (0.2, 0.05), 0.01, name="forearm"),
    ]
    built = lw.chain(links, gravity=9.8, forces=[lw.Force("wind", "forearm")])
    expected = final(built, x0={"theta2": math.pi / 2, "omega3": 2 * math.pi}, inputs={"wind.x": 0.5})
    np.testing.assert_allclose(final(lw.load(SAMPLE)), expected, rtol=1e-9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_load_as_editors_save_them(encoding, newline, tmp_path):
    (tmp_path / "a.toml").write_text(TEXT + "# 振り子\n", encoding=encoding, newline=newline)
    assert loading.open_scenario(tmp_path / "a.toml").document == loading.open_scenario(SAMPLE).document


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("90 deg", "rad", math.pi / 2),
        ("-45°", "rad", -math.pi / 4),
        ("pi/2", "rad", math.pi / 2),
        ("-2*pi/3 rad", "rad", -2 * math.pi / 3),
        ("0.59 g*cm^2", "kg*m^2", 5.9e-8),
        ("0.59 g cm²", "kg*m^2", 5.9e-8),
        ("1 N·m/deg", "N*m/rad", 180 / math.pi),
        ("2 N m s", "N*m*s/rad", 2),
        ("3 /s", "rad/s", 3),
        ("17 µH", "H", 17e-6),
        ("1e-3", "s", 1e-3),
        ("\N{MINUS SIGN}1/2 in", "m", -0.0127),
        ("1.5\N{NO-BREAK SPACE}m", "m", 1.5),
        ("20 %", "", 0.2),
    ],
)
def test_units(text, unit, value):
    assert to_si("x", text, unit) == pytest.approx(value, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("1 kg", "m"),
        ("1 Hz", "rad/s"),
        ("5 %", "rad"),
        ("9 deg", ""),
        ("1,5 m", "m"),
        ("1 m^9^9^9", "m"),
        ("m", "m"),
        ("1/0", "m"),
        ("1 000 g", "kg"),
    ],
)
def test_wrong_units(text, unit):
    with pytest.raises(lw.InputError, match=r"^x "):
        to_si("x", text, unit)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('mass = "500 g"\n', "", "link2.mass is missing"),
        ('"500 g"', '"-500 g"', "link2.mass must be zero or more"),
        ('"500 g"', '"500 m"', 'link2.mass is "500 m", but needs kg'),
        ('"500 g"', "nan", "link2.mass must be finite"),
        ('"500 g"', "true", "link2.mass must be a number"),
        ('"500 g"', "500 g", "line 18.*\n.*in straight quotes"),
        ('"60 cm"', "0", "link2.length must be above zero"),
        ('length = "60 cm"', 'lenght = "60 cm"', 'link2.lenght: unknown key. Did you mean "length"'),
        ('"rod"', '"rood"', 'link2.shape cannot be .rood.. Did you mean "rod"'),
        ('shape = "rod"', "", "link2.shape is missing"),
        ("damping = 0.01", "inertia = 1", 'link2.inertia is not for the shape "rod"'),
        ("damping = 0.01", "count = 5000", "link2.count: this makes 5,001 links"),
        ('parent = "upper"', 'parent = "uper"', 'link3.parent: .* Did you mean "upper"'),
        ('mass = 0.7\ncom = ["20 cm", 0.05]\ninertia = "100000 g*cm^2"', "mass = 0.7\ncom = 0", 'singular.*"forearm"'),
        ("theta2 =", "theta9 =", "start.theta9: unknown state"),
        ('"90 deg"', '"90 m"', "start.theta2 is .* but needs rad"),
        ("upper.mass = 0.6", "upper.mass = -1", "params.upper.mass must be zero or more"),
        ("[run]", "[rnu]", 'rnu: unknown key. Did you mean "run"'),
        ("format = 1", "until = 1", r"until: unknown key. It belongs under \[run\]"),
        ("damping = 0.01", "speed = 1", r"link2.speed: unknown key. Did you mean .* meant for \[animation\]"),
        ("format = 1", "format = 2", "format is 2"),
        ("format = 1", "x = " + "[" * 5000 + "]" * 5000, "nested more than 20"),
    ],
)
def test_mistakes_are_named_with_their_file_and_key(old, new, words, tmp_path):
    assert old in TEXT
    (tmp_path / "arm.toml").write_text(TEXT.replace(old, new))
    with pytest.raises(lw.InputError, match=r"arm\.toml: .*" + words):
        lw.load(tmp_path / "arm.toml")


JUNK = [
    "0",
    "-1",
    "1e400",
    "nan",
    '""',
    '"x"',
    '"1 m"',
    "true",
    "[]",
    "[1, 2]",
    "[[1]]",
    "{}",
    "{a = 1}",
    "1979-05-27",
    "9" * 400,
]


@given(st.sampled_from([n for n, line in enumerate(TEXT.splitlines()) if " = " in line]), st.sampled_from(JUNK))
def test_any_value_anywhere_loads_or_is_refused(tmp_path_factory, line, junk):
    lines, path = TEXT.splitlines(), tmp_path_factory.mktemp("junk") / "arm.toml"
    lines[line] = f"{lines[line].split(' = ')[0]} = {junk}"
    path.write_text("\n".join(lines))
    try:
        assert np.isfinite(lw.load(path).values).all()
    except lw.InputError as error:
        assert str(error).startswith(str(path))


def changed(scenario, *assignments):
    return loading.open_scenario(scenario, overrides.parse(assignments))


def test_set_reaches_parameters_starts_inputs_and_keys():
    scenario = changed(
        SAMPLE, "upper.mass=800 g", "link3.mass=3", "x1=5 cm", "cart.force=2", "run.until=9", "fps=5", "gravity=1.6"
    )
    system, document = scenario.system, scenario.document
    assert [system.params[name] for name in ("upper.mass", "forearm.mass", "gravity")] == [0.8, 3, 1.6]
    assert (system.start[0], document.inputs["cart.force"], document.run.until, document.animation.fps) == (
        0.05,
        2,
        9,
        5,
    )


def test_set_reaches_one_link_of_a_repeated_one():
    params = changed("rope", "link7.mass=1", "link.count=9").system.params
    assert [params[f"link{n}.mass"] for n in range(6, 10)] == [0.01, 1, 0.01, 0.01]


LOOP = SAMPLE.with_name("format1-loop.toml")


@pytest.mark.parametrize(
    ("scenario", "name", "parameter"),
    [
        (LOOP, "link1.torque.lower", None),
        (LOOP, "link1.torque.upper", None),
        (LOOP, "lqr.gain.omega1", None),  # Both its section and [params] give it.
        ("kanto-rigid", "torque.limit", None),
        ("double-pendulum", "link?.mass", "link2.mass"),
        ("jump", "gravity", None),
        ("jump-human", "loop.delay", None),
        ("jump-human", "delay", "loop.delay"),
    ],
)
def test_set_takes_a_parameter_by_its_own_name(scenario, name, parameter):
    changes = {name: 0.03} | ({"controller": "lqr"} if scenario == LOOP else {})
    assert loading.open_scenario(scenario, changes).system.params[parameter or name] == 0.03


@pytest.mark.parametrize(
    ("example", "pattern", "name", "other"),
    [("double-pendulum", "*.mass", "link2.mass", "link1.mass"), ("kanto-rigid", "pid.k?", "pid.kp", "pid.kd")],
)
def test_of_a_pattern_and_a_name_the_later_wins(example, pattern, name, other):
    def values(scenario):
        return [scenario.changed({}).system.params[each] for each in (name, other)]

    assert values(loading.open_scenario(example, {pattern: 2, name: 5})) == [5, 2]
    assert values(loading.open_scenario(example, {pattern: 2}).changed({name: 5})) == [5, 2]
    assert values(loading.open_scenario(example, {name: 5, pattern: 2})) == [2, 2]


def test_of_a_coordinate_and_a_state_the_later_wins():
    scenario = loading.open_scenario("kanto-rigid")
    for name, value, angle in [("start.theta1", 3, 3), ("tilt", 0.1, math.pi + 0.1), ("start.theta1", 2.9, 2.9)]:
        scenario = scenario.changed({name: value})
        assert scenario.system.start[0] == pytest.approx(angle)


def test_set_replaces_or_adds_a_whole_entry():
    changes = {"sensor.theta1": {"bias": "1 deg"}, "sensor.omega1": {"noise": 0.2}}
    with pytest.warns(lw.LinkworkWarning, match='the sensor on "omega1" has no effect'):
        params = loading.open_scenario(LOOP, changes).system.params
    assert (params["theta1.bias"], params["omega1.noise"]) == pytest.approx((math.radians(1), 0.2))
    assert "theta1.noise" not in params


def test_a_controllers_number_reaches_its_inner_tables_as_its_name_does():
    by_number, by_name, plain = (
        loading.open_scenario("cart-pole-swing-up", changes).document
        for changes in ({"controller1.state_cost.x1": 7}, {"swing_up.state_cost.x1": 7}, {})
    )
    assert by_number == by_name != plain


def test_a_document_is_frozen_and_in_si_and_leaves_what_it_was_given_alone():
    changes = {"wind": {"signal": "gusts", "mean": "36 km/h"}}
    document = loading.open_scenario(LOOP, changes).document
    assert document.inputs["wind"]["mean"] == pytest.approx(10)
    assert changes["wind"]["mean"] == "36 km/h"
    with pytest.raises(ValueError, match="frozen"):
        document.run.until = 1


def test_a_key_that_would_do_nothing_is_refused():
    with pytest.raises(lw.InputError, match=r"period is for \[loop\], but the scenario has no \[\[controller"):
        loading.open_scenario("double-pendulum", {"period": 0.1})


@pytest.mark.parametrize(
    ("example", "change", "expected"),
    [
        ("double-pendulum", "method=dop853", {"method": "dop853"}),
        ("double-pendulum", "rtol=1e-6", {"rtol": 1e-6}),
        ("double-pendulum", "method=euler", {"method": "euler", "dt": 1e-3}),
        ("double-rod", "dt=2 ms", {"dt": 2e-3}),
    ],
)
def test_a_new_method_displaces_the_settings_of_the_old(example, change, expected):
    assert changed(example, change).document.run.given("until", "every") == expected


def test_examples_are_listed_and_suggested():
    assert {"double-pendulum", "double-rod", "double-plate", "triple-pendulum", "cart-pole", "rope"} <= set(
        source.examples()
    )
    assert len(lw.load("rope").states) == 100
    with pytest.raises(lw.InputError, match='Did you mean "double-pendulum"'):
        lw.load("double-pendulm")


EQUATIONS = SAMPLE.with_name("format1-equations.toml")


def test_format_1_gives_the_same_equations_as_the_library():
    def derivative(t, x, u, p):
        return [x[1], (sum(u) - 20 * x[0]) / 0.5]

    built = lw.ode(derivative, ["x", "v"], inputs=["push", "shake"], friction={"v": (0.3, 0.2)})
    inputs = {"push": lw.signals.step(2, at=0.5), "shake": lw.signals.noise(0.1, period=0.05, seed=3)}
    wall = lw.Event("x + 0.05", direction=-1, reset={"v": "-v"})
    run = lw.simulate(lw.load(EQUATIONS), until=1)
    assert len(run.events["wall"].t) == 1
    assert run.final == pytest.approx(lw.simulate(built, [0.1, 0], 1, inputs=inputs, events=wall).final)


def test_set_reaches_equations_signals_and_parameters_in_their_units():
    scenario = changed(EQUATIONS, "k=1 kN/m", "shake.std=0", "push=1", "equations.x=2", "x=1 in", "wall.stop=true")
    run = lw.simulate(scenario.system, until=1)
    assert (run["k"][0], abs(run["shake"]).max(), run["push"][0], run.final[0]) == pytest.approx((1000, 0, 1, 2.0254))
    with pytest.raises(lw.InputError, match=r'params\.k is "1 kg", but needs'):
        changed(EQUATIONS, "k=1 kg")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("k*x) / m", "k*x) / mm", 'equations.v at column 24 .* Did you mean "m"'),
        ("(m*v^2", "(m.real*v^2", "outputs.energy at column 2 .*attributes"),
        ('"x + 0.05"', '"exec(1)"', 'event1.when at column 1 .*unknown function "exec"'),
        ("direction = -1", "direction = 3", "event1.direction must be -1, 0 or 1"),
        ('"noise"', '"nois"', 'inputs.shake.signal: .* Did you mean "noise"'),
        (', period = "50 ms"', "", "inputs.shake.period is missing"),
        ('"50 ms"', '"50 m"', "inputs.shake.period is .* needs s"),
        ("hold =", "hld =", 'inputs.push.hld: .* Did you mean "hold"'),
        ('"500 g"', '"20 degC"', "params.m is .* zero is not nothing"),
        ("v = [0.3", "w = [0.3", "friction.w is not a state"),
        ("[run]", "[[link]]\nmass = 1\n[run]", "has both"),
    ],
)
def test_mistakes_in_equations_are_named_with_their_file_and_key(old, new, words, tmp_path):
    (tmp_path / "a.toml").write_text(EQUATIONS.read_text().replace(old, new, 1))
    with pytest.raises(lw.InputError, match=r"a\.toml: .*" + words):
        lw.load(tmp_path / "a.toml")


def test_the_step_responses_meet_their_closed_forms():
    run = lw.simulate(lw.load("spring-mass-damper"), until=6, every=0.05)
    for case in ("under", "critical", "over"):
        np.testing.assert_allclose(run[case], run[f"{case}_exact"], atol=1e-8)
    assert run["under"].max() > 0.75


def test_the_motor_meets_its_data_sheet():
    run = lw.simulate(lw.load("dc-motor"), until=0.3, method="stiff")
    assert (run["speed"][-1], run["current"][-1]) == pytest.approx((13_995, 0.0918), rel=1e-4)
    assert run["torque"].max() - 1.98e-3 * 0.0918 == pytest.approx(5.37e-3, rel=0.01)


def test_blackburns_pendulum_keeps_its_energy_and_its_ratio():
    run = lw.simulate(lw.load("blackburn"), [1, 0.5, 0, 0], until=10, params={"drag": 0})
    kinetic = ((0.4 * run["psi_rate"]) ** 2 + (run["r"] * run["phi_rate"]) ** 2) / 2
    assert np.ptp(kinetic - 9.81 * run["r"] * np.cos(run["phi"])) < 1e-7 < np.ptp(kinetic)
    small = lw.simulate(run.system, [1e-3, 1e-3, 0, 0], until=3, params={"drag": 0}, events=["x", "y"])
    assert small.events["event2"].t[0] / small.events["event1"].t[0] == pytest.approx(1.5, rel=1e-5)

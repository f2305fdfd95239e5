"""Springs, motors, muscles, users' forces and smooth signals in a scenario are those of Python."""

import math

import numpy as np
import pytest

import linkwork as lw

TEXT = """
format = 1
link = [{ name = "arm", shape = "rod", length = 0.3, mass = 1 }, { name = "bead", shape = "slider", mass = 0.2 }]
spring = [{ name = "band", link = "bead", other_at = ["10 cm", 0], stiffness = "0.3 N/cm", length = 0, damping = 1 }]
potential = [{ name = "well", energy = "k * x2^2", params = { k = "2 N/mm" } }]
force_law = [
    { name = "air", link = "arm", torque = "-c * speed", params = { c = 0.1 } },
    { name = "gust", link = "arm", at = "1 dm", force_x = 0.2, force_y = "2 * vy" },
]

[[motor]]
name = "servo"
link = "arm"
resistance = "2 ohm"
constant = "20 mN*m/A"
inertia = "100 g*cm^2"
ratio = 30
count = 2
backlash = "1 deg"
stiffness = "2 N*m/deg"
max_voltage = "6 V"

[[motor]]
name = "winch"
link = "bead"
resistance = 2
constant = 0.02
ratio = "0.1 rad/mm"
inductance = "30 mH"

[[muscle]]
name = "flexor"
arms = { arm = "2 cm" }
pose = { arm = "30 deg" }
strength = "0.1 kN"
optimal_length = "10 cm"
rise = "15 ms"

[[muscle]]
name = "cord"
link = "arm"
other_at = [0.2, 0.1]
over = [{ link = "base", at = [0.1, 0] }]
strength = 5
optimal_length = 0.2
tendon_length = 0.2

[inputs]
servo.voltage = { signal = "spline", file = "volts.csv", ends = "free" }
winch.voltage = { signal = "spline", times = [0, "100 ms", 0.2], values = [0, "500 mV", 0], ends = "periodic" }
flexor.excitation = { signal = "move", size = 0.5, start = 0.1, duration = "200 ms" }
"""


def loaded(folder, text):
    (folder / "volts.csv").write_text("t,volts\n0,0\n0.1,2\n0.3,1\n0.4,3\n", encoding="utf-8")
    (folder / "rig.toml").write_text(text, encoding="utf-8")
    return lw.load(folder / "rig.toml")


def test_a_scenario_gives_the_motion_that_python_does(tmp_path):
    motor, degree = {"resistance": 2, "constant": 0.02}, math.radians(1)
    gears = {"inertia": 1e-5, "ratio": 30, "backlash": degree, "stiffness": 2 / degree}
    eye = [lw.Pulley("base", at=(0.1, 0))]
    forces = [
        lw.Spring("band", "bead", other_at=(0.1, 0), stiffness=30, length=0, damping=1),
        lw.Motor("servo", "arm", count=2, max_voltage=6, **motor, **gears),
        lw.Motor("winch", "bead", ratio=100, inductance=0.03, **motor),
        lw.Muscle(
            "flexor", arms={"arm": 0.02}, pose={"arm": 30 * degree}, strength=100, optimal_length=0.1, rise=0.015
        ),
        lw.Muscle("cord", "arm", other_at=(0.2, 0.1), over=eye, strength=5, optimal_length=0.2, tendon_length=0.2),
        lw.ForceLaw("air", "arm", torque="-c * speed", params={"c": 0.1}),
        lw.ForceLaw("gust", "arm", at=0.1, force_x=0.2, force_y="2 * vy"),
        lw.Potential("well", "k * x2^2", params={"k": 2000}),
    ]
    system = lw.chain([lw.Link.rod(0.3, 1, name="arm"), lw.Link.slider(0.2, name="bead")], forces=forces)
    inputs = {
        "servo.voltage": lw.signals.spline([0, 0.1, 0.3, 0.4], [0, 2, 1, 3], ends="free"),
        "winch.voltage": lw.signals.spline([0, 0.1, 0.2], [0, 0.5, 0], ends="periodic"),
        "flexor.excitation": lw.signals.move(0.5, start=0.1, duration=0.2),
    }
    expected = lw.simulate(system, until=0.5, inputs=inputs).x[-1]
    assert abs(expected[0]) > 0.1
    np.testing.assert_allclose(lw.simulate(loaded(tmp_path, TEXT), until=0.5).x[-1], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"2 cm"', '"2 deg"', "needs m"),
        ("force_x = 0.2", 'force_x = "200 mN"', "gust.force_x at column 5"),
        ("-c * speed", "-c * sped", 'Did you mean "speed"'),
        ('"free"', '"loose"', "periodic"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, words):
    with pytest.raises(lw.InputError, match=words):
        loaded(tmp_path, TEXT.replace(old, new))

"""A scenario's [wiring] is checked without any emulator."""

import re

import pytest
from chips import written

import linkwork as lw
from linkwork.scenario.build.wiring import wiring_of
from linkwork.scenario.loading import open_scenario

PLANT = 'format = 1\n[equations]\nx = "u + w"\n[units]\nx = "m"\nu = "V"\n[inputs]\nu = 0\nw = { signal = "step" }\n'
MOTOR = 'pwm = [{ pin = "D9", drives = "u", scale = "500 mV" }]\n'


def wiring(folder, text):
    scenario = open_scenario(written(folder, "s.toml", f"{PLANT}[wiring]\n{text}"))
    return wiring_of(scenario.document, scenario.loops.plant)


def test_quantities_take_the_unit_of_their_signal(tmp_path):
    found = wiring(
        tmp_path, MOTOR + 'clock = "8 MHz"\nanalog = [{ pin = "A0", reads = "x", curve = [[0, 1], ["2 cm", 3]] }]'
    )
    assert (found.clock, found.wires[0].scale, found.wires[1].curve) == (8e6, 0.5, [[0, 1], [0.02, 3]])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MOTOR + 'button = [{ pin = "PB1" }]', "wiring.button1.pin is D9, which is wired twice: it is also pwm1.pin"),
        ('encoder = [{ a = 2, b = "D2", reads = "x" }]', "wiring.encoder1.b is D2, which is wired twice"),
        ('button = [{ pin = 0 }]\nserial = [{ at = 1, line = "" }]', "is D0, which is wired twice"),
        ('button = [{ pin = 2 }, { pin = "D14" }]', 'wiring.button2.pin is "D14", a pin that the ATmega328P lacks'),
        ("button = [{ pin = 2.5 }]", "wiring.button1.pin must be a pin"),
        ('pwm = [{ pin = "A6", drives = "u" }]', "wiring.pwm1.pin is A6, which is only an analogue input"),
        ('analog = [{ pin = 3, reads = "x", curve = [[0, 0], [1, 1]] }]', "is D3, which is not an analogue input"),
        ('analog = [{ pin = "A0", reads = "x", curve = [[1, 0], [0, 1]] }]', "wiring.analog1.curve must have two"),
        ('analog = [{ pin = "A0", reads = "x", curve = [["1 s", 0], [2, 1]] }]', "wiring.analog1.curve"),
        ('encoder = [{ a = 2, b = 3, reads = "X" }]', 'wiring.encoder1.reads: unknown signal "X". Did you mean "x"?'),
        ('pwm = [{ pin = 3, drives = "w" }]', "an input that a signal drives already"),
        ('pwm = [{ pin = 3, drives = "u" }, { pin = 5, drives = "u" }]', "which pwm1 drives already"),
        ('pwm = [{ pin = 3, drive = "u" }]', 'wiring.pwm1.drive: unknown key. Did you mean "drives"?'),
        ("pwm = [{ pin = 3 }]", "wiring.pwm1.drives is missing"),
        ("[wiring.pwm]\npin = 3", "write [[wiring.pwm]], with double brackets"),
        ("button = [{ pin = 2, presses = [[2, 1]] }]", "wiring.button1.presses must be in order"),
        ('log = { x = "flaot" }', 'wiring.log: unknown type "flaot". Did you mean "float"?'),
        ("clock = 16", "wiring.clock must be from 1 to 20 MHz"),
        ('firmware = "robot.ino"', "wiring.firmware: unknown key"),
    ],
)
def test_a_mistake_is_named(text, words, tmp_path):
    with pytest.raises(lw.InputError, match=re.escape(words)):
        wiring(tmp_path, text)

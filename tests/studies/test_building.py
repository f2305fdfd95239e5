import math

import pytest
from support import shared_file

import linkwork as lw
from linkwork.control import linearise
from linkwork.files import read_table
from linkwork.scenario.loading import open_scenario

RECORD = "ground_motion/elcentro_chopra.csv"
OSCILLATOR = """
mechanism.base = "sliding"
link = [{{ shape = "slider", mass = 1, stiffness = {omega_squared}, damping = {damping} }}]
inputs.base.ax = {{ signal = "table", file = "{file}" }}
"""


@pytest.mark.parametrize(("period", "peak"), [(0.5, 0.0679400697), (1, 0.1515922343), (2, 0.1896749378)])
def test_the_peaks_of_el_centro(period, peak, tmp_path):
    """The record is that of Chopra's Dynamics of Structures."""
    file, omega = shared_file(RECORD), 2 * math.pi / period
    (tmp_path / "s.toml").write_text(OSCILLATOR.format(omega_squared=omega**2, damping=0.04 * omega, file=file))
    run = lw.simulate(lw.load(tmp_path / "s.toml"), times=read_table(file)[0])
    assert abs(run["x1"]).max() == pytest.approx(peak, abs=1e-8)


def sways(changes):
    run = lw.simulate(open_scenario("building", changes).system, until=30, every=0.02)
    both = run[["sway_plain", "sway_damped"]]
    return abs(both).max(axis=0), both.std(axis=0)


def test_the_damper_calms_the_tower_in_el_centro():
    peaks, spreads = sways({"base.ax": {"signal": "table", "file": str(shared_file(RECORD))}})
    assert peaks[0] == pytest.approx(1.5 * 0.1515922, rel=2e-3)  # The top of a stick moves 1.5 times an oscillator.
    assert peaks[1] < 0.75 * peaks[0]
    assert spreads[1] < 0.75 * spreads[0]


def test_the_plain_tower_has_its_period_and_damping_and_the_damper_calms_it():
    poles = linearise(lw.load("building"), inputs=[]).poles
    assert abs(poles - 2 * math.pi * (-0.02 + 1j * math.sqrt(1 - 0.02**2))).min() < 1e-3
    plain, damped = sways({})[1]
    assert damped < 0.8 * plain


def test_a_quake_reaches_its_peak_and_leaves_the_ground_where_it_was():
    ground = lw.ode({"x": "v", "v": "a"}, inputs=["a"])
    run = lw.simulate(ground, until=25, inputs={"a": lw.signals.quake(3, seed=4)})
    assert abs(run["a"]).max() == pytest.approx(3)
    assert abs(run.final).max() < 1e-10 < 0.01 < abs(run["x"]).max()


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("t,acc (g)\n0,0\n0.5,0.25\n", ""),
        ("\ufeffA title\r\n\r\ntime [ms];acc (g);\r\n0;0;\r\n500;0,25;\r\n;;\r\n", ""),
        ("# t (s)  acc (cm/s^2)\n 0   0\n 0.5  245.25\n", ""),
        ("0\t0\n.5\t.25", ', unit = "g"'),
        ('"t","east","north"\n0,9,0\n"0.5",9,0.25\n', ', column = "north", scale = 9.81'),
    ],
)
def test_a_table_is_read_beside_its_scenario_and_in_its_units(text, keys, tmp_path):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8", newline="")
    (tmp_path / "s.toml").write_text(
        OSCILLATOR.format(omega_squared=1, damping=0, file="a.csv").replace('csv"', f'csv"{keys}')
    )
    assert lw.simulate(lw.load(tmp_path / "s.toml"), times=[0.25])["base.ax"] == pytest.approx([9.81 / 8])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,a\n0,0\n1,oops\n", 'a.csv: line 3 has "oops"'),
        ("t,a\n0,0\n1\n2,0\n", 'line 3 has no number for "a"'),
        ("t,a\n", "no row of numbers"),
        ("t,a,b\n0,1,2\n", "column is missing"),
        ("t,a (kg)\n0,1\n", "needs m/s"),
        ("t,a\n1,1\n0,1\n", "line 3: the time runs backward"),
    ],
)
def test_a_bad_table_is_refused(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(lw.InputError, match=message):
        open_scenario("building", {"base.ax": {"signal": "table", "file": str(tmp_path / "a.csv")}})

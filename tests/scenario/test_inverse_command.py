"""`linkwork inverse`, on a rod whose torque is known in closed form."""

import json

import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork.files.writing import write_columns
from linkwork.scenario.commands.inverse import inverse_scenario
from linkwork.scenario.commands.run import run_scenario
from linkwork.scenario.loading import open_scenario

T, FINE = np.linspace(0, 2, 201), np.linspace(0, 2, 1001)
ANGLE = 0.8 * np.sin(3 * T)
TORQUE = -1.5 * ANGLE + 4.905 * np.sin(ANGLE)
ROD = '[[link]]\nshape = "rod"\nlength = 0.5\nmass = 2\n'
PLATE = """
[[force_plate]]
link = "link1"
force_x = "Fx"
force_y = { column = "Fz", scale = -1 }
x = { column = 3, unit = "mm" }
height = "-50 cm"
rate = "0.5 kHz"
"""


def solved(folder, scenario, columns, changes=None):
    (folder / "rod.toml").write_text(scenario)
    write_columns(folder / "data.csv", columns)
    return inverse_scenario(open_scenario(folder / "rod.toml", changes), folder / "data.csv", None, folder / "out")


def test_angles_in_degrees_and_a_plate_in_its_own_file(tmp_path):
    (tmp_path / "rod.toml").write_text(ROD + PLATE)
    write_columns(tmp_path / "angles.csv", {"time (ms)": 1000 * T, "hip (deg)": np.degrees(ANGLE)})
    write_columns(tmp_path / "plate.csv", {"Fx (N)": 4 + 0 * FINE, "Fz (kN)": -0.01 * (1 + FINE), "x": 100 + 0 * FINE})
    arguments = ["inverse", "rod.toml", "angles.csv", "plate.csv", "--column", "theta1=hip", "--cutoff", "10", "--json"]
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    summary, table = json.loads(done.stdout), lw.files.read_table(tmp_path / "out/rod-inverse/inverse.csv")
    expected, reliable = TORQUE - 0.1 * 10 * (1 + T) - 0.5 * 4, table["reliable"] == 1
    np.testing.assert_allclose(table["link1.torque"][reliable], expected[reliable], atol=2e-3)
    assert summary["joints"]["link1"]["peak"] == pytest.approx(expected[reliable].min(), abs=2e-3)
    assert "10 Hz" in summary["filter"]
    assert sorted(summary["files"]) == ["inverse.csv", "inverse.png"]


def test_a_marker_gives_an_angle_and_one_that_slips_is_reported(tmp_path):
    reach = np.where(np.arange(len(T)) == 50, 400, 300)
    columns = {"t": T, "x": 20 + reach * np.sin(ANGLE), "y": -reach * np.cos(ANGLE), "x0": 20 + 0 * T, "y0": 0 * T}
    columns["omega1"] = 0 * T  # It would be worked out anyway, so it is passed over.
    with pytest.warns(lw.LinkworkWarning, match="line 52: the markers of theta1 are 33% off"):
        summary = solved(tmp_path, ROD + '[[column]]\nname = "theta1"\nx = "x"\ny = "y"\norigin = [4, 5]', columns)
    assert summary["joints"]["link1"]["rms"] == pytest.approx(np.sqrt(np.mean(TORQUE[3:-3] ** 2)), rel=1e-6)


@pytest.mark.parametrize(
    ("scenario", "changes", "words"),
    [
        (ROD, {"inverse.cutoff": "60 Hz"}, "rod.toml: inverse.cutoff is 60 Hz, but the motion has 100 samples"),
        (ROD, {"inverse.driven": ["link"]}, 'inverse.driven: unknown joint "link"'),
        (ROD, {"column.theta1": {"scale": 60}}, "rod.toml: theta1 changes by 1.44 rad"),
        (ROD + PLATE, {}, 'force_plate1: .*data.csv: unknown column "Fx"'),
        (ROD + '[[force_plate]]\nlink="link1"\nforce_x={column=[]}\nforce_y=1\nx=1', {}, "for force_x is empty"),
        (ROD + '[[motion]]\nname="m"\nlink="link1"\nposition={a=1}', {}, "motion1.position.signal is missing"),
    ],
)
def test_mistakes_are_given_their_place(tmp_path, scenario, changes, words):
    with pytest.raises(lw.InputError, match=words):
        solved(tmp_path, scenario, {"t": T, "theta1": ANGLE}, changes)


def test_the_table_of_a_run_is_in_radians_until_it_is_changed(tmp_path):
    (tmp_path / "rod.toml").write_text(ROD + "[start]\nomega1 = 12\n[run]\nuntil = 1\nevery = 0.002")
    scenario, table = open_scenario(tmp_path / "rod.toml", {"animation.format": "none"}), tmp_path / "trajectory.csv"
    run_scenario(scenario, tmp_path)
    scenario = open_scenario(tmp_path / "rod.toml")
    assert abs(inverse_scenario(scenario, table, None, tmp_path / "out")["joints"]["link1"]["peak"]) < 1e-4
    table.write_text(table.read_text() + "\n")
    with pytest.raises(lw.InputError, match="may be degrees or radians"):
        inverse_scenario(scenario, table, None, tmp_path / "out")

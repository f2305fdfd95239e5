"""What scenarios and commands make of the tables that they read."""

import json

import numpy as np
import pytest
from support import command, shared_file

import linkwork as lw
from linkwork.studies.jump.plate_file import read_plate

SUMMING = '[equations]\nx = "u"\n[run]\nuntil = 2\n[inputs]\nu = { signal = "table", file = "u.csv" %s }\n'


def summing(folder, table, options=""):
    """x is the integral of the table."""
    (folder / "u.csv").write_text(table)
    (folder / "s.toml").write_text(SUMMING % options)
    return lw.load(folder / "s.toml")


@pytest.mark.parametrize(
    ("table", "options", "integral"),
    [
        ("t,force (kN)\n0,1\n2,1", "", 2000),
        ("t,a\n0,1\n2,1", ', unit = "g"', 19.62),
        ("t,a\n0,1\n2000,1", ', units = { t = "ms", a = "cm" }', 0.02),
        ("time,u\n2026-03-04T10:00:00,0\n2026-03-04T10:00:02,3", "", 3),
        ("Sample,u\n7,0\n8,1\n9,2", ', rate = "0.001 kHz"', 2),
        ("t,u\n100,0\n102,3", ", start = 0", 3),
        ("X,CH1,Start,Increment,\nSequence,Volt,0,0.5\n0,0,\n1,1,\n2,0,", "", 0.5),
        ("A: Time (s),A: u,B: Time (s),B: u\n0,0,0,0\n2,0,0.5,4", ', column = "B: u"', 7),
        ("t1,u1,t2,u2\n0,0,0,5\n2,3,1,5\n,,2,5", ', time = 1, column = "u1"', 3),
    ],
)
def test_a_signal_has_its_tables_units_and_times(table, options, integral, tmp_path):
    assert lw.simulate(summing(tmp_path, table, options), until=2).final[0] == pytest.approx(integral)


def test_a_scale_that_converts_the_unit_is_not_applied_twice(tmp_path):
    with pytest.warns(lw.LinkworkWarning, match="converts it from g already"):
        system = summing(tmp_path, "t,acc (g)\n0,1\n2,1", ", scale = 9.81")
    assert lw.simulate(system, until=2).final[0] == pytest.approx(19.62)


def test_el_centro_in_equations_that_declare_no_unit(tmp_path):
    record = json.dumps(str(shared_file("ground_motion/elcentro_chopra.csv")))
    equations = '[equations]\nx = "v"\nv = "-0.08*pi*v - 4*pi^2*x - a"\n'
    (tmp_path / "s.toml").write_text(f'{equations}[inputs]\na = {{ signal = "table", file = {record} }}')
    assert abs(lw.simulate(lw.load(tmp_path / "s.toml"), until=31.18, every=0.02)["x"]).max() == pytest.approx(
        0.1515922343
    )


def test_a_table_that_the_run_never_meets_says_so(tmp_path):
    plant = lw.ode({"x": "u"}, inputs=["u"])
    for make in (lw.signals.table, lw.signals.spline):
        with pytest.warns(lw.LinkworkWarning, match="table of u has times from 100 to 102 s.*never meets it"):
            lw.simulate(plant, until=2, inputs={"u": make([100, 102], [0, 3])})
    summing(tmp_path, "t,u (mm)\n1772618400.5,0\n1772618402.5,3")
    done = command("run", "s.toml", "--out", "o", cwd=tmp_path)
    assert "never meets it" in done.stderr
    assert "Read u.csv (text, commas, titles on line 1): 2 rows of t, u (mm)" in done.stdout
    [table] = json.loads((tmp_path / "o" / "summary.json").read_text())["tables"]
    assert table["used"] == {"u": {"unit": "mm", "to": "SI", "factor": 1e-3, "offset": 0}}


def test_only_a_force_plates_vertical_forces_are_added(tmp_path):
    t = np.arange(3000) / 1000
    vertical = np.interp(t, [0, 1, 1.2, 1.3, 1.7, 1.8, 2], [700, 700, 1800, 0, 0, 2000, 700])
    columns = np.column_stack([t, 20 + 200 * np.sin(t) ** 8, 0.4 * vertical, 0.6 * vertical])
    np.savetxt(tmp_path / "plate.csv", columns, "%.4f", ",", header="abs time,Fx,left,right", comments="")
    assert read_plate(tmp_path / "plate.csv", {})[2] == pytest.approx(vertical, abs=1e-3)
    assert read_plate(tmp_path / "plate.csv", {"column": 3})[2] == pytest.approx(0.4 * vertical, abs=1e-3)


CART = '[equations]\nx = "v"\nv = "F/m"\n[params]\nm = 1\nF = 0.2\n'


def test_a_carts_mass_from_a_pasco_export_with_two_runs(tmp_path):
    t = np.arange(60) / 20
    rows = [f"{a * 1e3:.0f},{20 * a**2:.6f},{a},0" for a in t] + [",,3,0", ",,3.05,0"]
    titles = '"Time (ms) Run #1","Position (cm) Run #1","Time (s) Run #2","Position (cm) Run #2"'
    (tmp_path / "cart.csv").write_text("\n".join([titles, *rows]), encoding="utf-8-sig")
    (tmp_path / "cart.toml").write_text(CART)
    line = ["fit", "cart.toml", "cart.csv", "--free", "m", "--column", "x=Position Run #1", "--out", "o"]
    assert "Give time" in command(*line, cwd=tmp_path).stderr
    done = command(*line, "--time", "Time Run #1", cwd=tmp_path)
    assert 'times from "Time Run #1", in ms: 0 to 2.95 s, 0.05 s apart; used Position Run #1 from cm' in done.stdout
    assert json.loads((tmp_path / "o" / "summary.json").read_text())["parameters"]["m"]["value"] == pytest.approx(0.5)
    assert "from cm to SI" in (tmp_path / "o" / "report.html").read_text(encoding="utf-8")


def test_a_fit_warns_of_a_counter_until_it_has_a_unit(tmp_path):
    (tmp_path / "cart.csv").write_text(
        "time,x\n" + "".join(f"{n},{0.2 * (n / 1e3) ** 2}\n" for n in range(0, 3000, 50))
    )
    (tmp_path / "cart.toml").write_text(CART)
    line = ["fit", "cart.toml", "cart.csv", "--free", "m", "--json"]
    assert "as a counter has" in command(*line, cwd=tmp_path).stderr
    done = command(*line, "--unit", "time=ms", cwd=tmp_path)
    assert (done.stderr, json.loads(done.stdout)["parameters"]["m"]["value"]) == ("", pytest.approx(0.5))


def test_a_state_whose_own_name_ends_like_a_unit_is_not_converted():
    t = np.linspace(0, 2, 40)
    found = lw.fit(lw.ode({"x_cm": "speed"}, params={"speed": 1}), {"t": t, "x_cm": 3 * t}, "speed")
    assert found.values["speed"] == pytest.approx(3)


def test_between_may_be_stamps_as_the_table_gives_them(tmp_path):
    (tmp_path / "a.csv").write_text("time,x\n" + "".join(f"10:00:{n:02},{min(n, 30) * 3}\n" for n in range(60)))
    table, system = lw.files.read_table(tmp_path / "a.csv"), lw.ode({"x": "speed"}, params={"speed": 1})
    for between in ((0, 30), table["time"][[0, 30]]):
        assert lw.fit(system, table, "speed", between=tuple(between)).values["speed"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("name", "saved_as", "given"), [("角度", "cp932", None), ("é", "cp1252", None), ("ж", "cp1251", "cp1251")]
)
def test_a_scenario_in_a_legacy_encoding(name, saved_as, given, tmp_path):
    (tmp_path / "s.toml").write_text(f'[equations]\n"{name}" = "1"\n', encoding=saved_as)
    assert lw.load(tmp_path / "s.toml", encoding=given).states == (name,)

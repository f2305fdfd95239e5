"""Titles, units and times."""

import datetime
import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import table_of as read

import linkwork as lw
from linkwork.units import to_si

DEGREE = np.pi / 180


@pytest.mark.parametrize(
    ("title", "wanted", "size"),
    [
        ("acc (g)", "", 9.81),
        ("acc [G]", "cm/s^2", 981),
        ("mass (g)", "", 1e-3),
        ("acc (gal)", "", 0.01),
        ("force (kN)", "", 1e3),
        ("Position (cm) Run #1", "m", 0.01),
        ("Position (cm) (filtered)", "m", 0.01),
        ("[mm] x", "", 1e-3),
        ("k (kN/(m*s))", "", 1e3),
        ("a (cm/s²)", "m/s^2", 0.01),
        ("a (CM/S/S)", "m/s^2", 0.01),
        ("torque (mNm)", "N*m", 1e-3),
        ("torque (N-mm)", "", 1e-3),
        ("角速度（度/秒）", "rad/s", DEGREE),  # noqa: RUF001
        ("speed (RPM)", "", np.pi / 30),
        ("angle_deg", "rad", DEGREE),
        ("gyro_deg_s", "", DEGREE),
        ("angleDeg", "", DEGREE),
        ("x / mm", "m", 1e-3),
        ("height in cm", "m", 0.01),
        ("accel_g", "m/s^2", 9.81),
        ("Fz (KN)", "", 1e3),
        ("torque (NM)", "", 1),
        ("T (deg C)", "", 1),
        ("n (U/min)", "", np.pi / 30),
        ("angle (º)", "", DEGREE),
        ("angle (Deg.)", "", DEGREE),
        ("Fz (lb)", "N", 4.4482216),
        ("torque (oz-in)", "N*m", 7.0615518e-3),
        ("thrust (g)", "N", 9.80665e-3),
        ("speed km/h", "m/s", 1 / 3.6),
        # None of these has a unit, though Pint knows each ending.
        *((title, "", 1) for title in ("x(t)", "q[2]", "x_hand", "x_bar", "theta_g", "v_in", "v_ms", "x (px)")),
        ("pressure_mm", "N", 1),
    ],
)
def test_a_stated_unit_is_converted(title, wanted, size, tmp_path):
    table = read(tmp_path, f"t,{title}\n0,1\n0.5,2")
    assert table.converted(1, wanted) == pytest.approx([size, 2 * size])
    assert table[title].tolist() == [1, 2]


def test_temperatures_keep_their_zero(tmp_path):
    table = read(tmp_path, "t,T (°C),F (°F)\n0,20,212\n0.5,30,32")
    assert table.seconds().tolist() == [0, 0.5]
    assert table.converted("T").tolist() == [20, 30]
    assert [*table.converted("T", "K"), *table.converted("F")] == pytest.approx([293.15, 303.15, 100, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("title", "wanted", "size", "message"),
    [
        ("x (furlongz)", "", 1, '"furlongz" is not clearly a unit'),
        ("x (cmm) Run #1", "m", 1, '"cmm" is not clearly a unit'),
        ("knee (L)", "", 1, '"L" is not clearly a unit'),
        *((f"Force ({unit})", "", 1, "not clearly a unit") for unit in ("lb", "g", "B", "a", "mil")),
        ("x_cm", "m", 0.01, "taken to be in cm"),
        ("x_in", "m", 1, "not taken to be in inches"),
    ],
)
def test_a_doubtful_unit_says_so_until_it_is_given(title, wanted, size, message, tmp_path):
    text = f"t,{title}\n0,1\n0.5,2"
    with pytest.warns(lw.LinkworkWarning, match=f"{message}.*units="):
        assert read(tmp_path, text).converted(1, wanted)[0] == size
    assert read(tmp_path, text, units={title: "mm"}).converted(1, wanted)[0] == 1e-3


@pytest.mark.parametrize(("unit", "message"), [("furlongz", "not a known unit"), ("px", "scale"), ("N", "needs m")])
def test_a_unit_that_cannot_give_the_one_needed_is_refused(unit, message, tmp_path):
    with pytest.raises(lw.InputError, match=message):
        read(tmp_path, f"t,x ({unit})\n0,1\n0.5,2").converted("x", "m")


@pytest.mark.parametrize(
    ("titles", "units"),
    [
        ("time,angle,temp", "ms,deg,°C"),
        ("time,p,torque", "ms,kPa,N-m"),
        ("X,CH1,CH2", "Millisecond,Volt,Volt"),
        ("time,left,right", "ms,wibbles,wobbles"),
    ],
)
def test_a_row_of_units_is_not_taken_for_titles(titles, units, tmp_path):
    table = read(tmp_path, f"{titles}\n{units}\n0,1,2\n500,3,4")
    assert table.units == dict(zip(titles.split(","), units.split(","), strict=True))
    assert table.seconds().tolist() == [0, 0.5]


@pytest.mark.parametrize("titles", ["t,h,s", "a,b,c", "t,V,A"])
def test_titles_of_one_letter_are_not_taken_for_units(titles, tmp_path):
    assert read(tmp_path, f"rig,left,today\n{titles}\n0,1,2\n1,3,4").names == titles.split(",")


@pytest.mark.parametrize(
    "text",
    [
        "t\t\tx\t\tv\n0\t1\t2\n1\t3\t4",
        "t\t\tx\tv\n0\t1\t2\t\n1\t3\t4\t",
        "\tt\tx\tv\n0\t1\t2\n1\t3\t4",
        "t\tx\tv\n0\t\t1\t\t2\n1\t\t3\t\t4",
        "t\t\tx\t\tv\n0\t\t1\t\t2\n1.000000000\t3\t\t4",
        "t\t\tx\t\tv\ns\t\tm\t\tm/s\n0\t1\t2\n1\t3\t4",
        ",t,x,v,note\n0,0,1,2,\n1,1,3,4,",
    ],
)
def test_titles_that_are_lined_up_by_eye_find_their_columns(text, tmp_path):
    table = read(tmp_path, text)
    assert [table[name].tolist() for name in "txv"] == [[0, 1], [1, 3], [2, 4]]


def test_a_header_that_does_not_line_up_says_so(tmp_path):
    with pytest.warns(lw.LinkworkWarning, match="line 1 has 4 titles, but the rows below have 3 values"):
        read(tmp_path, "t;x;v;a\n0;1;2\n1;3;4")
    with pytest.warns(lw.LinkworkWarning, match="3 columns, but 2 titles on line 1.*header=1"):
        assert read(tmp_path, "x;v\n0;1;2\n1;3;4").names[0] == "column 1"
    with pytest.raises(lw.InputError, match=r"line 1 has 6 titles.*header=0"):
        read(tmp_path, "t\t\tx\t\tv\ta\n0\t1\t2\n1\t3\t4")
    assert read(tmp_path, "t;x\n0;1;2\n1;3;4", header=1).names == ["t", "x", "column 3"]
    assert read(tmp_path, "t;x\n0;1\n1;3", header=0).names == ["column 1", "column 2"]
    assert read(tmp_path, "100;200\n0;1\n1;3", header=1)["200"].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("title", "cells", "seconds"),
    [
        ("time_h", "0|0.5", [0, 1800]),
        ("TimeMS", "0|500", [0, 0.5]),
        ("millis", "250|500", [0.25, 0.5]),
        ("t/ms", "0|500", [0, 0.5]),
        ("Time (ms) Run #1", "0|500", [0, 0.5]),
        ("Elapsed Time (min)", "0|2", [0, 120]),
        ("time (min)", "0:00:30|0:01:00", [30, 60]),
        ("time (mm:ss)", "12:30|12:45", [750, 765]),
        ("time", "10:15:32:000|10:15:32:250", [0, 0.25]),
        ("time", "59.5|1:00.5", [59.5, 60.5]),
        ("time", "25:00:00|25:00:01", [90000, 90001]),
        ("time (ms)", "2026-03-04T10:00:00|2026-03-04T10:00:00.0025", [0, 0.0025]),
        ("time (UTC)", "2026-03-04T10:00:00Z|2026-03-04T12:00:01+02:00", [0, 1]),
        ("date", "2026-03-04|2026-03-05", [0, 86400]),
        ("when", "2026/03/04 10:00:00|2026/03/04 10:00:02", [0, 2]),
        ("time", "2026/3/4 11:59:59 AM|2026/3/4 12:00:01 PM", [0, 2]),
        ("time", "10:00:00 AM|1:00:00 PM", [0, 10800]),
        ("time", "23:59:59|00:00:01", [0, 2]),
        ("time", "03/04/2026 10:00:00|03/04/2026 10:00:00.5", [0, 0.5]),
        ("time", "12.03.2026 23:59:59|13.03.2026 00:00:00", [0, 1]),
        ("time", '"March 4, 2026 10:00:00"|"March 4, 2026 10:01:00"', [0, 60]),
        ("time", "04-Mar-2026 10:00:00|04-Mar-2026 10:01:00", [0, 60]),
    ],
)
def test_times_become_seconds(title, cells, seconds, tmp_path):
    rows = "".join(f"{cell},1.5\n" for cell in cells.split("|"))
    assert read(tmp_path, f"{title},x\n{rows}").seconds() == pytest.approx(seconds, abs=1e-9)


@pytest.mark.parametrize(
    ("cells", "option", "value", "seconds"),
    [
        (["03/04/2026", "04/04/2026"], "day_first", True, [0, 86400]),
        (["26/03/04", "27/03/04"], "day_first", True, [0, 86400]),
        (["12:30", "12:45"], "units", {"time": "hh:mm"}, [0, 900]),
    ],
)
def test_an_ambiguous_time_names_its_option(cells, option, value, seconds, tmp_path):
    text = "time,x\n" + "".join(f"{cell},1\n" for cell in cells)
    with pytest.raises(lw.InputError, match=rf"line \d.*{option}="):
        read(tmp_path, text).seconds()
    assert read(tmp_path, text, **{option: value}).seconds().tolist() == seconds


def test_a_counter_is_never_taken_for_seconds_in_silence(tmp_path):
    rows = "".join(f"{n},1.5\n" for n in range(20))
    with pytest.warns(lw.LinkworkWarning, match="as a counter has.*rate="):
        read(tmp_path, "time,x\n" + rows).seconds()
    with pytest.raises(lw.InputError, match=r"counts samples.*rate="):
        read(tmp_path, "Sample,x\n" + rows).seconds("Sample")
    assert read(tmp_path, "time,x\n" + rows, time="time", rate=10, start=2).seconds()[-1] == 3.9
    assert read(tmp_path, "time (s),x\n" + rows).seconds()[-1] == 19


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Test Time (s),x,T_motor\n0,1,20\n0.5,1,21", [0, 0.5]),
        ("ms,T_motor,x\n0,20,1\n500,21,1", [0, 0.5]),
        ("Sample Interval,0.5\nX,Value,Other\n-0.5,0,0\n0,1,1", [-0.5, 0]),
        ("Date,Time,y\n2026-03-06,17:00:00,1\n2026-03-09,19:00:00,1", [0, 266_400]),
        ("Date,Time,y\n2026-03-06,00:30:00,1\n2026-03-07,00:30:00,1", [0, 86_400]),
    ],
)
def test_the_time_is_found_among_other_columns(text, seconds, tmp_path):
    assert read(tmp_path, text).seconds().tolist() == seconds


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Sample rate: 100 Hz\ntime,y\n0,0\n1,1", {}, "as a counter has"),
        ("t (s),y\n0,0\n0.02,1", {"time": "t", "rate": 50}, "does not count the rows"),
        ("t,y\n0:00:00,0\n0:00:30,1", {"units": {"t": "min"}}, "min has no effect"),
        ("t,y\n0,0\n1,1", {"day_first": True}, "day_first has no effect"),
    ],
)
def test_a_doubtful_time_base_says_so(text, options, message, tmp_path):
    with pytest.warns(lw.LinkworkWarning, match=message):
        read(tmp_path, text, **options).seconds()


def test_a_comma_among_notes_is_no_decimal_mark(tmp_path):
    assert read(tmp_path, "t\tx\tnote\n0\t1.100\tok\n1\t1.500\t1,2\n2\t1.250\tok")["x"][0] == 1.1


def test_what_spreadsheets_leave_in_a_csv_file(tmp_path):
    table = read(tmp_path, '"Time\n(ms)",x,note\n0,1,"two\nlines"\n500,2,')
    assert (table.seconds().tolist(), table["x"].tolist()) == ([0, 0.5], [1, 2])
    with pytest.warns(lw.LinkworkWarning, match="spreadsheet's dates"):
        read(tmp_path, "time,x\n46095.25,1\n46095.5,2").seconds()


def test_an_option_that_the_format_lacks_says_so(tmp_path):
    with pytest.warns(lw.LinkworkWarning, match="sheet has no effect"):
        read(tmp_path, "t,x\n0,1", sheet="first")


@pytest.mark.parametrize(
    ("titles", "encoding"),
    [
        *((each, "cp1252") for each in ("t,Operator’s angle", "t,T (°C)", "t (µs),x", "Zeit,Größe", "t,a (m/s²)")),  # noqa: RUF001
        *(
            (each, "cp932")
            for each in ("時間,ﾄﾙｸ", "t (秒),x", "t,θ", "トルク・センサ,モータ・エンコーダ", "時間,質量")
        ),
        *((each, "utf-8") for each in ("t,°", "経過時間,角加速度と角速度", "t,Ångström")),
    ],
)
def test_an_encoding_is_found_from_few_letters_among_many_numbers(titles, encoding, tmp_path):
    text = titles + "\n0.125,1.5" * 2000
    assert read(tmp_path, text.encode(encoding)).units == read(tmp_path, text, encoding="utf-8").units


def test_an_encoding_can_be_given(tmp_path):
    assert read(tmp_path, "t,угол\n0,1".encode("cp1251"), encoding="cp1251").names == ["t", "угол"]
    assert read(tmp_path, "t,ﾄﾙｸ\n0,1".encode("cp932"), encoding="cp932").names == ["t", "トルク"]
    with pytest.raises(lw.InputError, match='encoding is "klingon"'):
        read(tmp_path, "t,x\n0,1", encoding="klingon")


@pytest.mark.parametrize("given", ["14000 min⁻¹", "14000 1/min", "14000 /min", "50 cps", "50 kHz"])
def test_a_count_of_turns_is_not_taken_for_radians(given):
    with pytest.raises(lw.InputError, match="write rpm"):
        to_si("speed", given, "rad/s")


def test_units_that_pint_lacks():
    assert to_si("x", "90 度", "rad") == pytest.approx(np.pi / 2)
    assert [to_si("x", each, "rad/s") for each in ("60 r/min", "1 rev/s", "360 度/秒")] == pytest.approx(
        [2 * np.pi] * 3
    )
    assert (to_si("x", "5 1/s", "rad/s"), to_si("x", "120 1/min", "Hz")) == pytest.approx((5, 2))
    with pytest.raises(lw.InputError, match="write rpm"):
        to_si("k", "2 mV/min⁻¹", "V*s/rad")


MORNING = datetime.datetime(2026, 3, 4, 11, 59, 58)
# Each writes so many seconds, for a column with that unit.
CLOCKS = [
    ("s", lambda t: f"{t:.3f}"),
    ("ms", lambda t: f"{t * 1e3:.0f}"),
    ("min", lambda t: f"{t / 60:.12f}"),
    ("", lambda t: f"0:{t // 60:02.0f}:{t % 60:06.3f}"),
    *(
        ("", lambda t, form=form: (MORNING + datetime.timedelta(seconds=t)).strftime(form))
        for form in ("%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p")
    ),
]
LENGTHS = [("m", 1), ("cm", 0.01), ("mm", 1e-3), ("inch", 0.0254)]
ANGLES = [("rad", 1), ("deg", DEGREE), ("°", DEGREE), ("Degrees", DEGREE)]
STYLES = ["{} ({})", "{} [{}]", "{}({})", "{} ({}) Run #1", "{}_{}", "{} / {}", "row", "(row)"]


@settings(max_examples=300)
@given(st.randoms(use_true_random=False))
def test_a_table_in_any_layout_gives_the_same_si_values_or_names_the_cause(tmp_path_factory, random):
    t, pick = 0.125 * np.arange(random.randint(2, 30)), random.choice
    x, angle = np.cos(3 * t), np.sin(3 * t) - 0.25
    (clock, written), (length, metres), (turn, radians) = pick(CLOCKS), pick(LENGTHS), pick(ANGLES)
    delimiter, decimal = pick([(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("   ", ".")])
    encoding, style = pick(["utf-8", "utf-8-sig", "utf-16", "cp932", "cp1252"]), pick(STYLES)
    names = ["時間", "位置", "角度"] if encoding == "cp932" else [pick(["time", "Time", "t"]), "Länge", "angle"]
    units = [clock, length, turn]
    if style.endswith(("row", "row)")):
        head = [names, [style.replace("row", unit) if unit else "-" for unit in units]]
    else:
        head = [[style.format(name, unit) if unit else name for name, unit in zip(names, units, strict=True)]]
    values = zip(t, x / metres, angle / radians, strict=True)
    body = [[cell.replace(".", decimal) for cell in (written(a), f"{b:.9f}", f"{c:.9E}")] for a, b, c in values]
    order = pick([[0, 1, 2], [0, 2, 1], [1, 0, 2]])
    quote = pick(["", '"']) if delimiter.strip(" ") else ""
    lines = [
        (delimiter * pick([1, 2]) if delimiter == "\t" else delimiter).join(quote + row[n] + quote for n in order)
        for row in head
    ]
    lines += [delimiter.join(row[n] for n in order) for row in body]
    text = (
        pick(["", "Pendulum rig\n\n", "# run 3, at 25 degrees\n"]) + pick(["\n", "\r\n"]).join(lines) + pick(["", "\n"])
    )
    # Among spaces, a date with its time or a title of several words may be one cell or more.
    unclear = delimiter == "   " and (" " in body[0][0] or " " in re.sub(r" [(\[]", "", style))
    try:
        with warnings.catch_warnings(action="error", category=lw.LinkworkWarning):
            table = read(tmp_path_factory.getbasetemp(), text.encode(encoding))
            found = [table.seconds(), *(table.converted(order.index(n)) for n in (1, 2))]
    except (lw.InputError, lw.LinkworkWarning) as problem:
        assert unclear and re.search(r"line \d+", str(problem)), text
    else:
        assert np.array(found) == pytest.approx(np.array([t, x, angle]), abs=1e-7), text
        assert all(table.names[order.index(n)].startswith(names[n]) for n in range(3)), text

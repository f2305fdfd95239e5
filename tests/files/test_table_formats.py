"""The formats of instruments and of other programs."""

import datetime
import struct
import sys
import tracemalloc
import zipfile
import zlib

import ezc3d
import numpy as np
import openpyxl
import pytest
import scipy.io
import xlwt
from support import shared_file
from support import table_of as read

import linkwork as lw
from linkwork.files import read_table

SERIES = 0.01 * np.sin(np.arange(40.0)).round(4)


def peer_record(sizes, width, form=" {:.7E}", series=SERIES):
    lines = ["".join(map(form.format, series[n : n + width])) for n in range(0, len(series), width)]
    head = ["PEER NGA STRONG MOTION DATABASE RECORD", "Test, 1/2/1990, Station 9, 270"]
    return "\r\n".join([*head, "ACCELERATION TIME SERIES IN UNITS OF G", sizes, *lines])


@pytest.mark.parametrize(
    "text",
    [
        peer_record("NPTS= 40, DT= .01000 SEC", 5),
        peer_record("NPTS=   40, DT=   .0100 SEC,", 8, "{:9.6f}"),
        peer_record("   40    0.0100    NPTS, DT", 7, series=[*SERIES, 0, 0]),
    ],
)
def test_a_peer_record_is_one_series(text, tmp_path):
    table = read(tmp_path, text)
    assert table.seconds() == pytest.approx(0.01 * np.arange(40))
    assert table.converted("acceleration") == pytest.approx(9.81 * SERIES)


def test_a_peer_record_that_was_cut_off_is_refused(tmp_path):
    with pytest.raises(lw.InputError, match="NPTS = 4,000,000,000, but it has 40"):
        read(tmp_path, peer_record("NPTS= 4000000000, DT= .01 SEC", 5))


@pytest.mark.parametrize("rows", [3, 100_000])
@pytest.mark.parametrize(("delimiter", "decimal"), [(",", "."), (";", ",")])
def test_an_oscilloscope_that_counts_samples_gives_its_true_time(rows, delimiter, decimal, tmp_path):
    text = "X,CH1,Start,Increment,\nSequence,Volt,-3.0e-07,5.0e-10\n" + "".join(f"{n},2.5e+00,\n" for n in range(rows))
    table = read(tmp_path, text.replace(",", delimiter).replace(".", decimal))
    assert table.units == {"X": "s", "CH1": "Volt"}
    assert table.seconds() == pytest.approx(-3e-7 + 5e-10 * np.arange(rows), abs=1e-20)


@pytest.mark.parametrize(
    "preamble", ["SampleRate=250.0", "Sampling rate: 0.25 kHz", "# Sample interval (ms): 4", "Sample Rate,250"]
)
def test_a_preamble_gives_the_rate(preamble, tmp_path):
    assert read(tmp_path, f"{preamble}\nFx,Fy,Fz\n1,2,3\n4,5,6").seconds().tolist() == [0, 0.004]
    assert read(tmp_path, f"{preamble}\nSample,Fy,Fz\n1,2,3\n3,5,6").seconds().tolist() == [0, 0.008]
    assert read(tmp_path, f"{preamble}\ntime,Fy,Fz\n0,2,3\n0.5,5,6").seconds().tolist() == [0, 0.5]


LVM = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\nChannels\t1\t\nY_Unit_Label\tmm\t\nX0\t0.0\t\n"
LVM += "Delta_X\t0.01\t\n***End_of_Header***\t\t\nX_Value\tx\tComment\n"
VICON = "Devices\n200\n,,Plate - Force,\nFrame,Sub Frame,Fx,Fz\n,,N,kN\n1,0,0,2\n1,1,0,3\n2,0,0,4\n\n"
VICON += "Trajectories\n100\n,,S:hip,,,S:knee,,\nFrame,Sub Frame,X,Y,Z,X,Y,Z\n,,mm,mm,mm,mm,mm,mm\n"
VICON += "1,0,0,0,0,2,0,0\n2,0,0,0,0,3,0,0"
QUALISYS = "NO_OF_FRAMES\t2\nFREQUENCY\t100\nMARKER_NAMES\thip\tknee\n0\t0\t0\t2\t0\t0\n0\t0\t0\t3\t0\t0"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (LVM + "0.0\t2\n0.01\t3", "x"),
        (LVM + "\t2\n\t3", "x"),
        (VICON, "knee.X"),
        (VICON, "X 6"),
        (QUALISYS, "knee.x"),
        ("Record Length,2,,0.00,0.002,\nSource,CH1,,0.01,0.003,", "CH1"),
        ("Ready\ntime_ms:0,x_mm:2\ntime_ms:10,x_mm:3\ntime_ms:20", "x_mm"),
        ("10:15:32.000 -> n,x (mm)\n10:15:32.100 -> 12,2\n10:15:32.110 -> 13,3\n10:15:32.120 -> 1", "x"),
    ],
)
def test_other_instruments_give_their_names_units_and_times(text, name, tmp_path):
    table = read(tmp_path, text)
    assert (table.seconds(), table.converted(name)) == (pytest.approx([0, 0.01]), pytest.approx([0.002, 0.003]))


def test_each_of_vicons_blocks_has_its_own_rate(tmp_path):
    table = read(tmp_path, VICON, sheet="Devices")
    assert (table.seconds().tolist(), table.converted("Fz").tolist()) == ([0, 0.005, 0.01], [2000, 3000, 4000])


def test_markers_have_their_names_units_and_unrounded_times(tmp_path):
    head = "PathFileType\t4\t(X/Y/Z)\ta.trc\nDataRate\tNumMarkers\tUnits\n150.00\t2\tmm\n"
    head += "Frame#\tTime\tR Knee\t\t\tHeel\t\t\t\n\t\tX1\tY1\tZ1\tX2\tY2\tZ2\n\n"
    table = read(tmp_path, head + "2\t0.007\t1\t2\t3\t\t\t\n3\t0.013\t\t\t\t4\t5\t6\n")
    assert table.names[2:] == [f"{marker}.{axis}" for marker in ("R Knee", "Heel") for axis in "xyz"]
    assert table.seconds().tolist() == [1 / 150, 2 / 150]
    assert np.array_equal(table.converted("Heel.y"), [np.nan, 0.005], equal_nan=True)


@pytest.mark.parametrize(("degrees", "size"), [("yes", np.pi / 180), ("no", 1)])
def test_opensim_says_what_its_angles_are_in(degrees, size, tmp_path):
    head = f"Coordinates\nversion=1\nnRows=2\nnColumns=4\ninDegrees={degrees}\n\nendheader\n"
    table = read(
        tmp_path, head + "time\tpelvis_tx\tknee_angle_r\tslide\n  0.0\t  1.0\t  30\t2\n  0.1\t  1.5\t  60\t2\n"
    )
    assert [table.converted(name)[0] for name in table.names[1:3]] == pytest.approx([1, 30 * size])
    assert (table.converted("slide", "m")[0], table.converted("slide", "rad/s")[0]) == pytest.approx((2, 2 * size))


def test_simulinks_structure_and_matlabs_version_4(tmp_path):
    t, signals = np.arange(4) / 10, np.empty((1, 2), [("values", "O"), ("dimensions", "O"), ("label", "O")])
    signals[0] = [(2 * t[:, None], 1, "angle (deg)"), (np.column_stack([t, -t]), 2, "")]
    scipy.io.savemat(tmp_path / "a.mat", {"out": {"time": t[:, None], "signals": signals, "blockName": "m/Scope"}})
    table = read_table(tmp_path / "a.mat")
    assert table.names == ["out.time", "angle", "out.signals2.values 1", "out.signals2.values 2"]
    assert (table.seconds(), table.converted("angle")) == (pytest.approx(t), pytest.approx(np.radians(2 * t)))
    scipy.io.savemat(tmp_path / "b.mat", {"t": t, "x": 3 * t}, format="4")
    assert read_table(tmp_path / "b.mat")["x"].tolist() == (3 * t).tolist()


def saved_c3d(path):
    file = ezc3d.c3d()
    for group, rate, labels, units in (("POINT", 100, ["knee"], ["mm"]), ("ANALOG", 200, ["Fz", "M"], ["N", "Nmm"])):
        for key, value in {"RATE": [rate], "LABELS": labels, "UNITS": units}.items():
            file["parameters"][group][key]["value"] = value
    file["data"]["points"] = np.arange(4 * 300.0).reshape(4, 1, 300)
    file["data"]["analogs"] = np.arange(2 * 600.0).reshape(1, 2, 600)
    file.write(str(path))
    return path


def test_c3d_has_a_sheet_for_each_rate(tmp_path, monkeypatch):
    path = saved_c3d(tmp_path / "a.c3d")
    markers, analogs = read_table(path), read_table(path, sheet="analogs")
    assert (markers.seconds()[1], markers.converted("knee.y")[1]) == pytest.approx((0.01, 0.301))
    assert (analogs.seconds()[1], analogs.converted("M", "N*m")[1]) == pytest.approx((0.005, 0.601))
    with pytest.warns(lw.LinkworkWarning, match="header says 300"):
        read(tmp_path, path.read_bytes()[:-3000])
    monkeypatch.setitem(sys.modules, "ezc3d", None)
    with pytest.raises(lw.InputError, match=r"\[c3d\]"):
        read_table(path)


def saved_xlsx(path, days, form):
    book = openpyxl.Workbook()
    book.active.append(["time", "x (mm)"])
    for row, day in enumerate(days, start=2):
        book.active.append([day, row])
        book.active.cell(row, 1).number_format = form
    book.save(path)


def saved_xls(path, days, form):
    sheet = (book := xlwt.Workbook()).add_sheet("a")
    for column, title in enumerate(["time", "x (mm)"]):
        sheet.write(0, column, title)
    for row, day in enumerate(days, start=1):
        sheet.write(row, 0, day, xlwt.easyxf(num_format_str=form))
        sheet.write(row, 1, row + 1)
    book.save(path)


@pytest.mark.parametrize("save", [saved_xlsx, saved_xls])
@pytest.mark.parametrize(
    ("first", "form", "offset"),
    [
        (0, "mm:ss.000", 0),
        (1.25, "[h]:mm:ss", 0),
        (1.25, "hh:mm:ss", 0),
        (
            46_085 - 0.0052 / 86_400,
            "yyyy-mm-dd hh:mm:ss",
            datetime.datetime(1899, 12, 30, tzinfo=datetime.UTC).timestamp(),
        ),
    ],
)
def test_a_workbooks_times_are_those_that_it_stores(save, first, form, offset, tmp_path):
    t = np.arange(6) / 400
    save(tmp_path / "book", (first + t / 86_400).tolist(), form)
    table = read_table(tmp_path / "book")
    assert table["time"] == pytest.approx(offset + 86_400 * first + t, abs=2e-6, rel=0)
    assert table.converted("x")[:2].tolist() == [0.002, 0.003]


def saved_ods(path, rows):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
        )
    return path


def ods_row(*cells, repeats=1):
    inside = "".join(f"<table:table-cell {each}/>" for each in cells)
    return f'<table:table-row table:number-rows-repeated="{repeats}">{inside}</table:table-row>'


ONE, REST = 'office:value-type="float" office:value="1"', 'table:number-columns-repeated="16000"'


def test_an_open_document_with_its_empty_rows_and_columns(tmp_path):
    rows = [
        ods_row(f'office:value-type="time" office:time-value="PT{each}S"', ONE, REST)
        for each in ("0H0M0.0025", "25H0M1")
    ]
    table = read_table(saved_ods(tmp_path / "a.ods", "".join(rows) + ods_row(REST, repeats=10**6)))
    assert (table.seconds().tolist(), table[1].tolist()) == ([0.0025, 90_001], [1, 1])


def test_empty_cells_that_are_only_formatted_cost_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in range(1, 2000):
        book.active.cell(row, 1, row / 2)
        book.active.cell(row, 16_384).number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    tracemalloc.start()
    table, peak = read_table(tmp_path / "a.xlsx"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(table), len(table.names), peak < 20e6) == (1999, 1, True)


def test_a_small_file_that_would_be_vast_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD5000"] = 1, 2
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(lw.InputError, match="reach row 5,000 and column 16,384, though it has only 2"):
        read_table(tmp_path / "a.xlsx")
    with pytest.raises(lw.InputError, match="reach row 1,000,000 and column 90, and the limit"):
        read_table(saved_ods(tmp_path / "a.ods", ods_row(ONE + ' table:number-columns-repeated="90"', repeats=10**6)))
    packed = zlib.compress(struct.pack("<II", 14, 4_000_000_000) + bytes(1000))
    with pytest.raises(lw.InputError, match="unpacks to 4,000,000,000"):
        read(tmp_path, b"MATLAB 5.0".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed)) + packed)
    for rows in (100_000, 600_000):
        with pytest.raises(lw.InputError, match="of 4,000 columns, and the limit"), pytest.warns(match="4000 titles"):
            read(tmp_path, ";".join(["a"] * 4000) + "\n" + "1;2\n" * rows, header=1)


def test_a_large_file_with_text_and_stamps_reads_as_a_small_one_does(tmp_path):
    rows = [f'2026-03-04 10:{n // 6000:02}:{n % 6000 / 100:05.2f},"left, {n}",{n / 4},' for n in range(40_000)]
    for footer in ("", "\n# the end"):
        table = read(tmp_path, "time,side,x\n" + "\n".join(rows) + footer)
        assert (table.seconds(), table["x"]) == (
            pytest.approx(np.arange(40_000) / 100),
            pytest.approx(np.arange(40_000) / 4),
        )
        with pytest.raises(lw.InputError, match='line 2 has "left, 0"'):
            table["side"]


def numbered(count):
    return dict.fromkeys((f"column {n + 1}" for n in range(count)), "")


def plain(names):
    return dict.fromkeys(names.split(","), "")


SEGMENTS = plain("Segment,Endpoints,Mass,CM Long,Rg Sag,Rg Trans,Rg Long")
# Each file's rows, columns, first names and units, and first and last time.
REAL = {
    "instruments/DS1054Z-A.csv": (1200, 5, {"X": "s", "CH1": "Volt"}, (-3e-7, -3e-7 + 1199 * 5e-10)),
    "instruments/DS1102E-B.csv": (600, 2, {"X": "Second", "CH1": "Volt"}, (-6e-6, 5.98e-6)),
    "ground_motion/elcentro_chopra.csv": (1560, 2, {"time": "", "acc": "g"}, (0, 31.18)),
    "gait/walk.trc": (184, 86, {"Frame#": "", "Time": "s", "R.ASIS.x": "mm", "R.ASIS.y": "mm"}, (0, 183 / 150)),
    "gait/walk1.forces": (1092, 50, {"Sample": "", "FX1": "N", "FY1": "N", "FZ1": "N", "X1": "mm"}, (0, 1091 / 450)),
    "gait/Gait.c3d": (487, 100, {"time": "s", "RSHO.x": "mm"}, (0, 4.86)),
    "gait/all.kin": (6001, 8, numbered(8), None),
    "gait/all.frc": (6001, 3, numbered(3), None),
    "gait/all.mom": (6001, 3, numbered(3), None),
    "jump/force_plate/Dual-SJ-Fz.txt": (5000, 2, plain("FP1,FP2"), None),
    "jump/force_plate/Single-SJ-Fz.txt": (5000, 1, numbered(1), None),
    "jump/segments/BSPmale_ZdeLeva.txt": (21, 7, SEGMENTS, None),
    "jump/segments/BSPfemale_ZdeLeva.txt": (21, 7, SEGMENTS, None),
    "jump/segments/BSP_DempsterWinter.txt": (19, 8, plain("Segment,Definition,Mass,CM prox,CM dist,Rg CM"), None),
    "pendulum/dfki/sysid_A0_060245.csv": (1998, 7, plain("time,pos1,pos2,vel1,vel2,tau1,tau2"), (0, 9.985840559)),
    "pendulum/ibm/0.csv": (17_782, 6, numbered(6), None),
    "pendulum/kaheman/double_free_swing.csv": (80_001, 5, plain("t,theta1,theta2,omega1,omega2"), (0, 80)),
    "pendulum/kaheman/single_free_swing.csv": (55_001, 3, plain("t,theta1,omega1"), (0, 55)),
    "pendulum/phone/lab1_data.txt": (2330, 3, numbered(3), None),
}


@pytest.mark.parametrize("name", REAL)
def test_each_real_table_has_its_names_units_and_times(name):
    table, (rows, columns, units, span) = read_table(shared_file(name)), REAL[name]
    assert (len(table), len(table.names), list(table.units.items())[: len(units)]) == (rows, columns, [*units.items()])
    if span:
        assert table.seconds()[[0, -1]] == pytest.approx(span, rel=1e-7, abs=0)
    else:
        with pytest.raises(lw.InputError, match="Give time, or rate"):
            table.seconds()


def test_a_real_c3ds_centre_of_pressure_is_under_a_foot():
    markers, plates = (read_table(shared_file("gait/Gait.c3d"), sheet=each) for each in ("markers", "plates"))
    row = plates.converted("plate1.force.z").argmax()
    frame = np.searchsorted(markers.seconds(), plates.seconds()[row])
    centre = np.array([plates.converted(f"plate1.cop.{axis}")[row] for axis in "xy"])
    toes = np.array([[markers.converted(f"{side}TOE.{axis}")[frame] for axis in "xy"] for side in "LR"])
    assert 0 < np.nanmin(np.linalg.norm(toes - centre, axis=1)) < 0.2

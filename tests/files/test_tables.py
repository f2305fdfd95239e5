import codecs

import numpy as np
import openpyxl
import pytest
import scipy.io
from hypothesis import assume, given
from hypothesis import strategies as st
from support import table_of as read

import linkwork as lw
from linkwork.files import read_table

VALUES = st.lists(st.tuples(*[st.floats(-1e6, 1e6, allow_subnormal=False)] * 3), min_size=2, max_size=8)
FORMS = st.sampled_from(
    [(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("  ", "."), (" ", ",")]
)
HEADS = st.sampled_from(["", "A title\n\n", "# taken at 25 degrees, run 3\n", "Versuch 7\nmass A\n"])


@given(
    VALUES,
    FORMS,
    HEADS,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp932"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.integers(0, 2),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, values, form, head, encoding, ending, titling):
    (delimiter, decimal), rows = form, [[f"{x:.5f}" for x in row] for row in values]
    assume(titling or delimiter.strip(" ") or "mass A" not in head)  # Those words could be titles, and it says so.
    titles = [[], [["t (s)", "角度 [deg]", "x"]], [["t", "角度", "x"], ["s", "deg", "m"]]][titling]
    lines = [delimiter.join(row) for row in titles] + [
        delimiter.join(x.replace(".", decimal) for x in row) for row in rows
    ]
    table = read(tmp_path_factory.getbasetemp(), (head + ending.join(lines) + ending).encode(encoding))
    assert np.array_equal([table[n] for n in range(len(table.names))], np.array(rows, dtype=float).T)
    assert not titling or (table.names, table.unit("角度")) == (["t", "角度", "x"], "deg")


@given(st.text('0123456789,.;\t \n-eE#"tx()', max_size=60))
def test_no_text_gives_any_error_but_ours(tmp_path_factory, text):
    try:
        table = read(tmp_path_factory.getbasetemp(), text)
        assert {len(table[name]) for name in table.names} == {len(table)} != {0}
    except lw.InputError as error:
        assert str(error).startswith(f"{tmp_path_factory.getbasetemp() / 'table'}: ")


def test_a_tracker_export_with_blank_cells_and_a_text_column(tmp_path):
    table = read(
        tmp_path, "mass A\t\t\t\nt\tθ\tω\tnote\n0,000E0\t1,5E1\t\t\n3,3E-2\t1,4E1\t-2,5E0\tok\n6,7E-2\t1,2E1\t\t\n"
    )
    assert (table["t"].tolist(), table[1].tolist()) == ([0, 0.033, 0.067], [15, 14, 12])
    assert np.array_equal(table["ω"], [np.nan, -2.5, np.nan], equal_nan=True)
    with pytest.raises(lw.InputError, match='line 4 has "ok"'):
        table["note"]


def test_a_loggers_preamble_and_clock_times(tmp_path):
    table = read(tmp_path, "rate,1000\ngain,2\ntime,a\n12:00:59.5,1\n12:01:00,2\n12:01:00.5,3\n")
    assert (np.diff(table["time"]).tolist(), table["a"].tolist()) == ([0.5, 0.5], [1, 2, 3])


@pytest.mark.parametrize(
    ("text", "cause", "options", "first"),
    [
        ("1,234\n5,678\n", "one number or two", {"decimal": ","}, 1.234),
        ("1,234\n5,678\n", "one number or two", {"delimiter": ","}, 1),
        ("a;b\n1,234;7\n5,678;8\n", "decimal comma, or be thousands", {"decimal": "."}, 1234),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(text, cause, options, first, tmp_path):
    with pytest.raises(lw.InputError, match=f"{cause}.*{next(iter(options))}="):
        read(tmp_path, text)
    assert read(tmp_path, text, **options)[0][0] == first


def test_excel_and_matlab_files(tmp_path):
    book = openpyxl.Workbook()
    for row in (["My rig"], [], ["t", "x"], ["(s)", "(mm)"], [0, 1.5], [0.1, None], [0.2, 3]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    scipy.io.savemat(tmp_path / "a.mat", {"log": {"t": [0, 0.1, 0.2], "x": [1.5, np.nan, 3]}, "rate": 10})
    sheet, saved = read_table(tmp_path / "a.xlsx"), read_table(tmp_path / "a.mat")
    assert (sheet.units, saved.names) == ({"t": "s", "x": "mm"}, ["log.t", "log.x"])
    for table in (sheet, saved):
        assert np.array_equal([table[0], table[1]], [[0, 0.1, 0.2], [1.5, np.nan, 3]], equal_nan=True)
    for damaged in (b"PK\x03\x04 broken", b"MATLAB 5.0 broken", codecs.BOM_UTF16_LE + b"x"):
        with pytest.raises(lw.InputError):
            read(tmp_path, damaged)


@pytest.mark.parametrize(
    ("delimiter", "decimal", "encoding"), [(",", ".", "utf-8"), (";", ",", "utf-16"), ("  ", ".", "cp932")]
)
def test_a_large_file_reads_as_a_small_one_does(delimiter, decimal, encoding, tmp_path):
    values = np.random.default_rng(0).normal(size=(50_000, 3)).round(6)
    lines = [delimiter.join(f"{x:.6f}".replace(".", decimal) for x in row) for row in values]
    text = "\r\n".join(['角度 "title', delimiter.join("tab"), *lines])
    table = read(tmp_path, text.encode(encoding))
    assert np.array_equal(np.transpose([table[name] for name in "tab"]), values)
    with pytest.raises(lw.InputError, match='line 50002 has "x'):
        read(tmp_path, text.replace(lines[-1], "x" + lines[-1]).encode(encoding))["t"]


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ("t,x,v\n0,ERR,\n0.1,2,3\n0.2,3,4\n0.3,3,4", "t", [0, 0.1, 0.2, 0.3]),
        ("t,x,v\n,1,\n0.1,2,3\n0.2,3,4\n0.3,3,4", "x", [1, 2, 3, 3]),
        (",0,1\n0,5.5,6\n1,7.5,8\n2,9.5,9", 1, [5.5, 7.5, 9.5]),
        ("t,theta1\n0.0,1.5", "theta1", [1.5]),
        ("t,1,2\n0,5,6\n1,7,8\n2,9,9", "1", [5, 7, 9]),
        ("Rate,1000\nGain,2\n\n0,1\n0.1,2\n0.2,3", 1, [1, 2, 3]),
        ("Time s   Angle deg\n0 1\n1 2\n2 3", "Angle deg", [1, 2, 3]),
        ("t,theta,omega\nmsec,degrees,deg/s\n0,1,2\n10,2,3", "theta", [1, 2]),
        ("t,x\n# time, position\n0,1\n1,2", "x", [1, 2]),
    ],
)
def test_the_data_begin_where_a_person_would_say(tmp_path, text, column, values):
    assert read(tmp_path, text)[column].tolist() == values


@pytest.mark.parametrize(
    "text", ["t,x\n0,1\n1,ERR\n2,3\nt,x\n3,5\n4,6", "t     x     y\n0.0   1.0   2.0\n0.1         2.1\n0.2   1.2   2.2"]
)
def test_a_flaw_in_the_middle_is_named_and_not_passed_over(tmp_path, text):
    with pytest.raises(lw.InputError, match="line 3"):
        read(tmp_path, text)["x"]


@pytest.mark.parametrize(
    "text", ["time_msec,x\n0,1\n1500,2", "Time in milliseconds,x\n0,1\n1500,2", "Time (mm:ss),x\n00:00.0,1\n00:01.5,2"]
)
def test_times_are_in_seconds(tmp_path, text):
    assert read(tmp_path, text).seconds(0).tolist() == [0, 1.5]

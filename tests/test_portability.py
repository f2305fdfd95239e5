"""Files, names and streams, in the ways that they differ between systems."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork import store
from linkwork.native.ir.builder import Builder, Module
from linkwork.native.ir.storage import Buffer
from linkwork.native.targets import jit

BRIEF = ("--set", "until=0.2", "--set", "animation.format=none")
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks a file that is open")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_names_that_the_code_page_lacks_are_kept_in_files_and_do_not_stop_a_command(tmp_path):
    western = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = command("run", "double-rod", *BRIEF, "--set", "link1.name=腕", "--out", "結果 1", cwd=tmp_path, env=western)
    assert (done.returncode, "to \\u7d50\\u679c 1" in done.stdout) == (0, True), done.stderr
    assert "腕.tip_x".encode() in contents(tmp_path / "結果 1")["trajectory.csv"]


@on_windows
def test_results_that_are_open_in_another_program_stay_as_they_were(tmp_path):
    assert command("run", "double-rod", *BRIEF, "--out", tmp_path).returncode == 0
    before = contents(tmp_path)
    with (tmp_path / "trajectory.csv").open("rb"):
        done = command("run", "double-rod", *BRIEF, "--set", "gravity=1", "--out", tmp_path)
    assert (done.returncode, "trajectory.csv is open in another program" in done.stderr) == (2, True), done.stderr
    assert contents(tmp_path) == before


@on_windows
def test_a_file_that_stays_open_is_named_and_one_that_is_let_go_is_waited_for(tmp_path, monkeypatch):
    store.write_bytes(tmp_path / "a.npz", b"old")
    with (tmp_path / "a.npz").open("rb") as held:
        with pytest.raises(lw.InputError, match=r"a\.npz is open in another program"):
            store.write_bytes(tmp_path / "a.npz", b"new")
        assert contents(tmp_path) == {"a.npz": b"old"}
        monkeypatch.setattr(store.time, "sleep", lambda seconds: seconds and held.close())
        store.write_bytes(tmp_path / "a.npz", b"new")
    assert contents(tmp_path) == {"a.npz": b"new"}


def test_the_cache_serves_from_a_folder_of_any_name(tmp_path, monkeypatch):
    def square(width):
        code = Builder(Module(width))
        Buffer(code, "x")[0] = Buffer(code, "x")[0] * Buffer(code, "x")[0]
        kernel, x = jit.Source("square", lambda target: code.module.listing(code)).loaded(), np.array([3.0])
        kernel.bind(kernel.workspace(), {"x": x})()
        return x[0]

    monkeypatch.setenv("LINKWORK_CACHE", str(tmp_path / "José 山田" / "cache"))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(square, [1] * 4)) == [9] * 4
    monkeypatch.setattr(jit, "object_code", None)
    assert square(1) == 9

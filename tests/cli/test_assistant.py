"""A second process saves time, and never changes what a command writes, says or leaves behind."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import command

import linkwork as lw
from linkwork.assistant import Assistant
from linkwork.errors import warn
from linkwork.scenario.commands.compare import compare_scenario
from linkwork.scenario.commands.run import run_scenario
from linkwork.scenario.loading import open_scenario

pytestmark = pytest.mark.skipif(os.cpu_count() == 1, reason="one core has no assistant")


def done_by(work, spoil=lambda assistant: None):
    with contextlib.closing(Assistant(["os"])) as assistant:
        spoil(assistant)
        with assistant.doing(work):
            pass


def noting_its_process(file):
    return functools.partial(exec, f"import os, pathlib; pathlib.Path({str(file)!r}).write_text(str(os.getpid()))")


def test_the_work_is_done_elsewhere_or_else_here(tmp_path):
    done_by(work := noting_its_process(file := tmp_path / "pid"))
    assert int(file.read_text()) != os.getpid()
    for attempt in (lambda: done_by(lambda: work()), lambda: done_by(work, lambda each: each._process.kill())):
        file.unlink()
        attempt()
        assert int(file.read_text()) == os.getpid()


def test_its_warnings_and_errors_reach_the_caller(tmp_path):
    with pytest.warns(lw.LinkworkWarning, match="no font"):
        done_by(functools.partial(warn, "no font"))
    with pytest.raises(FileNotFoundError):
        done_by((tmp_path / "missing").read_text)


def test_the_command_writes_what_one_process_does(tmp_path):
    summary = run_scenario(open_scenario("four-bar", {"until": 0.5}), tmp_path / "alone")
    assert command("run", "four-bar", "--set", "until=0.5", "--out", tmp_path / "both").returncode == 0
    assert len(summary["files"]) == 3
    for name in summary["files"]:
        assert (tmp_path / "both" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()


def test_a_comparison_is_drawn_as_one_process_draws_it(tmp_path):
    changes = {"until": 0.5, "compare.trials": 2, "compare.sweep": ""}
    summary = compare_scenario(open_scenario("kanto-rigid", changes), tmp_path / "alone")
    arguments = ["--set", "until=0.5", "--trials", "2", "--no-sweep", "--out", tmp_path / "both"]
    assert command("compare", "kanto-rigid", *arguments).returncode == 0
    for name in ("plot.png", "animation.gif"):
        assert name in summary["files"]
        assert (tmp_path / "both" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()


def test_the_result_comes_before_the_pictures_and_ctrl_c_leaves_nothing(tmp_path):
    line = [sys.executable, "-m", "linkwork", "run", "double-rod", "--set", "speed=0.02", "--out", tmp_path]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0) as child:
        assert any("trust:" in said for said in iter(child.stdout.readline, ""))
        assistants = psutil.Process(child.pid).children()
        while not list(Path(tmp_path).glob(".*")):
            time.sleep(0.01)
        os.killpg(child.pid, signal.SIGINT)  # As a terminal does.
        assert "Traceback" not in child.communicate(timeout=30)[1]
    assert (child.returncode, list(tmp_path.iterdir())) == (130, [])
    assert [each.is_running() for each in assistants] == [False]


def test_a_warm_command_loads_no_pint_and_writes_no_code(tmp_path):
    script = (
        "import sys; from linkwork.native.ir import builder; from linkwork.cli import main\n"
        "builder.Module.__init__ = sys.modules['pint'] = None; main()"
    )
    arguments = ["run", "cart-pole", "--set", "until=300 ms", "--out", tmp_path]
    assert command(*arguments).returncode == 0
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_files_are_written_though_nobody_reads_what_is_printed(tmp_path):
    line = [sys.executable, "-m", "linkwork", "run", "double-rod", "--set", "until=0.2", "--out", tmp_path]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as child:
        child.stdout.close()
    assert (child.returncode, len(list(tmp_path.iterdir()))) == (0, 4)

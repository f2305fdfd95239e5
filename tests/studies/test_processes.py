"""mms clients and firmware, as child processes."""

import json
import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from support import SAMPLES, command

import linkwork as lw
from linkwork.firmware import compiling
from linkwork.firmware.processes import cause_of
from linkwork.studies.mouse.maze import generate
from linkwork.studies.mouse.programs import client

SMALL = "--maze", SAMPLES / "small.maze", "--budget", 30, "--json"
SLEEPER = "subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(300)']).pid"
needs_firmware = pytest.mark.skipif(not compiling.can_be_built(), reason="needs Linux and a C compiler")


def python(*words):
    """As it would be typed on this system."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([sys.executable, *map(str, words)])


def session_of(code, budget=10):
    return client.run_client(python("-S", "-c", code), generate(0), budget, threading.Event())


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def is_over(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_client_that_never_exits_is_stopped(tmp_path):
    (tmp_path / "my mouse").mkdir()
    program = shutil.copy(SAMPLES / "wall_follower.py", tmp_path / "my mouse" / "迷路.py")
    [run] = json.loads(command("mouse", "--mms", python(program), *SMALL, cwd=tmp_path).stdout)["runs"]
    assert (run["ending"], run["reached_goal"], run["crashed"], run["moves"]) == ("budget spent", True, False, 39)
    assert run["statistics"]["best-run-distance"] == 12


@needs_firmware
def test_a_clients_moves_can_be_driven(tmp_path):
    done = command("mouse", "--mms", python(SAMPLES / "wall_follower.py"), *SMALL, "--physical", cwd=tmp_path)
    assert json.loads(done.stdout)["runs"][0]["physical"]["reached_goal"]


def test_all_that_a_client_writes_before_it_exits_is_read():
    session = session_of("import sys; print('turnLeft\\n' * 50_000); print('a \\u2192 b\\nc', file=sys.stderr)")
    assert (str(session.ending), session.simulator.moves, session.output) == ("finished", 50_000, "a → b\nc\n")


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has extensions for programs")
@pytest.mark.parametrize("line", [r".tools\run", ".tools/run", r".tools\run.bat"])
def test_a_client_is_found_without_its_extension(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".tools").mkdir()
    Path(".tools/run.bat").write_text("@echo turnLeft\n")
    session = client.run_client(line, generate(0), 10, threading.Event())
    assert (str(session.ending), session.simulator.moves) == ("finished", 1)


@pytest.mark.parametrize("line", ["", "no-such-client --fast"])
def test_a_client_that_cannot_be_run_is_bad_input(line):
    with pytest.raises(lw.InputError, match="--mms: cannot run"):
        client.run_client(line, generate(0), 10, threading.Event())


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("raise SystemExit(3)", "fault: exited with status 3"),
        ("print('moveFoward'); input()", 'hang: no move in 0.5 s; its last command was "moveFoward"'),
        ("while True: print('wallFront')", "hang"),
        ("while True: sys.stderr.write('x' * 99999)", "flood"),
        ("while True: sys.stdout.write('x' * 99999)", "flood"),
    ],
)
def test_a_bad_client_is_ended_with_its_cause_and_all_its_children(code, ending, monkeypatch):
    def answer(simulator, line):
        # However slow the machine, patience runs out only once the client has got going.
        if ending.startswith("hang"):
            monkeypatch.setattr(client, "PATIENCE", 0.5)
        return patient(simulator, line)

    patient = client.Simulator.answer
    monkeypatch.setattr(client, "PATIENCE", 120)
    monkeypatch.setattr(client.Simulator, "answer", answer)
    session = session_of(f"import subprocess, sys; print({SLEEPER}, file=sys.stderr)\n{code}")
    assert str(session.ending).startswith(ending)
    assert eventually(lambda: is_over(int(session.output.split()[0])))


def test_a_crash_on_windows_is_given_in_the_form_that_can_be_looked_up():
    assert cause_of(3221225477) == "crashed with status 0xC0000005"


def survivors_of_a_kill(folder, *arguments):
    """The command's child is to write the numbers of its processes on a line of the file "pids"."""
    pids = folder / "pids"
    with subprocess.Popen([sys.executable, "-m", "linkwork", "mouse", *arguments], cwd=folder) as process:
        try:
            eventually(lambda: process.poll() is not None or (pids.exists() and pids.read_text().endswith("\n")))
            children = list(map(int, pids.read_text().split()))
            assert not any(map(is_over, children))
        finally:
            process.kill()
    eventually(lambda: all(map(is_over, children)))
    return [pid for pid in children if not is_over(pid)]


@pytest.mark.parametrize("first", ["pass", "os.setpgid(0, 0)"][: 1 if sys.platform == "win32" else 2])
def test_a_blocked_client_and_its_children_end_with_a_command_that_is_killed(first, tmp_path):
    tell = f"print(os.getpid(), {SLEEPER}, file=open('pids', 'w'), flush=True)"
    code = f"import os, subprocess, sys, time; {first}; {tell}; time.sleep(300)"
    assert survivors_of_a_kill(tmp_path, "--mms", python("-S", "-c", code)) == []


@needs_firmware
def test_blocked_firmware_ends_with_a_command_that_is_killed(tmp_path):
    tell = f'dprintf(fileno(fopen("{tmp_path}/pids", "w")), "%d\\n", getpid());'
    (tmp_path / "a.c").write_text(f"#include <stdio.h>\n#include <unistd.h>\nint main(void) {{ {tell} sleep(300); }}")
    assert survivors_of_a_kill(tmp_path, "--firmware", "a.c") == []

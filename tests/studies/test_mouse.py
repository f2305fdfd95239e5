import json
import math
import subprocess

import numpy as np
import pytest
from support import SAMPLES, command, shared_file

import linkwork as lw
from linkwork.studies.mouse import SOURCES, STARTER, judge
from linkwork.studies.mouse.contest import Contest, mazes_of, open_mouse
from linkwork.studies.mouse.formats import read_maze
from linkwork.studies.mouse.maze import Maze, empty, generate
from linkwork.studies.mouse.programs import firmware
from linkwork.studies.mouse.walls import placed

SMALL = SAMPLES / "small.maze"
IDEAL = {"battery.resistance": 0, "wheel_mismatch": 0, "sensor.noise": 0, "gyro.noise": 0, "gyro.bias": 0}
LIFTED = IDEAL | {"tyre.friction": 0, "wheel_inertia": 0, "battery.voltage": 3}
K, R, J, IDLE = 1.98e-3, 1.07, 5.9e-8, 0.0918


def driven(left, right, until, params):
    inputs = {"left.duty": left, "right.duty": right}
    return lw.simulate(lw.studies.micromouse(), {"x": 1.35, "y": 0.27}, until, inputs=inputs, params=params, dt=1e-4)


def test_the_motor_meets_its_data_sheet():
    run = driven(1, 1, 0.3, LIFTED)
    rpm = run["left.omega"] * 5 * 30 / math.pi
    assert (rpm[-1], run["left.current"][-1]) == pytest.approx((14_100, IDLE), rel=0.01)
    assert np.interp(1 - 1 / math.e, rpm / rpm[-1], run.t) == pytest.approx(0.0161, rel=0.01)
    stall = np.polyfit(run["left.omega"][20:200], J * 5 * np.gradient(run["left.omega"], run.t)[20:200], 1)[1]
    assert stall == pytest.approx(5.37e-3, rel=0.01)


def test_the_averaged_motor_follows_the_full_one_under_pwm():
    text = {"i": f"(3*((t*1e5) % 1 < 0.6) - {R}*i - {K}*w) / 17e-6", "w": f"{K}*(i - {IDLE}*tanh(w/5)) / {J}"}
    averaged = driven(0.6, 0.6, 0.06, LIFTED)
    full = lw.simulate(lw.ode(text), times=averaged.t)["w"]
    assert abs(5 * averaged["left.omega"] - full).max() < 0.002 * full[-1]


def test_a_straight_run_and_a_spin_agree_with_closed_forms():
    """With tyres that hardly slip, each is a first-order lag. The battery's resistance adds to the motors'."""
    stiff, duty, per_speed = IDEAL | {"battery.resistance": 0.3, "tyre.slip": 0.005}, 0.1, K * 5 / 0.0135
    resistance, wheel = R + 2 * 0.3 * duty**2, (J * 25 + 4e-7) / 0.0135**2
    top = (duty * 7.4 - resistance * IDLE) / per_speed
    for sign, name, mass, scale in ((1, "speed", 0.106 / 2, 1), (-1, "yaw_rate", 9.1e-5 / (2 * 0.036**2), 0.036)):
        run = driven(sign * duty, duty, 1, stiff)
        expected = top * -np.expm1(-run.t * per_speed**2 / (resistance * (mass + wheel)))
        assert abs(run[name] * scale - expected).max() < 0.01 * top
        assert run["right.encoder"][-1] == pytest.approx(
            np.trapezoid(expected, run.t) / 0.0135 * 5 * 1024 / math.tau, rel=0.003
        )


def test_in_a_turn_the_tyres_slip_sideways_by_their_law():
    run = driven(0.08, 0.13, 0.9, IDEAL | {"cell": 3.0})
    load = run["speed"][-1] * run["yaw_rate"][-1] / 9.81
    assert -run["drift"][-1] == pytest.approx(0.06 * load / math.sqrt(1 - load**2), rel=0.02)


def boxes(maze):
    places = np.argwhere(maze.solid)
    half = np.where(places % 2, 0.09, 0.006)
    return places * 0.09 - half, places * 0.09 + half


def test_beams_and_clearance_agree_with_plain_geometry():
    maze, random = generate(5), np.random.default_rng(0)
    (low, high), poses = boxes(maze), random.uniform([0.05, 0.05, -4], [2.83, 2.83, 4], (3000, 3))
    stepper = lw.Stepper(
        placed(lw.studies.micromouse(), maze), 1, dict(zip(["x", "y", "heading"], poses.T, strict=True)), params=IDEAL
    )
    clear = stepper["clearance"] > 0.012
    assert clear.sum() > 500
    for (x, y, heading), clearance, beam in zip(poses[clear], *stepper[["clearance", "sensor0"]][clear].T, strict=True):
        turn = np.array([[math.cos(heading), -math.sin(heading)], [math.sin(heading), math.cos(heading)]])
        centres = np.array([x, y]) + np.outer([0.012, -0.003], turn[:, 0])
        assert clearance + 0.039 == pytest.approx(
            np.linalg.norm(np.clip(centres[:, None], low, high) - centres[:, None], axis=2).min()
        )
        start, way = (
            np.array([x, y]) + turn @ [0.043, 0.016],
            turn @ [math.cos(math.radians(76)), math.sin(math.radians(76))],
        )
        enters, leaves = np.sort([(low - start) / way, (high - start) / way], axis=0)
        hits = enters.max(axis=1)[(enters.max(axis=1) < leaves.min(axis=1)) & (enters.max(axis=1) > 0)]
        assert beam == pytest.approx(hits.min(initial=0.3))


def verdicts(mazes):
    return [judge.verdict(entry.drive) for entry in Contest(open_mouse("mouse", {}), mazes).with_firmware([])]


def check_wins(runs):
    assert [run for run in runs if run["ending"] != "finished" or not run["speed_time"] < run["search_time"]] == []


def test_our_mouse_wins_a_hundred_generated_mazes():
    check_wins(verdicts(mazes_of([], 100, 0)))


def test_our_mouse_wins_every_real_classic_maze():
    mazes = [maze for maze in map(read_maze, shared_file("mazes").glob("*/*.*")) if maze.size == (16, 16)]
    assert len(mazes) == 22
    check_wins(verdicts(mazes))


def test_a_maze_without_a_route_is_reported():
    solid = empty(5, 5)
    solid[4:7, 4:7] = ~np.eye(9, dtype=bool)[4].reshape(3, 3)
    [run] = verdicts([Maze("shut", solid)])
    assert (run["ending"], run["solvable"], run["reached_goal"], run["crashed"]) == ("no route", False, False, False)


def test_the_starter_can_be_copied_changed_and_tuned(tmp_path):
    assert command("new", "mouse.c", "mine.c", cwd=tmp_path).returncode == 0
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", STARTER], check=True)
    own = "--firmware", "mine.c", "--maze", SMALL, "--json"
    done = command("mouse", *own, "--set", "top_speed=0.3", "--set", "tpo=1", cwd=tmp_path)
    summary = json.loads(done.stdout)
    assert "never asked for tpo" in done.stderr
    assert set(summary["files"]) == {"log.csv", "output.txt", "output-timed.txt", "path.png", "animation.gif"}
    tuned = json.loads(command("tune", "mouse", *own, "--generations", 3, "--out", "t", cwd=tmp_path).stdout)
    again = json.loads(command("mouse", *own, "--scenario", "t/tuned.toml", "--no-pictures", cwd=tmp_path).stdout)
    assert again["runs"][0]["speed_time"] == tuned["cost"] < tuned["initial_cost"] < summary["runs"][0]["speed_time"]


HEAD = '#include <stdio.h>\n#include <unistd.h>\n#include "mouse.h"\nstatic volatile int ticks;\n'
HEAD += "int open, signal, kernel;\n"
TICK = "static void tick(void) { if (++ticks == 100) mouse_set_motors(0.1f, 0.1f); }\n"


def drive(folder, source, suffix=".c", until=5):
    (path := folder / f"firmware{suffix}").write_text(HEAD + source)
    with firmware.built(lw.studies.micromouse(), [path]) as program:
        return program.drive(read_maze(SMALL), {"gain": 2.5}, until, 0)


def test_all_styles_of_firmware_drive_alike(tmp_path):
    styles = [
        (TICK + "int main(void) { mouse_start_timer(1000, tick); return 0; }", ".c"),
        (TICK + "int main(void) { mouse_start_timer(1000, tick); for (;;) {} }", ".c"),
        (TICK + "int main() { mouse_start_timer(1000, [] { tick(); }); }", ".cpp"),
        ("int main(void) { mouse_delay_us(100000); mouse_set_motors(0.1f, 0.1f); for (;;) mouse_delay_us(77); }", ".c"),
        (
            "static void tick(void) { ticks++; }\n"
            "int main(void) { mouse_start_timer(500, tick); while (ticks < 50) {}\n"
            'mouse_set_motors(0.1f, 0.1f); printf("%g", mouse_parameter("gain", 1)); }',
            ".c",
        ),
    ]
    drives = [drive(tmp_path, *style) for style in styles]
    assert {str(each.ending) for each in drives} == {"crash"}
    assert np.ptp([each.log["t"][-1] for each in drives]) < 1e-5
    assert (drives[-1].output, drives[-1].log["y"][-1]) == ("2.5", pytest.approx(0.534 - 0.051, abs=1e-4))


def test_a_built_library_is_firmware_too(tmp_path):
    (tmp_path / "f.c").write_text(HEAD + TICK + "int main(void) { mouse_start_timer(1000, tick); return 0; }")
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{SOURCES}", "f.c", "-o", "f.so"], cwd=tmp_path, check=True)
    with firmware.built(lw.studies.micromouse(), [tmp_path / "f.so"]) as program:
        assert str(program.drive(read_maze(SMALL), {}, 5, 0).ending) == "crash"


@pytest.mark.parametrize(
    ("misdeed", "ending"),
    [
        ("*(volatile int *)0 = 1;", "fault: killed by SIGSEGV"),
        ("while (ticks) {}", "hang: the interrupt does not return"),
        ("sleep(99);", "hang: no simulated time passed"),
        ('for (;;) printf("%9999d", 1);', "flood"),
        ('mouse_stop("crash");', "stopped: crash"),
        ("mouse_distance(7);", "fault: there is no sensor"),
    ],
)
def test_bad_firmware_ends_with_its_cause_and_time_and_keeps_its_log(misdeed, ending, tmp_path, monkeypatch):
    monkeypatch.setattr("linkwork.firmware.program.PATIENCE", 1.0)
    source = f'static void tick(void) {{ if (++ticks == 250) {{ puts("now"); {misdeed} }} }}\n'
    done = drive(tmp_path, source + "int main(void) { mouse_start_timer(1000, tick); }")
    assert str(done.ending).startswith(ending)
    assert (done.log["t"][-1], done.output[:4]) == (0.25, "now\n")


def test_a_compiler_error_is_shown_as_written_and_a_missing_compiler_is_named(tmp_path, monkeypatch):
    (tmp_path / "bad.c").write_text("int main(void) { return nothing; }")
    done = command("mouse", "--firmware", "bad.c", cwd=tmp_path)
    assert (done.returncode, "bad.c:1:25: error:" in done.stderr, (tmp_path / "out").exists()) == (2, True, False)
    monkeypatch.setenv("CC", "no-such-compiler")
    assert "apt install build-essential" in command("mouse", cwd=tmp_path).stderr

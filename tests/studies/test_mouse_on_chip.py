"""Our sketch as an AVR binary; and what any mouse's firmware logs."""

import json

import numpy as np
import pytest
from chips import needs_chip, needs_compiler, written
from support import SAMPLES, command, shared_file

from linkwork.scenario.build.wiring import wiring_of
from linkwork.studies.mouse import SOURCES, judge
from linkwork.studies.mouse.contest import open_mouse
from linkwork.studies.mouse.formats import read_maze
from linkwork.studies.mouse.programs import firmware

SKETCH, SMALL = SOURCES / "mouse.ino", SAMPLES / "small.maze"


def on_chip(changes):
    scenario = open_mouse("mouse", changes)
    return firmware.built(scenario.system, [SKETCH], wiring=wiring_of(scenario.document, scenario.system))


@needs_chip
def test_the_sketch_solves_a_maze_and_repeats_from_a_seed():
    maze = read_maze(SMALL)
    goal = " ".join(str(maze.facts[f"goal.{side}"]) for side in ("west", "south", "east", "north"))
    with on_chip({"wiring.serial": [{"at": 0.02, "line": f"goal {goal}"}]}) as program:
        whole = program.drive(maze, {}, 60, 1)
        again, other = (program.drive(maze, {}, 2, seed) for seed in (1, 2))
    verdict = judge.verdict(whole)
    assert (verdict["ending"], len(verdict["run_times"])) == ("finished", 2)
    assert whole.output.splitlines() == ["goal reached", "home", "goal reached again"]
    assert np.array_equal(again.log["x"], whole.log["x"][:401])
    assert not np.array_equal(other.log["x"], again.log["x"])


@needs_chip
def test_the_sketch_reaches_the_goal_of_a_contest_maze():
    maze = read_maze(shared_file("mazes/kerikun11/16MM2019CX.maze"))
    with on_chip({}) as program:
        verdict = judge.verdict(program.drive(maze, {}, 42, 0))
    assert (verdict["reached_goal"], verdict["crashed"]) == (True, False)


@needs_chip
def test_the_command_takes_a_sketch_and_says_that_settings_do_not_reach_it(tmp_path):
    changes = "--set", "top_speed=1", "--set", 'wiring.log={along="float"}'
    done = command("mouse", "--firmware", SKETCH, "--time-limit", 0.35, "--no-pictures", *changes, cwd=tmp_path)
    assert (done.returncode, "never asked for top_speed" in done.stderr) == (0, True)
    last = np.genfromtxt(tmp_path / "out/mouse/log.csv", delimiter=",", names=True)[-1]
    assert last["y"] > 0.13
    assert last["firmwarealong"] == pytest.approx(last["y"] - 0.27, abs=0.005)  # From the second cell's middle.
    assert "cannot be tuned" in command("tune", "mouse", "--firmware", SKETCH, cwd=tmp_path).stderr


@needs_compiler
def test_c_firmware_logs_variables_and_its_lines_have_times_and_a_crash_is_drawn(tmp_path):
    source = """#include <stdio.h>
    #include "mouse.h"
    int main(void) {
        mouse_delay_us(250000); puts("off"); mouse_set_motors(0.3f, 0.3f);
        for (;;) { mouse_log_variable("ahead", mouse_distance(1)); mouse_delay_us(1000); }
    }"""
    done = command("mouse", "--firmware", written(tmp_path, "f.c", source), "--maze", SMALL, "--json", cwd=tmp_path)
    out = tmp_path / "out" / "mouse"
    assert "crash.png" in json.loads(done.stdout)["files"]
    assert ((out / "output.txt").read_text(), (out / "output-timed.txt").read_text()) == ("off\n", "    0.2500  off\n")
    log = np.genfromtxt(out / "log.csv", delimiter=",", names=True)
    assert np.isnan(log["firmwareahead"][:51]).all()
    np.testing.assert_allclose(log["firmwareahead"][51:], log["sensor1"][51:], rtol=0.06, atol=0.003)

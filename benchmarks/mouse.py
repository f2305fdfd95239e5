"""A whole contest with C firmware, and a search on the emulated chip, against real time."""

from benchmarks.harness import Row, best, seconds
from linkwork.scenario.build.wiring import wiring_of
from linkwork.studies.mouse import SOURCES, STARTER, maze
from linkwork.studies.mouse.contest import open_mouse
from linkwork.studies.mouse.programs import firmware


def contest():
    with firmware.built(open_mouse("mouse", {}).system, [STARTER]) as program:

        def drive():
            return program.drive(maze.generate(1), {}, 600, 0)

        [time], done = best(drive), drive()
    assert str(done.ending) == "finished"
    real = done.log["t"][-1]
    yield Row(
        "search, return and speed run at 1 kHz", seconds(time), f"real time {seconds(real)}", real / time, at_least=100
    )


def emulated():
    scenario, real = open_mouse("mouse", {}), 10.0
    wiring = wiring_of(scenario.document, scenario.system)
    with firmware.built(scenario.system, [SOURCES / "mouse.ino"], wiring=wiring) as program:

        def drive():
            return program.drive(maze.generate(1), {}, real, 0)

        [time], done = best(drive), drive()
    assert str(done.ending) == "time limit"
    assert done.log["speed"].mean() > 0.2
    yield Row(
        "the sketch's search on an ATmega328P", seconds(time), f"real time {seconds(real)}", real / time, at_least=1
    )


BENCHMARKS = [contest, emulated]

"""A whole contest with C firmware, against real time."""

from benchmarks.harness import Row, best, seconds
from linkwork.studies.mouse import STARTER, maze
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


BENCHMARKS = [contest]

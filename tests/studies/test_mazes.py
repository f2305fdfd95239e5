import codecs

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLES, shared_file

import linkwork as lw
from linkwork.studies.mouse.formats import read_maze
from linkwork.studies.mouse.maze import Maze, empty, generate
from linkwork.studies.mouse.programs.mms import Simulator

SMALL = (SAMPLES / "small.maze").read_text()


def read(content, folder):
    (folder / "m").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_maze(folder / "m")


def test_every_real_maze_loads_and_binary_and_text_agree():
    mazes = {path.name: read_maze(path) for path in shared_file("mazes").glob("*/*.*")}
    assert len(mazes) == 30
    for name in ("90tor", "japan2002ef", "us83", "xx", "zigzag"):
        assert np.array_equal(mazes[f"{name}.maz"].solid, mazes[f"{name}.txt"].solid)
    assert mazes["09MM2019C_Cheese.maze"].goal == ((7, 7), (7, 8), (8, 7), (8, 8))


@given(
    st.integers(0, 10**6), st.sampled_from(["\n", "\r\n", "  \r\n"]), st.sampled_from(["", "\ufeff", "Final, 2019\n\n"])
)
def test_each_form_gives_the_maze_that_was_written(tmp_path_factory, seed, ending, start):
    solid, folder = generate(seed).solid, tmp_path_factory.getbasetemp()
    signs = {(0, 0): "o", (1, 0): "---", (0, 1): "|", (1, 1): "   "}
    drawn = [
        "".join(signs[x % 2, y % 2] if solid[x, y] else " " * (1 + 2 * (x % 2)) for x in range(33))
        for y in range(32, -1, -1)
    ]
    cells = {
        (x, y): solid[[2 * x + 1, 2 * x + 2, 2 * x + 1, 2 * x], [2 * y + 2, 2 * y + 1, 2 * y, 2 * y + 1]]
        for x, y in np.ndindex(16, 16)
    }
    listed = [" ".join(map(str, [*cell, *walls.astype(int)])) for cell, walls in cells.items()]
    binary = bytes(int(walls @ [1, 2, 4, 8]) for walls in cells.values())
    for content in (
        start + ending.join(drawn),
        start + ending.join(listed),
        binary,
        codecs.BOM_UTF16_LE + "\n".join(drawn).encode("utf-16-le"),
    ):
        assert np.array_equal(read(content, folder).solid, solid)


@given(st.integers(0, 10**6))
def test_a_generated_maze_is_legal(seed):
    maze = generate(seed)
    solid = np.pad(maze.solid, 1)
    bare = [(x, y) for x in range(0, 33, 2) for y in range(0, 33, 2) if solid[x : x + 3, y : y + 3].sum() == 1]
    assert (maze.solvable, bare, maze.solid[2, 1], (~maze.solid[14:19, 14:19]).sum()) == (True, [(16, 16)], True, 9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SMALL.replace("|   |       |", "|   |      |"), "line 4, column 13: it has 12 characters"),
        (SMALL.replace("|   |       |", "|    |      |"), "line 4, column 7: a wall is out of line"),
        (SMALL.replace("|   |       |", "    |       |"), "line 4, column 1: the outer wall has a gap"),
        (
            "0 0 0 1 1 1\n0 1 1 1 1 1\n",
            r"line 2, column 9: cell \(0, 1\) has a wall to the south, but line 1, column 5",
        ),
        ("0 0 1 1 1 1\n0 1 1 x 1 1\n", 'line 2, column 7: "x"'),
        ("0 0 1 1 1 1\n0 2 1 1 1 1\n", r"no line for cell \(0, 1\)"),
        ("0 0 1 1 1 1\n900 2 1 1 1 1\n", "the limit is 64"),
        ("hello", "this is no maze"),
    ],
)
def test_a_bad_maze_is_refused_with_its_place(content, message, tmp_path):
    with pytest.raises(lw.InputError, match=message):
        read(content, tmp_path)


def converse(maze, script):
    simulator = Simulator(maze)
    pairs = [line.strip().partition(" -> ")[::2] for line in script.strip().splitlines()]
    assert [(line, simulator.answer(line + "\r") or "") for line, _ in pairs] == pairs


def test_the_protocol_in_cells():
    converse(
        read_maze(SAMPLES / "small.maze"),
        """
        mazeWidth -> 3
        wallRight -> true
        wallFront 4 -> false
        wallFront 5 -> true
        wallFrontRight -> true
        getStat best-run-turns -> -1
        getStat score -> 2000
        getStat nonsense
        moveForward x
        setText 0 0 two words
        moveForward 0 -> crash
        moveForward 2 -> ack
        moveForward -> crash
        getStat total-distance -> 4
        getStat total-effective-distance -> 3
        turnRight -> ack
        moveForward 2 -> ack
        turnRight90 -> ack
        moveForward -> ack
        turnRight -> ack
        moveForward -> ack
        getStat best-run-distance -> 12
        getStat best-run-turns -> 3
        getStat score -> 14.3
        wasReset -> false
        ackReset -> ack
        moveForward 9 -> crash
        wallBack 4 -> false
        wallFront -> true
        getStat current-run-effective-distance -> 25
        """,
    )


def test_the_protocol_in_half_steps_and_diagonals():
    converse(
        Maze("open", empty(5, 5)),
        """
        moveForwardHalf -> ack
        wallLeft -> true
        wallFrontLeft -> true
        wallFrontRight 7 -> false
        wallFrontRight 8 -> true
        wallBackRight -> false
        wallBackLeft -> true
        turnRight45 -> ack
        moveForwardHalf 3 -> ack
        getStat score -> 4.95
        turnRight45 -> ack
        moveForwardHalf -> ack
        turnLeft45 -> ack
        moveForwardHalf -> crash
        getStat total-turns -> 3
        getStat best-run-effective-distance -> 3.5
        """,
    )

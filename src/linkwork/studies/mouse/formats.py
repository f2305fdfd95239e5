"""Reading mazes: drawn as text, listed by number, or in binary. The content tells which."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from linkwork.errors import InputError
from linkwork.files.text import decoded, read_bytes
from linkwork.studies.mouse.maze import COMPASS, MOST_CELLS, Cell, Maze, empty

_MOST_BYTES = 1_000_000
_BORDER = re.compile(r"(\s*)(\S)([-=#*_]{1,3})\2")


def read_maze(path: Path, encoding: str | None = None) -> Maze:
    try:
        content = read_bytes(path, _MOST_BYTES)
        if len(content) in (256, 1024) and content[0] % 16 >= 12 and sum(byte < 9 and byte > 0 for byte in content) > 4:
            return _binary(str(path), content)
        lines = {
            number: line.rstrip()
            for number, line in enumerate(decoded(content, encoding).split("\n"), start=1)
            if line.strip()
        }
        listed = any(re.match(r"\s*(\d+[\s,;]+){5}\d", line) for line in lines.values())
        return (_numbered if listed else _drawn)(str(path), lines)
    except InputError as error:
        raise error.inside(str(path)) from None


def _check_size(width: int, height: int) -> None:
    if max(width, height) > MOST_CELLS:
        raise InputError(f"the maze is {width:,} by {height:,} cells, and the limit is {MOST_CELLS} each way.")


def _assembled(name: str, size: Cell, claims: Iterable[tuple[Cell, str, bool, str]]) -> Maze:
    """Each claim is a cell, a side, whether it has a wall, and where the file says so."""
    solid, said = empty(*size), dict[Cell, str]()
    for (x, y), side, wall, place in claims:
        at = 2 * x + 1 + COMPASS[side][0], 2 * y + 1 + COMPASS[side][1]
        outer = not (0 < at[0] < 2 * size[0] and 0 < at[1] < 2 * size[1])
        if (outer or at in said) and solid[at] != wall:
            other = "that is the outside of the maze" if outer else f"{said[at]} says otherwise"
            raise InputError(f"{place}: cell ({x}, {y}) has {'a' if wall else 'no'} wall to the {side}, but {other}.")
        solid[at], said[at] = wall, place
    return Maze(name, solid)


def _binary(name: str, content: bytes) -> Maze:
    size = math.isqrt(len(content))
    claims = (
        (divmod(index, size), side, bool(byte >> bit & 1), f"byte {index}")
        for index, byte in enumerate(content)
        for bit, side in enumerate(COMPASS)
    )
    return _assembled(name, (size, size), claims)


def _numbered(name: str, lines: dict[int, str]) -> Maze:
    claims, cells = [], dict[Cell, int]()
    for number, line in lines.items():
        words = list(re.finditer(r"[^\s,;]+", line))
        if not words or line.lstrip().startswith("#") or not (cells or words[0][0].isdecimal()):
            continue
        for index, word in enumerate(words):
            if index > 5 or not re.fullmatch(r"[0-9]{1,4}" if index < 2 else "[01]", word[0]):
                raise InputError(
                    f'line {number}, column {word.start() + 1}: "{word[0]:.20}" does not fit "x y N E S W".'
                )
        if len(words) < 6:
            raise InputError(f'line {number}, column {len(line) + 1}: it ends early. A line is "x y N E S W".')
        if cells.setdefault(cell := (int(words[0][0]), int(words[1][0])), number) != number:
            raise InputError(f"line {number}, column 1: cell {cell} is on line {cells[cell]} already.")
        claims += [
            (cell, side, word[0] == "1", f"line {number}, column {word.start() + 1}")
            for side, word in zip(COMPASS, words[2:], strict=True)
        ]
    _check_size(*(size := (1 + max(x for x, _ in cells), 1 + max(y for _, y in cells))))
    for cell in np.ndindex(size):
        if cell not in cells:
            raise InputError(f"there is no line for cell {cell}, in a maze of {size[0]} by {size[1]}.")
    return _assembled(name, size, claims)


def _drawn(name: str, lines: dict[int, str]) -> Maze:
    borders = {number: found for number, line in lines.items() if (found := _BORDER.match(line))}
    if not borders:
        raise InputError('this is no maze. Draw one with "+---+" and "|", or list its cells as "x y N E S W".')
    top = next((number for number, found in borders.items() if found[2] in "+o"), min(borders))
    indent = len(borders[top][1])
    pitch = len(borders[top][3]) + 1
    length = len(lines[top])
    last = max(number for number, line in lines.items() if number in borders or line.lstrip().startswith(("|", "+")))
    rows = [(number, line) for number, line in lines.items() if top <= number <= last]
    width, spare = divmod(length - indent - 1, pitch)
    height = len(rows) // 2
    for number, line in rows:
        if len(line) != length or spare:
            wanted = f"the top has {length}" if len(line) != length else f"each cell takes {pitch}"
            raise InputError(
                f"line {number}, column {min(len(line), length) + 1}: it has {len(line)} characters, but {wanted}."
            )
    if len(rows) % 2 == 0 or not height:
        raise InputError(f"line {last}, column 1: the maze ends here, but rows of walls and of cells must alternate.")
    _check_size(width, height)
    solid, marked = empty(width, height), []
    for y, (number, line) in enumerate(reversed(rows)):
        for x in range(2 * width + 1):
            column = indent + x * pitch // 2
            place, sign = f"line {number}, column {column + 1}", line[column]
            inside = line[column - (pitch - 1) // 2 + (pitch == 3) : column + pitch // 2 + (pitch == 3)]
            if x % 2 and y % 2:
                marked += [(x // 2, y // 2)] * ("G" in inside.upper())
                if "S" in inside.upper() and (x, y) != (1, 1):
                    raise InputError(f"{place}: the start must be in the south-west corner.")
            elif (x + y) % 2 and sign in " ." and solid[x, y]:
                raise InputError(f"{place}: the outer wall has a gap.")
            elif (x + y) % 2:
                solid[x, y] = sign not in " ."
            if sign in ("-" if y % 2 else "|") or (x % 2 and "|" in inside):
                raise InputError(f"{place}: a wall is out of line here.")
    return Maze(name, solid, tuple(sorted(marked)))

"""Compute a long list of pixels in tiles: here or on a cluster, with progress, and resumable."""

import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.solve.backends.progress import Progress, Tell, part_of
from linkwork.solve.options import Client
from linkwork.store import read_arrays, write_arrays

_TILE_PIXELS, _MOST_TILES = 4096, 4096

Arrays = dict[str, NDArray[np.generic]]
# Takes the pixels' numbers, the threads to use, and something to tell of the share that is done. It returns arrays
# by name, each with an entry for every pixel.
Work = Callable[[range, int, Tell | None], Arrays]


def tile_count(rows: int, columns: int = 1) -> int:
    """Tile k has every count-th pixel from k on, so all cost about the same and the time left can be believed.

    The count shares no factor with the columns, or a tile would be a few whole columns.
    """
    least = min(_MOST_TILES, math.ceil(rows * columns / _TILE_PIXELS))
    return next(count for count in itertools.count(least) if math.gcd(count, columns) == 1)


class TileStore:
    """Finished tiles on disk. `key` stands for all that decides their values, and is in their names and contents."""

    def __init__(self, folder: Path, key: str) -> None:
        self._folder, self._key = folder, key
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot keep tiles in {folder}: {error.strerror}.") from None

    def _path(self, tile: int) -> Path:
        return self._folder / f"{self._key[:16]}-{tile}.npz"

    def read(self, tile: int) -> Arrays | None:
        arrays = read_arrays(self._path(tile))
        return arrays if arrays and str(arrays.pop("key", "")) == f"{self._key}-{tile}" else None

    def write(self, tile: int, arrays: Arrays) -> None:
        write_arrays(self._path(tile), {"key": f"{self._key}-{tile}", **arrays})


def fill(
    results: dict[str, Floats],
    work: Work,
    store: TileStore | None,
    threads: int,
    client: Client | None,
    progress: bool | None,
) -> int:
    """Fill in `results`, whose arrays are (rows, columns). Return how many tiles were found in the store."""
    shape = next(iter(results.values())).shape
    count, pixels, missing = tile_count(*shape), math.prod(shape), []

    def lay(tile: int, arrays: Arrays) -> None:
        for name, result in results.items():
            result.reshape(-1)[tile::count] = arrays[name]

    for tile in range(count):
        if saved := store and store.read(tile):
            lay(tile, saved)
        else:
            missing.append(tile)
    with Progress("Mapping", progress) as bar:
        tiles = [range(tile, pixels, count) for tile in missing]
        for done, (position, arrays) in enumerate(_computed(work, tiles, threads, client, bar), start=1):
            lay(missing[position], arrays)
            if store:
                store.write(missing[position], arrays)
            bar.update(lambda: done / len(tiles))  # noqa: B023
    return count - len(missing)


def _computed(
    work: Work, tiles: list[range], threads: int, client: Client | None, bar: Progress
) -> Iterator[tuple[int, Arrays]]:
    if client is not None:
        from linkwork.solve.backends.cluster import spread

        yield from spread(client, work, ((tile, 1, None) for tile in tiles))
        return
    for position, tile in enumerate(tiles):
        yield position, work(tile, threads, part_of(bar.update, position, len(tiles)))

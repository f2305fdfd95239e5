"""MATLAB's files, of versions 4 to 7. The columns are those of the longest arrays, in structures too."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from linkwork.errors import InputError, listing, warn
from linkwork.files.tables.contents import MOST_BYTES, Contents, check_size
from linkwork.files.tables.options import Options
from linkwork.files.tables.titles import Title

_COMPRESSED = 15


def read(source: str, start: bytes, options: Options) -> Contents | None:
    # Version 4 has no signature, but begins with a small whole number, as no text does.
    if not start.startswith(b"MATLAB") and not (source.lower().endswith(".mat") and b"\0\0" in start[:4]):
        return None
    variables = _loaded(source, start)
    found = list(_arrays("", variables, ""))
    if objects := [name for name, each in variables.items() if type(each).__name__ == "MatlabOpaque"]:
        problem = "objects such as a timeseries, table or Dataset cannot be read. Save arrays, or a Structure With Time"
        if not found:
            raise InputError(f"{problem}.")
        warn(f"{source}: {listing(objects)} is left out: {problem}.")
    if not (longest := max((len(each) for _, _, each in found), default=0)):
        raise InputError("there is no array of numbers.")
    kept = [each for each in found if len(each[2]) == longest]
    check_size(longest, sum(array.size for _, _, array in kept) // longest)
    columns = [column for each in kept for column in _columns(*each)]
    return Contents("MATLAB", [title for title, _ in columns], [column for _, column in columns])


def _loaded(source: str, start: bytes) -> dict[str, object]:
    import scipy.io

    try:
        if start[124:128] == b"\0\1IM" and (size := _unpacked_size(source)) > MOST_BYTES:
            raise InputError(f"it unpacks to {size:,} bytes, and the limit is {MOST_BYTES:,}.")
        with warnings.catch_warnings(action="ignore"):
            variables = scipy.io.loadmat(source, appendmat=False, simplify_cells=True)
    except InputError:
        raise
    except NotImplementedError:
        raise InputError("this is MATLAB's format 7.3. Save it with: save(name, '-v7')") from None
    except Exception as error:  # Damage can show as almost any error.
        raise InputError(f"this is no MATLAB file that can be read ({error!s:.100}).") from None
    return {name: each for name, each in variables.items() if not name.startswith("__")}


def _unpacked_size(source: str) -> int:
    """Each variable begins with its type and its size, and so does the inside of a compressed one."""
    total = 0
    with open(source, "rb") as file:
        file.seek(128)
        while len(tag := file.read(8)) == 8:
            (kind, size), place = struct.unpack("<II", tag), file.tell()
            inside = zlib.decompressobj().decompress(file.read(1000), 8) if kind == _COMPRESSED else tag
            total += int.from_bytes(inside[4:], "little")
            file.seek(place + size)
    return total


def _arrays(path: str, value: Any, label: str) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each with its rows down. Simulink keeps a signal's `label` beside its `values`."""
    if isinstance(value, dict):
        own = value["label"] if isinstance(value.get("label"), str) else ""
        for key, inner in value.items():
            if not (key == "dimensions" and "values" in value):
                yield from _arrays(f"{path}.{key}".lstrip("."), inner, own if key == "values" else "")
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        for number, inner in enumerate(value if np.ndim(value) else (), start=1):
            yield from _arrays(f"{path}{number}", inner, "")
    elif isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and value.ndim in (1, 2) and value.size:
        yield path, label, value.T if value.shape[0] < value.shape[-1] else value


def _columns(path: str, label: str, array: np.ndarray) -> Iterator[tuple[Title, np.ndarray]]:
    """A labelled signal is named by its label, and is still found by its path."""
    for number, column in enumerate(array.reshape(len(array), -1).T, start=1):
        ending = f" {number}" * (array.ndim == 2)
        title = Title.of(label or path)
        yield replace(title, text=path + ending, name=title.name + ending), column

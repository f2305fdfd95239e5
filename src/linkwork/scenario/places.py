"""Giving errors their place in a scenario file."""

import contextlib
import os
from collections.abc import Collection, Iterator

from linkwork.errors import InputError


def located(error: InputError, place: str) -> InputError:
    """The same error, beginning with its place in the file."""
    message = str(error)
    if message.startswith((place + " ", place + ":")):
        return InputError(message)
    if error.key and message.startswith(error.key + " "):
        return InputError(place + message.removeprefix(error.key))
    return InputError(f"{place}: {message}")


@contextlib.contextmanager
def within(place: str, *, keyed: bool = False) -> Iterator[None]:
    """Put `place` in front of the errors from a block; if `keyed`, with the error's key joined on."""
    try:
        yield
    except InputError as error:
        if not keyed:
            # A file that has named itself is not named twice.
            raise InputError(f"{place}: {str(error).removeprefix(f'{os.path.basename(place)}: ')}") from None
        raise located(error, ".".join(filter(None, (place, error.key))) or "model") from None


@contextlib.contextmanager
def among(title: str, keys: Collection[str], otherwise: str) -> Iterator[None]:
    """For a call that takes its arguments from several places: an error about one of `keys` is the section's."""
    try:
        yield
    except InputError as error:
        raise located(error, f"{title}.{error.key}" if error.key in keys else otherwise) from None

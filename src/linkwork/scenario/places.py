"""Giving errors their place in a scenario file."""

import contextlib
from collections.abc import Collection, Iterator

from linkwork.errors import InputError


@contextlib.contextmanager
def within(place: str, *, keyed: bool = False) -> Iterator[None]:
    """Put `place` in front of the errors from a block; if `keyed`, with the error's key joined on."""
    try:
        yield
    except InputError as error:
        raise (
            error.at(".".join(filter(None, (place, error.key))) or "model") if keyed else error.inside(place)
        ) from None


@contextlib.contextmanager
def among(title: str, keys: Collection[str], otherwise: str | None = None) -> Iterator[None]:
    """For a call that takes its arguments from several places: an error about one of `keys` is the section's.

    Another is placed at `otherwise`, or by default at its own key.
    """
    try:
        yield
    except InputError as error:
        raise error.at(f"{title}.{error.key}" if error.key in keys else otherwise or error.key or "model") from None

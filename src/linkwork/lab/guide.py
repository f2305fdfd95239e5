"""What a view says to its user."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypedDict


class Words(TypedDict):
    """The page picks the language that the browser asks for."""

    en: str
    ja: str


@dataclass(frozen=True)
class Guide:
    """A study's own words, in place of those that suit any System."""

    to_try: Words
    to_look_for: Words
    endings: Mapping[str, Words] = field(default_factory=dict)  # By event, what it means that it stopped the run.
    sliders: tuple[str, ...] = ()  # The few that matter, besides the controller's own.
    push: float = 0.3  # The rad/s that a push adds.
    reach: str | None = None  # For steering to a place: the parameter that holds how far that may be, along x.

"""What all estimators share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from linkwork.control.loop.update import Update
from linkwork.model.draft import Expression

# The estimators that a scenario can name, by their `kind`.
FILTER_KINDS: dict[str, type[Filter]] = {}


@dataclass(frozen=True, kw_only=True)
class Filter(ABC):
    """It estimates some of the plant's states or outputs. Controllers and later estimators read those in their place.

    Each is also the output "<name>.estimate.SIGNAL". By default the `name` is its kind.
    """

    name: str | None = None

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            FILTER_KINDS[kind] = cls

    @abstractmethod
    def _estimates(self, update: Update) -> dict[str, Expression]:
        """Write one sample's update, and return the estimates by the plant's names."""


Filters: TypeAlias = Filter | Iterable[Filter] | None

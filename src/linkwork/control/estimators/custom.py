"""Estimators that users write: as a function, or as text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from linkwork.control.loop.custom import Custom
from linkwork.control.loop.filters import Filter
from linkwork.control.loop.update import Update
from linkwork.model.draft import Expression
from linkwork.model.names import as_names
from linkwork.model.settings import MEASURED, Role, Setting


@dataclass(frozen=True)
class CustomFilter(Filter, kind="custom"):
    """An estimator of your own. `update` is one of:

    - a function of (memory, measurement, p) that returns (memory, estimates), for the signals in `estimates`;
    - a mapping from each signal to its estimate as text.

    `measure`, `memory`, `params` and the names that text may use are as for a `Custom` controller.
    """

    update: Annotated[Callable[..., object] | Mapping[str, str], Setting(written=dict[str, str])]
    _: KW_ONLY
    estimates: Annotated[str | Sequence[str] | None, MEASURED] = None
    measure: Annotated[str | Sequence[str] | None, MEASURED] = None
    memory: Annotated[float | Sequence[float] | Mapping[str, str] | None, Setting(written=dict[str, str])] = None
    params: Annotated[Mapping[str, float] | None, Setting(role=Role.BY_NAME)] = None

    def _estimates(self, update: Update) -> dict[str, Expression]:
        update.require_samples()
        own: Callable[..., object] | list[str]
        if isinstance(given := self.update, Mapping):
            if idle := [key for key in ("estimates", "measure") if getattr(self, key) is not None]:
                raise update.refuse(idle[0], "is for a function. Text names its own signals.")
            names, own = list(given), list(given.values())
        elif not callable(given):
            raise update.refuse("update", f"must be a function, or map signals to text, but is {given!r:.200}.")
        elif self.estimates is None:
            raise update.refuse("estimates", "is missing. Name the signals that the function returns.")
        else:
            names, own = as_names(self.estimates), lambda memory, y, _, p: given(memory, y, p)
        written = Custom(own, measure=self.measure, memory=self.memory, params=self.params)
        return dict(zip(names, written._results(update, len(names), update.draft.constant(0.0)), strict=True))

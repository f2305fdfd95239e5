"""Controllers that users write: as a function, or as text."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from linkwork.control.loop.law import Controller, Law, Target
from linkwork.control.loop.update import Update
from linkwork.errors import InputError, finite
from linkwork.model.draft import Expression
from linkwork.model.expressions import parser
from linkwork.model.names import as_names
from linkwork.model.settings import MEASURED, TARGET, Role, Setting
from linkwork.model.tracing.traced_function import trace
from linkwork.model.tracing.user_function import UserFunction


@dataclass(frozen=True)
class Custom(Controller, kind="custom"):
    """A controller of your own. `update` is one of:

    - a function of (memory, measurement, target, p) that returns (memory, command). `p` maps the names of `params`
      to their values, and also has "t" and "period";
    - a function of (t, measurement) that returns the command;
    - the command as text, or a list with one for each input. It may use t, period, target, the plant's names, the
      `params` and the `memory`.

    Args:
        measure: a name, for a measurement that is one number, or a list, for an array; by default all the states.
        memory: what it starts with: a number or a list. With text, it maps each name to its new value as text; those
            start at zero, and are updated in order before the command.
    """

    update: Annotated[Callable[..., object] | str | Sequence[str], Setting(written=str | list[str])]
    _: KW_ONLY
    measure: Annotated[str | Sequence[str] | None, MEASURED] = None
    target: Annotated[Target, TARGET] = 0.0
    memory: Annotated[float | Sequence[float] | Mapping[str, str] | None, Setting(written=dict[str, str])] = None
    params: Annotated[Mapping[str, float] | None, Setting(role=Role.BY_NAME)] = None

    def _command(self, law: Law) -> list[Expression]:
        unit = law.plant.units.get(self.measure, "") if isinstance(self.measure, str) else ""
        return self._results(law, len(law.drives), law.target(self.target, unit=unit))

    def _results(self, law: Update, count: int, target: Expression) -> list[Expression]:
        known = {name: law.param(name, value) for name, value in (self.params or {}).items()}
        known |= {
            "t": law.draft.t,
            "period": law.channel.period.symbol if law.channel.period else 0.0,
            "target": target,
        }
        return (
            self._traced(law, self.update, known, count) if callable(self.update) else self._parsed(law, known, count)
        )

    def _parsed(self, law: Update, known: dict[str, Expression], count: int) -> list[Expression]:
        if not isinstance(self.memory, Mapping | None):
            raise law.refuse("memory", 'must map names to text, as in {"sum": "sum + period * (target - x)"}.')
        plant, commands = law.plant, as_names(self.update)  # type: ignore[arg-type]
        cells = {name: law.keep(shown=name) for name in self.memory or {}}
        known |= {name: cell.value for name, cell in cells.items()}
        names = dict.fromkeys([*known, *plant.states, *plant.outputs, *plant.inputs, *plant.params])

        def look_up(name: str) -> Expression:
            return known[name] if name in known else law.plant_param(name) if name in plant.params else law.read(name)

        def parsed(key: str, given: object) -> Expression:
            try:
                return parser.parse(str(given), None, names, look_up)
            except InputError as error:
                raise error if error.key else law.refuse(key, f"at {error}") from None

        for name, given in (self.memory or {}).items():
            known[name] = parsed(f"memory.{name}", given)
            cells[name].set(known[name])
        if len(commands) != count:
            raise law.refuse("update", f"has {len(commands)} commands, but drives {count} inputs.")
        return [parsed("update", each) for each in commands]

    def _traced(
        self, law: Update, function: Callable[..., object], known: dict[str, Expression], count: int
    ) -> list[Expression]:
        if isinstance(self.memory, Mapping):
            raise law.refuse("memory", "must be a number or a list of them, for a function.")
        starts = [finite(f"{law.name}.memory", x) for x in np.ravel([] if self.memory is None else self.memory)]
        cells = [law.keep(law.draft.constant(start), shown=f"memory{n + 1}") for n, start in enumerate(starts)]
        measured = law.plant.states if self.measure is None else as_names(self.measure)
        values = {"t": known["t"]} | {f"{name} as read": law.read(name) for name in measured}
        values |= {f"memory {n + 1}": cell.value for n, cell in enumerate(cells)} | known
        shapes = np.asarray(self.memory).shape, () if isinstance(self.measure, str) else (len(measured),)
        call = _Call(len(measured), len(cells), shapes, tuple(known)[:-3], _is_full(law, function))
        size = len(cells) + count
        own = (*(f"memory{n + 1}" for n in range(len(cells))), *call.params, "period", "target")
        sources = ("t", *measured, *(f"{law.name}.{name}" for name in own))
        wrapped = UserFunction(
            function, call.arrange, tuple(values), len(measured), size, gather=call.gather, sources=sources
        )
        readings = (law.plant.defaults.get(name, 0) for name in measured)
        point = [0, *readings, *starts, *(self.params or {}).values(), law.nominal_period, 0]
        results = trace(wrapped, np.array(point, dtype=float)).express(law.draft, values, breakpoints=False)
        for cell, value in zip(cells, results, strict=False):
            cell.set(value)
        return results[len(cells) :]


def _is_full(law: Update, function: Callable[..., object]) -> bool:
    signature = inspect.signature(function)
    for count in (2, 4):
        try:
            signature.bind(*range(count))
            return count == 4
        except TypeError:
            continue
    raise law.refuse("update", f"takes {signature}, but must take (memory, measurement, target, p) or (t, x).")


@dataclass(frozen=True)
class _Call:
    """The flat array is t, the measurements, the memory, the parameters, the period and the target."""

    measured: int
    kept: int
    shapes: tuple[tuple[int, ...], ...]
    params: tuple[str, ...]
    full: bool

    def arrange(self, flat: Any) -> Sequence[object]:
        y = flat[1 : 1 + self.measured]
        memory = flat[1 + self.measured : 1 + self.measured + self.kept]
        memory, y = (
            each if shape or not len(each) else each[0] for each, shape in zip((memory, y), self.shapes, strict=True)
        )
        p = dict(zip((*self.params, "period"), flat[-2 - len(self.params) : -1], strict=True)) | {"t": flat[0]}
        return (memory, y, flat[-1], p) if self.full else (flat[0], y)

    def gather(self, returned: Any) -> ArrayLike:
        if not self.full:
            return returned
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise InputError(f"a controller's function must return (memory, command), but returned {returned!r:.200}.")
        return [each for part in returned[not self.kept :] for each in np.array(part, dtype=object).ravel()]

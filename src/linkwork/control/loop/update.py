"""What a controller or an estimator writes its update on."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import casadi as ca

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.local_model import LocalModel
from linkwork.control.design.operating_point import About, levels
from linkwork.control.loop.channel import Channel, Duration
from linkwork.errors import InputError, finite
from linkwork.model.draft import Expression, column, elements
from linkwork.model.settings import as_param
from linkwork.model.system import Rule, System


@dataclass
class Cell:
    """A number that a controller keeps: its `value` from the last sample, or `start` at the first.

    In a continuous loop it is a state, and `set` takes its rate.
    """

    value: Expression
    set: Callable[[Expression], None]

    @staticmethod
    def stack(cells: Sequence[Cell]) -> Cell:
        """Several as one column."""

        def store(values: Expression) -> None:
            for cell, value in zip(cells, elements(ca.densify(values)), strict=True):
                cell.set(value)

        return Cell(column(cell.value for cell in cells), store)


class Update:
    """The `owner`'s view of its loop. Its settings become parameters, and what it keeps becomes modes or states."""

    def __init__(self, channel: Channel, name: str, owner: object) -> None:
        self.channel, self.name, self._owner = channel, name, owner
        self.draft, self.plant, self.drives = channel.draft, channel.plant, channel.drives
        self.read = channel.read
        self.measured_unit = self.command_unit = ""

    def read_states(self, names: Sequence[str], near: Expression) -> Expression:
        """Each quaternion has the sign that is `near` a whole state, or a turn would be unwound the long way round."""
        signs = dict[str, Expression]()
        for parts in (each.parts for each in self.plant.structure.quaternions if set(each.parts) & set(names)):
            overlap = sum(self.read(name) * near[self.plant.states.index(name)] for name in parts)
            signs |= dict.fromkeys(parts, ca.if_else(overlap < 0, -1, 1))
        return column(self.read(name) * signs.get(name, 1) for name in names)

    def refuse(self, key: str, problem: str) -> InputError:
        return InputError.of(f"{self.name}.{key}", problem)

    @contextlib.contextmanager
    def designing(self) -> Iterator[None]:
        """The errors of a design in this block become the owner's."""
        try:
            yield
        except InputError as error:
            if error.is_of_key:
                raise self.refuse(str(error.key), error.problem) from None
            raise error.inside(self.name, key=self.name) from None

    def require_samples(self) -> Duration:
        """Whatever uses the period, or keeps anything, needs a sampled loop."""
        if self.channel.period is None:
            raise InputError.of("period", f'is missing: "{self.name}" keeps values from sample to sample.')
        return self.channel.period

    @property
    def period(self) -> Expression:
        return self.require_samples().symbol

    @property
    def nominal_period(self) -> float:
        """The period that designs are made for; zero in a continuous loop."""
        return self.channel.period.nominal if self.channel.period else 0.0

    @property
    def nominal_delay(self) -> float:
        return self.channel.delay.nominal if self.channel.delay else 0.0

    def setting(self, key: str) -> Expression:
        """A setting of the owner as a parameter, with the unit and the rule that its field declares."""
        return as_param(self.draft, self.name, self._owner, key, y=self.measured_unit, u=self.command_unit)

    def param(self, key: str, value: object, rule: Rule = finite, unit: str = "") -> Expression:
        """A parameter that is no setting, such as a gain that was designed."""
        return self.draft.param(f"{self.name}.{key}", value, unit, rule)

    def vector(self, values: Floats) -> Expression:
        return column(map(self.draft.constant, values))

    def local_model(self, about: About, model: System | Linear | None = None) -> LocalModel:
        """What to design on: the plant, or a `model` in its place."""
        if isinstance(model, Linear):
            shared = [name for name in (*model.states, *model.inputs, *model.outputs) if name in self.plant.names]
            model, about = model.system(dict(zip(shared, levels(self.plant, about, shared), strict=True))), None
        if not isinstance(model, System | None):
            raise self.refuse("model", f"must be a System or a Linear, but is {model!r:.200}.")
        if others := [name for name in self.drives if name not in (model or self.plant).inputs]:
            raise self.refuse("drives", f'is "{others[0]}", but feedback from the state needs an input of the plant.')
        return LocalModel(model or self.plant, about, self.drives, self.nominal_period)

    def plant_param(self, name: str) -> Expression:
        """The value that the plant was described with. A run that changes the plant does not tell the controller."""
        return self.draft.constant(self.plant.params[name])

    def keep(self, start: Expression = 0.0, shown: str | None = None, unit: str = "", *, label: str = "kept") -> Cell:
        """With `shown`, it is also an output."""
        self.require_samples()
        name, mode = self.draft.hidden_mode(f"{self.name}.{label}")
        if shown:
            self.draft.output(f"{self.name}.{shown}", mode, unit)
        zero = isinstance(start, int | float) and start == 0
        value = mode if zero else ca.if_else(self.channel.sample == 0, start, mode)
        return Cell(value, lambda new: self.channel.jump.update({name: new}))

    def keep_column(self, size: int, label: str = "kept") -> Cell:
        return Cell.stack([self.keep(label=label) for _ in range(size)])

    def keep_first(self, value: Expression) -> Expression:
        """The value as it was at the first sample."""
        cell = self.keep(value)
        cell.set(cell.value)
        return cell.value

    def show(self, key: str, value: Expression, unit: str = "") -> None:
        self.draft.output(f"{self.name}.{key}", self.channel.hold(value), unit)

    def state(self, key: str, start: float = 0.0, unit: str = "") -> Cell:
        """What is kept in a continuous loop."""
        value = self.draft.state(name := f"{self.name}.{key}", unit, start)
        self.channel.states.append(name)
        return Cell(value, lambda rate: self.draft.rates.update({name: ca.SX(rate)}))

"""The law u = u0 - gain @ (x - x0), with the point that it steers to and its integral action."""

from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.pid import integrated, integrating
from linkwork.control.design.balancing import equilibrated
from linkwork.control.design.linear import Linear
from linkwork.control.design.local_model import LocalModel
from linkwork.control.estimators.state_estimate import Estimator
from linkwork.control.loop.law import Law, Target
from linkwork.errors import listing
from linkwork.model.draft import Expression, column
from linkwork.model.settings import GAIN
from linkwork.model.structure import Structure


def gain_params(law: Law, model: LocalModel, gain: Floats, tracked: Sequence[str] = ()) -> Expression:
    """Make each gain a parameter. Any columns after the states' are for the integrals of the `tracked` errors."""
    names, rows = [*model.states, *(f"integral.{name}" for name in tracked)], []
    for drive, unit, row in zip(law.drives, law.channel.units, gain, strict=True):
        stem = "gain" if len(law.drives) == 1 else f"gain.{drive}"
        units = [GAIN.unit_for(law.plant.units.get(name, ""), unit) for name in names]
        entries = zip(names, row, units, strict=False)
        rows.append(column(law.param(f"{stem}.{name}", k, unit=each) for name, k, each in entries).T)
    return ca.vertcat(*rows)


class Setpoint:
    """The `targets` of the `tracked` names; and the `shift` of the states and commands that holds them at rest."""

    def __init__(
        self, law: Law, model: LocalModel, tracked: Sequence[str], target: Target | Sequence[Target] | None
    ) -> None:
        self.tracked, self.targets = tracked, ca.SX(0, 1)
        self.shift = ca.SX.zeros(len(model.state) + len(law.drives))
        if tracked:
            levels, shift = model.levels(tracked), _steady_shift(law, model.linear(tracked))
            given: Any = levels.tolist() if target is None else target if isinstance(target, list | tuple) else [target]
            self.targets = column(law.target(*each) for each in law.per_tracked(tracked, given))
            self.departures = self.targets - law.vector(levels)
            self.shift = ca.densify(law.draft.matrix(shift) @ self.departures)
        elif target is not None:
            raise law.refuse("target", "needs track, to say which state or output it is for.")


def regulated(
    estimator: Estimator[Law],
    setpoint: Setpoint,
    gain: Expression,
    x: Expression,
    extra: Expression = 0,
    effect: Expression = 1,
    *,
    itemised: bool = False,
) -> list[Expression]:
    """The commands for the state `x`, if each is to act as effect u - extra."""
    law, size, shift = estimator.law, x.numel(), setpoint.shift
    if itemised:
        _show_terms(law, estimator.model, gain[:, :size] @ ca.diag(shift[:size] - x) / effect)
    command = extra - gain[:, :size] @ x + gain[:, :size] @ shift[:size] + shift[size:]
    commands = ca.vertsplit(law.vector(estimator.model.command) + command / effect)
    if gain.size2() > size:
        if estimator.senses(setpoint.tracked):
            errors = column(map(law.read, setpoint.tracked)) - setpoint.targets
        else:
            errors = estimator.outputs(setpoint.tracked) - setpoint.departures
        if not law.channel.period:
            for number, rate in enumerate(ca.vertsplit(ca.densify(-gain[:, size:] @ errors / effect))):
                integral = law.state(f"integral{number + 1}", unit=law.channel.units[number])
                commands[number] += integral.value
                integral.set(integrating(law, integral.value, rate, commands[number], number))
            return commands
        for number, change in enumerate(ca.vertsplit(-gain[:, size:] @ errors * law.period / effect)):
            # The present error acts from the next sample on, as the design assumes.
            integral = law.keep(label="integral")
            commands[number] += integral.value
            integral.set(integrated(law, integral.value, change, commands[number], number))
    return commands


def _show_terms(law: Law, model: LocalModel, terms: Expression) -> None:
    for row, (drive, unit) in enumerate(zip(law.drives, law.channel.units, strict=True)):
        stem = "term" if len(law.drives) == 1 else f"term.{drive}"
        for place, name in enumerate(model.states):
            law.show(f"{stem}.{name}", terms[row, place], unit)
            law.draft.declare(Structure(command_terms=(f"{law.name}.{stem}.{name}",)))


def _steady_shift(law: Law, model: Linear) -> Floats:
    """The states and inputs that keep each output one higher, at rest."""
    size = len(model.A)
    balance = np.block([[model.A, model.B], [model.C, model.D]])
    wanted = np.eye(len(balance))[:, size:]
    rows, columns = equilibrated(balance)
    scaled, aim = balance / rows[:, None] / columns, wanted / rows[:, None]
    shift, _, rank, _ = np.linalg.lstsq(scaled, aim, rcond=1e-12)
    if (abs(scaled @ shift - aim).max(axis=0) > 1e-6 * abs(aim).max(axis=0)).any():
        raise law.refuse("track", f"has {listing(model.outputs)}, which {listing(model.inputs)} cannot hold elsewhere.")
    # If there are many ways, take the shortest.
    shift, free = shift / columns[:, None], np.linalg.svd(scaled)[2][rank:].T / columns[:, None]
    return shift - free @ np.linalg.lstsq(free, shift)[0] if free.size else shift

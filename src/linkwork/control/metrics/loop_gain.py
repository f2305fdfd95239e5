"""The gain round a loop, from the same updates that run in it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.balancing import reached, used
from linkwork.control.design.linear import Linear, split_delay
from linkwork.control.design.operating_point import About, Trim, levels, linearise, point_of, trim
from linkwork.control.design.spectrum import spectrum
from linkwork.control.loop.closed_loop import checked_parts
from linkwork.control.loop.filters import Filters
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.senses import Reading, Symbols
from linkwork.control.loop.wiring import Controllers, Wiring
from linkwork.errors import InputError, warn
from linkwork.model.draft import Draft, Expression, Sampling, column
from linkwork.model.system import System
from linkwork.solve.assembly.chart import chart_at
from linkwork.solve.requests import checked_system

_SETTLING = 5000


def loop_gain(
    plant: System,
    controller: Controllers,
    *,
    period: float | None = None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    about: About = None,
    estimators: Filters = None,
) -> Linear:
    """The linear model L of the loop that `close` would make, cut at the plant's inputs; `L.closed()` closes it.

    It is exact at the samples, with the delay and the actuators' lag. Limits are left out.
    """
    return LinearLoop(plant, controller, period, delay, actuators, about, estimators).gain()


def loop_gains(
    plant: System,
    controller: Controllers,
    period: float | None,
    delay: float,
    actuators: Mapping[str, Actuator] | None,
    about: About,
    changes: Iterable[Mapping[str, float]],
) -> Iterator[Linear]:
    """Of one design, for each of these changes to the plant's parameters."""
    return map(LinearLoop(plant, controller, period, delay, actuators, about).gain, changes)


class LinearLoop:
    """`feedback` is from the `readings` and then the `targets`, to the commands with their signs changed."""

    def __init__(
        self,
        plant: System,
        controller: Controllers,
        period: float | None,
        delay: float,
        actuators: Mapping[str, Actuator] | None,
        about: About,
        estimators: Filters = None,
        params: Mapping[str, float] | None = None,
    ) -> None:
        draft, senses = Draft(), Symbols()
        wiring = Wiring(draft, plant := checked_system(plant), period, delay, senses, {}, limited=False)
        wiring.add(controller, estimators)
        draft.values |= {key: value for key, value in (params or {}).items() if key in draft.params}
        channels = (*wiring.listeners, *wiring.channels)
        timings = {tuple(each.nominal if each else 0.0 for each in (ch.period, ch.delay)) for ch in channels}
        calls = any(each.callback for each in draft.traced_functions)
        if len(timings) > 1 or draft.arrays or draft.memory is not None or calls:
            raise InputError("a loop gain needs controllers with one period and delay, and with no solver or table.")
        self.drives = [name for channel in wiring.channels for name in channel.drives if name in plant.inputs]
        [(self.period, self.delay)], self.readings = timings, list(senses.readings)
        self._plant, self._about = plant, about
        self._lags = lags_of(self.drives, checked_parts("actuators", actuators, Actuator, plant.inputs))
        rest = levels(plant, about, [each.name for each in self.readings]) * [not x.slope for x in self.readings]
        commands = levels(plant, about, self.drives)
        feedback, self.targets = _linear_controller(wiring, column(senses.readings.values()), rest, commands)
        self.feedback = replace(feedback, period=self.period or None, C=-feedback.C, D=-feedback.D)

    def seen(self, readings: Sequence[Reading], params: Mapping[str, float] | None = None) -> Linear:
        """From the commands to these readings."""
        plant, names = self._plant, list(dict.fromkeys(each.name for each in readings))
        rest = _rest(plant, self._about, self.drives, names, params) if params else self._about
        model = self._lags.then(linearise(plant, rest, inputs=self.drives, outputs=names, params=params))
        rows, slopes = [names.index(each.name) for each in readings], np.array([each.slope for each in readings], bool)
        c, d = model.C[rows], model.D[rows]
        if d[slopes].any():
            raise InputError.of("period", "is missing: a reading jumps with the command, so it has no slope.")
        c[slopes], d[slopes] = c[slopes] @ model.A, c[slopes] @ model.B
        model = replace(model, C=c, D=d, outputs=tuple(each.name + "'" * each.slope for each in readings))
        return as_read(model, self.period, self.delay, [each.early for each in readings]) if self.period else model

    def gain(self, params: Mapping[str, float] | None = None) -> Linear:
        size, whole = len(self.readings), self.feedback
        feedback = replace(whole, B=whole.B[:, :size], D=whole.D[:, :size], inputs=whole.inputs[:size])
        loop = without_idle(self.seen(self.readings, params).then(feedback))
        if self.period and not params and spectrum(loop.D).values.any():
            warn(
                "a reading changes at once with the command that it sets. That is an algebraic loop, which close "
                "refuses and no sampled controller can run. Add a delay or an actuator's lag."
            )
        return loop

    def closed(self, name: str) -> Linear:
        """From a load on each input, and then each target, to the reading of `name`."""
        plant, own, size = self.seen([*self.readings, Reading(name, early=True)]), self.feedback, len(self.readings)
        drives, targets = len(self.drives), len(self.targets)
        beside = np.pad(plant.D, ((0, targets), (0, targets)))
        beside[size + 1 :, drives:] = np.eye(targets)
        b, c = np.pad(plant.B, ((0, 0), (0, targets))), np.pad(plant.C, ((0, targets), (0, 0)))
        through = np.vstack([np.insert(own.D, size, 0, axis=1), np.eye(1, size + 1 + targets, size)])
        back = Linear(
            own.A, np.insert(own.B, size, 0, axis=1), np.pad(own.C, ((0, 1), (0, 0))), through, period=own.period
        )
        whole = without_idle(Linear(plant.A, b, c, beside, period=plant.period).then(back))
        closed = whole.feedback(np.eye(drives + targets, drives + 1) * (np.arange(drives + 1) < drives))
        return replace(closed, C=closed.C[-1:], D=closed.D[-1:], inputs=(*self.drives, *self.targets), outputs=(name,))


def without_idle(model: Linear) -> Linear:
    """Without the pure integrators that nothing reads, such as the angle of a wheel whose speed is controlled."""
    motion = model.A - np.eye(len(model.A)) * bool(model.period)
    if (kept := used(motion.T) | used(model.C.T)).all():
        return model
    states = np.compress(kept, model.states).tolist()
    return replace(model, A=model.A[np.ix_(kept, kept)], B=model.B[kept], C=model.C[:, kept], states=states)


def _rest(plant: System, about: About, drives: list[str], measured: list[str], params: Mapping[str, float]) -> Trim:
    """A changed plant may need other commands to stay where it is, and other values of what is not measured."""
    chart = chart_at(plant, point := point_of(plant, about))
    held = dict(zip(chart.names, point[chart.kept], strict=True))
    try:
        return trim(plant, held, free=drives, guess=about, params=params)
    except InputError:
        held = dict(zip(measured, levels(plant, about, measured), strict=True))
        return trim(plant, held, free=drives, guess=about, params=params)


def as_read(model: Linear, period: float, delay: float, early: Sequence[bool]) -> Linear:
    """The sampled plant as a controller reads it.

    A reading that is `early`, or whole periods old, was taken just before a sample's command took effect. So what
    passes straight from the input to that output is one period older than `Linear.sampled` has it.
    """
    older = model.D * np.logical_or(early, delay)[:, None]
    if not older.any() or split_delay(period, delay)[1]:
        return model.sampled(period, delay=delay)
    p, m = model.D.shape
    c, d = np.pad(model.C, ((0, m), (0, 0))), np.vstack([model.D - older, np.eye(m)])
    names = [f"{name}(as read)" for name in model.inputs]
    joined = Linear(np.zeros((m, m)), np.eye(m, p + m, p), older, np.eye(p, p + m), period=period, states=names)
    return (
        replace(model, C=c, D=d, outputs=(*model.outputs, *model.inputs))
        .sampled(period, delay=delay)
        .then(replace(joined, outputs=model.outputs))
    )


def lags_of(drives: list[str], actuators: Mapping[str, Actuator]) -> Linear:
    lags = np.array([actuators.get(name, Actuator()).lag or 0.0 for name in drives])
    slow, pick = lags[lags > 0], np.eye(len(drives))[lags > 0]
    states = [name for name, lag in zip(drives, lags, strict=True) if lag]
    return Linear(np.diag(-1 / slow), pick / slow[:, None], pick.T, np.diag(lags == 0), states=states, inputs=drives)


def _linear_controller(wiring: Wiring, y: Expression, rest: Floats, commands: Floats) -> tuple[Linear, list[str]]:
    """From the readings and the targets to the commands, at the second sample of a plant at rest; and those targets."""
    draft = wiring.draft
    drives = {name: each for each in wiring.channels for name in each.drives if name in wiring.plant.inputs}
    for name, channel in drives.items():
        draft.output(f"({name})", channel.commands[name])
    wiring.connect()
    t, states, modes, targets, params, constants = draft.symbols()

    def sampled(samplings: Iterable[Sampling]) -> Expression:
        after = modes
        for sampling in samplings:
            after = ca.substitute(column((draft.modes | sampling.jump).values()), modes, after)
        return after

    after, kept = sampled(draft.samplings), ca.vertcat(states, modes)
    given = ca.substitute(column(draft.outputs[f"({name})"] for name in drives), modes, after)
    both = ca.vertcat(column(map(draft.rates.get, draft.states)), after, given)
    values = [0.0, *(draft.values[name] for name in (*draft.inputs, *draft.params)), *(x for _, x in draft.constants)]
    arguments, start = (
        [modes, states, y, ca.vertcat(t, targets, params, constants)],
        [draft.values[x] for x in draft.states],
    )
    function = ca.Function("f", arguments, [after, ca.jacobian(both, ca.vertcat(kept, y, targets))])
    point = function(0, start, rest, values)[0]
    if listening := [each for listener in wiring.listeners for each in listener.samplings]:
        # An estimator's own gains take time to settle.
        for (name, channel), command in zip(drives.items(), commands, strict=True):
            point[list(draft.modes).index(channel.held_names()[name])] = command
        fixed = ca.substitute([sampled(listening)], arguments[1:], list(map(ca.DM, (start, rest, values))))
        point = ca.Function("f", [modes, ca.SX.sym("none")], fixed).fold(_SETTLING)(point, 0)
    values[0] = wiring.laws[0].nominal_period
    jacobian, size = function(point, start, rest, values)[1].full(), kept.numel()
    (a, b), (c, d) = (np.hsplit(rows, [size]) for rows in np.vsplit(jacobian, [size]))
    # What reaches no command, such as a counter or a term that is only shown, is no part of the loop.
    # Nor is what no reading reaches, such as an integral whose gain is zero.
    live = reached(a.T, used(c.T)) & reached(a, used(b[:, : y.numel()]))
    names = [f"memory{number + 1}" for number in range(live.sum())]
    return Linear(a[live][:, live], b[live], c[:, live], d, states=names, outputs=list(drives)), list(draft.inputs)

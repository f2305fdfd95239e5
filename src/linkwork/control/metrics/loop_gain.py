"""The gain round a loop, from the same updates that run in it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.balancing import reached, used
from linkwork.control.design.linear import Linear, split_delay
from linkwork.control.design.operating_point import About, Trim, levels, linearise, point_of, trim
from linkwork.control.design.spectrum import spectrum
from linkwork.control.loop.channel import Channel
from linkwork.control.loop.closed_loop import checked_parts, measurable
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.wiring import Controllers, Wiring
from linkwork.errors import InputError, require_known, warn
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.system import System
from linkwork.solve.assembly.chart import chart_at
from linkwork.solve.requests import checked_system


def loop_gain(
    plant: System,
    controller: Controllers,
    *,
    period: float | None = None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    about: About = None,
) -> Linear:
    """The linear model L of the loop that `close` would make, cut at the plant's inputs; `L.closed()` closes it.

    It is exact at the samples, with the delay and the actuators' lag. Limits are left out.
    """
    return next(loop_gains(plant, controller, period, delay, actuators, about, [{}]))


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
    draft, measured = Draft(), dict[str, Expression]()

    def sense(channel: Channel, name: str) -> Expression:
        require_known("signal", [name], measurable(plant))
        return measured.setdefault(name, ca.SX.sym("y"))

    wiring = Wiring(draft, checked_system(plant), period, delay, sense, {}, limited=False)
    wiring.add(controller)
    timings = {tuple(each.nominal if each else 0.0 for each in (ch.period, ch.delay)) for ch in wiring.channels}
    if (
        len(timings) > 1
        or draft.arrays
        or draft.memory is not None
        or any(each.callback for each in draft.traced_functions)
    ):
        raise InputError("a loop gain needs controllers with one period and delay, and with no solver or table.")
    drives = [name for channel in wiring.channels for name in channel.drives if name in plant.inputs]
    lags = _lags(drives, checked_parts("actuators", actuators, Actuator, plant.inputs))
    [(period, delay)] = timings
    feedback = _linear_controller(wiring, column(measured.values()), levels(plant, about, list(measured)), drives)
    feedback = replace(feedback, period=period or None, C=-feedback.C, D=-feedback.D)
    for params in changes:
        rest = _rest(plant, about, drives, list(measured), params) if params else about
        model = lags.then(linearise(plant, rest, inputs=drives, outputs=list(measured), params=params))
        loop = (_as_read(model, period, delay) if period else model).then(feedback)
        if period and not params and spectrum(loop.D).values.any():
            warn(
                "a reading changes at once with the command that it sets. That is an algebraic loop, which close "
                "refuses and no sampled controller can run. Add a delay or an actuator's lag."
            )
        yield loop


def _rest(plant: System, about: About, drives: list[str], measured: list[str], params: Mapping[str, float]) -> Trim:
    """A changed plant may need other commands to stay where it is, and other values of what is not measured."""
    chart = chart_at(plant, point := point_of(plant, about))
    held = dict(zip(chart.names, point[chart.kept], strict=True))
    try:
        return trim(plant, held, free=drives, guess=about, params=params)
    except InputError:
        held = dict(zip(measured, levels(plant, about, measured), strict=True))
        return trim(plant, held, free=drives, guess=about, params=params)


def _as_read(model: Linear, period: float, delay: float) -> Linear:
    """The sampled plant as a controller reads it.

    A reading that is whole periods old was taken at a sample, just before that sample's command took effect. So
    what passes straight from the input to the output is one period older than `Linear.sampled` has it.
    """
    if not (delay and model.D.any()) or split_delay(period, delay)[1]:
        return model.sampled(period, delay=delay)
    p, m = model.D.shape
    apart = Linear(model.A, model.B, np.pad(model.C, ((0, m), (0, 0))), np.eye(p + m, m, -p), states=model.states)
    names = [f"{name}(as read)" for name in model.inputs]
    joined = Linear(np.zeros((m, m)), np.eye(m, p + m, p), model.D, np.eye(p, p + m), period=period, states=names)
    return replace(apart, inputs=model.inputs).sampled(period, delay=delay).then(joined)


def _lags(drives: list[str], actuators: Mapping[str, Actuator]) -> Linear:
    lags = np.array([actuators.get(name, Actuator()).lag or 0.0 for name in drives])
    slow, pick = lags[lags > 0], np.eye(len(drives))[lags > 0]
    states = [name for name, lag in zip(drives, lags, strict=True) if lag]
    return Linear(np.diag(-1 / slow), pick / slow[:, None], pick.T, np.diag(lags == 0), states=states, inputs=drives)


def _linear_controller(wiring: Wiring, y: Expression, rest: Floats, drives: list[str]) -> Linear:
    """From the readings to the commands, at the second sample of a plant at rest."""
    draft = wiring.draft
    for name in drives:
        draft.output(f"({name})", next(each.commands[name] for each in wiring.channels if name in each.drives))
    wiring.connect()
    after = modes = column(draft.modes.values())
    for sampling in draft.samplings:
        after = ca.substitute(column((draft.modes | sampling.jump).values()), modes, after)
    both = ca.vertcat(after, ca.substitute(column(draft.outputs[f"({name})"] for name in drives), modes, after))
    t, _, _, inputs, params, constants = draft.symbols()
    values = [0.0, *(draft.values[name] for name in (*draft.inputs, *draft.params)), *(x for _, x in draft.constants)]
    arguments = [modes, y, ca.vertcat(t, inputs, params, constants)]
    function = ca.Function("f", arguments, [after, ca.jacobian(both, ca.vertcat(modes, y))])
    jacobian = function(function(0, rest, values)[0], rest, values)[1].full()
    size = modes.numel()
    (a, b), (c, d) = (np.hsplit(rows, [size]) for rows in np.vsplit(jacobian, [size]))
    # What reaches no command, such as a counter or a term that is only shown, is no part of the loop.
    # Nor is what no reading reaches, such as an integral whose gain is zero.
    kept = reached(a.T, used(c.T)) & reached(a, used(b))
    states = [f"memory{number + 1}" for number in range(kept.sum())]
    return Linear(a[kept][:, kept], b[kept], c[:, kept], d, states=states, outputs=drives)

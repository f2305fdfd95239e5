"""`inverse_dynamics`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, as_list, listing, positive, require_known, require_memory, unknown, warn
from linkwork.learn.inverse.efforts import Samples, chosen, solved
from linkwork.learn.inverse.plates import ForcePlate, warn_if_far
from linkwork.learn.inverse.poses import PoseFit, in_radians
from linkwork.learn.inverse.result import Drive, InverseDynamics, spans
from linkwork.learn.inverse.smoothing import Smoother, checked_samples, checked_times, complete
from linkwork.learn.inverse.tracks import track_of
from linkwork.mechanics.actuated import Actuated, Effort, actuated
from linkwork.model.names import is_hidden
from linkwork.model.rotations import as_followed
from linkwork.model.system import TIE, System
from linkwork.solve.assembly.poses import Poses, in_parts
from linkwork.solve.assembly.starts import Start, first_pose, plain_starts, shared_values
from linkwork.solve.evaluation import settled_rows
from linkwork.solve.options import Inputs
from linkwork.solve.requests import checked_system, prepared

# Noise gets a warning when it makes up this share of the accelerations.
_NOISY = 0.1


def inverse_dynamics(
    system: System,
    t: ArrayLike,
    motion: Mapping[str, ArrayLike],
    *,
    cutoff: float | None = None,
    plates: Iterable[ForcePlate] = (),
    driven: Sequence[str] | None = None,
    guess: Start = None,
    unit: Literal["rad", "deg"] | None = None,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
) -> InverseDynamics:
    """The joint torques (or forces), reactions, power and work behind a measured motion.

    A torque is what a motor in that joint must give, besides the model's own springs, dampers and friction.

    Args:
        t: the times, which need not be even.
        motion: by name, enough positions to decide the pose: states such as "theta1", or outputs such as "link2.angle"
            and a marker's "link2.tip_x". It may also hold measured inputs. NaN marks a gap.
        cutoff: in Hz, of the zero-lag low-pass filter that goes on the motion and the forces alike. By default none.
        plates: measured forces, each with its centre of pressure.
        driven: for a linkage, the links whose joints drive it. By default those with a motor or a Motion, or else
            those measured.
        guess: as for `assemble`, states near the pose that is meant, if the measurements allow more than one.
        unit: of the angles in `motion`. By default radians, with a warning if they look like degrees.
    """
    t, cutoff, plates = checked_times("t", t), None if cutoff is None else positive("cutoff", cutoff), as_list(plates)
    if not all(isinstance(plate, ForcePlate) for plate in plates):
        raise InputError.of("plates", f"must hold ForcePlate values, but is {plates!r:.200}.")
    if not hasattr(motion, "keys"):
        raise InputError.of("motion", f'must map names to arrays, as in {{"theta1": angles}}, but is {motion!r:.80}.')
    model = actuated(checked_system(system), tuple(dict.fromkeys(plate.link for plate in plates)), motion.keys())
    places, others = _measurements(model, t, motion, unit, inputs or {})
    own = replace(model.system, signals={name: x for name, x in model.system.signals.items() if name not in others})
    own, named = prepared(own, params, inputs)
    _warn_of_idle_inputs(model, own, [*named, *others])
    require_memory(32.0 * len(t) * len(own.names), f"{len(t):,} samples", "Use a part of the record.", key="t")

    smoother, values = Smoother(t, cutoff, "the motion"), shared_values(own, named)
    seen = complete(np.column_stack(list(places.values())))
    smoother.stretches(seen)
    raw = _at_rest(own, t[seen], values)
    places, start = {name: x[seen] for name, x in places.items()}, plain_starts(own, "guess", guess)
    if own.equations.constraints:
        start = first_pose(own, raw.t[0], start, places, named).states[0]
    fit = PoseFit(raw, places, start)
    coordinates = fit.independent()
    track, reliable = smoother.at(t, _spread(fit.of(coordinates), seen), order=2)
    loads, clear = _loads(model, smoother, others, plates)
    kept = complete(np.column_stack([track[0], *loads.values()]))
    if kept.sum() < 2:
        raise InputError("there is no time at which the motion and the forces are all known.", key="motion")

    states, accelerations = track_of(own.structure, coordinates, track[:, kept])
    samples = _posed(_at_rest(own, t[kept], values), fit, raw.t, states)
    samples = _with_friction(model, _loaded(samples, {name: x[kept] for name, x in loads.items()}))
    efforts = chosen(samples, list(accelerations), model.efforts, model.carried, driven and as_list(driven), places)
    unknowns = [*(effort.input for effort in efforts), *model.carried]
    found, dead = solved(samples, list(accelerations), unknowns, np.column_stack([*accelerations.values()]))
    samples = samples.with_inputs(unknowns, found)

    _require_taut(samples)
    _warn_of_whole_turns(samples)
    _warn_of_gaps(smoother, seen, kept)
    if cutoff is None:
        _warn_of_noise(smoother, _spread(fit.of(coordinates), seen), track[2, reliable], coordinates, own)
    if dead.any():
        problem = f"{listing(each.joint for each in efforts)} passes a dead point at t = {spans(samples.t, dead)}"
        warn(f"{problem}, where no finite effort there can drive it. Name another joint in driven.")
    columns, units, drives = _columns(model, samples, efforts, found, kept, smoother)
    for link, names in model.loads.items():
        joint, tip = (np.column_stack([columns[f"{link}.{end}_{x}"][kept] for x in "xy"]) for end in ("joint", "tip"))
        warn_if_far(link, samples.t, np.column_stack([loads[name][kept] for name in names]), joint, tip)
    reliable &= clear & kept
    reliable[kept] &= ~dead
    outer = tuple(name for name, x in model.reported.items() if name != x and units[name] == "N")
    return InverseDynamics(
        t, units, reliable, _in_words(cutoff), fit.misses, columns, drives, tuple(fit.coordinates), outer
    )


def measurable(model: Actuated) -> list[str]:
    """The names that `motion` may have: positions, states that are neither those nor rates, and most inputs."""
    own, sought = model.system, {*model.carried, *(effort.motor for effort in model.efforts)}
    return [*_placing(own), *_inner(own), *(name for name in own.inputs if not is_hidden(name) and name not in sought)]


def _inner(system: System) -> list[str]:
    moving = {*system.structure.positions, *system.structure.speeds}
    return [name for name in system.states if name not in moving]


def _placing(system: System) -> list[str]:
    """The states and outputs that depend on nothing but the positions, the time and the parameters."""
    outputs, positions = system.equations.outputs, system.structure.positions
    rows, states = outputs.jac_sparsity(0, 1).get_triplet()
    moving = {row for row, state in zip(rows, states, strict=True) if system.states[state] not in positions}
    moving |= set(outputs.jac_sparsity(0, 3).row())
    return [*positions, *(name for row, name in enumerate(system.outputs) if row not in moving and not is_hidden(name))]


def _measurements(
    model: Actuated, t: Floats, motion: Mapping[str, ArrayLike], unit: str | None, inputs: Inputs
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Those that place the links; and the others, which are inputs and such states as a muscle's activation."""
    system, structure = model.system, model.system.structure
    if unit not in (None, "rad", "deg"):
        raise unknown("unit", unit, ["rad", "deg"], key="unit")
    known, placing, inner = measurable(model), _placing(system), _inner(system)
    for name in (*motion.keys(), *inputs):
        if name in (*system.states, *system.outputs, *system.inputs) and name not in known:
            raise InputError.of(name, "is worked out from the positions, so it cannot be given. Leave it out.")
    require_known("position or input", motion.keys(), known, key="motion")
    if missing := [name for name in inner if name not in motion]:
        cure = "Give it too, or leave out the part that has it. For the ground's force, use a ForcePlate."
        raise InputError(f"the positions do not tell the state {listing(missing)}. {cure}", key="motion")
    given = {name: checked_samples(name, motion[name], t) for name in known if name in motion}
    turns = [name for name in structure.turns if name in given]  # These are not unwrapped one by one.
    given |= {
        name: in_radians(name, x, t, unit) for name, x in given.items() if system.is_angle(name) and name not in turns
    }
    given |= {name: np.radians(given[name]) for name in turns if unit == "deg"}
    given = as_followed(structure, "motion", given)
    if not (places := {name: x for name, x in given.items() if name in placing}):
        raise InputError.of("motion", f"has no position. Give some, such as {listing(structure.positions)}.")
    return places, {name: x for name, x in given.items() if name not in places}


def _warn_of_idle_inputs(model: Actuated, system: System, given: Sequence[str]) -> None:
    """A force of zero is no force. But a motor at zero volts is a brake, and a muscle at rest is a spring."""
    usual = {*given, *model.carried, *system.structure.disturbances}
    idle = [name for name in system.inputs if system.units.get(name, "") == "V" and name not in usual]
    if idle := [name for name in idle if not system.defaults[name]]:
        warn(f"{listing(idle)} is taken as 0, so the torques also overcome that motor's braking. Leave the motor out.")


def _spread(values: Floats, rows: Bools) -> Floats:
    """With NaN in the other rows."""
    whole = np.full((len(rows), *values.shape[1:]), np.nan)
    whole[rows] = values
    return whole


def _at_rest(system: System, t: Floats, values: Floats) -> Samples:
    """At its start, with each signal on the piece for that time, and every constraint holding."""
    rows, many = np.tile([*system.start, *[0.0] * len(system.modes)], (len(t), 1)), np.tile(values, (len(t), 1))
    if system.modes:
        timed = ~system.slips & ~np.isin(system.modes, system.structure.loose_modes)
        rows[:, len(system.states) :] = settled_rows(system, t, rows, many)[:, len(system.states) :] * timed
    return Samples(system, t, rows, many)


def _loads(
    model: Actuated, smoother: Smoother, others: Mapping[str, Floats], plates: Sequence[ForcePlate]
) -> tuple[dict[str, Floats], Bools]:
    """The filtered inputs and inner states, by name; and the times that are clear of their ends."""
    t, loads, clear = smoother.t, dict[str, Floats](), np.ones(len(smoother.t), dtype=bool)
    for name, samples in others.items():
        smooth, inside = replace(smoother, what=name).at(t, samples[:, None])
        loads[name], clear = smooth.ravel(), clear & inside
    for plate in plates:
        wrench, inside = plate._at(t, smoother.cutoff)
        loads |= {name: loads.get(name, 0) + x for name, x in zip(model.loads[plate.link], wrench.T, strict=True)}
        clear &= inside
    return loads, clear


def _posed(samples: Samples, fit: PoseFit, fitted_at: Floats, given: Mapping[str, Floats]) -> Samples:
    """With the `given` states, and the other links assembled to suit them."""
    system, rows = samples.system, samples.rows.copy()
    guesses = {name: np.interp(samples.t, fitted_at, x) for name, x in zip(fit.coordinates, fit.poses.T, strict=True)}
    for name, x in {**guesses, **given}.items():
        rows[:, system.states.index(name)] = x
    for part in in_parts(len(rows)) if system.equations.constraints else ():
        poses = Poses(system, samples.t[part], rows[part, : len(system.states)], samples.values[part])
        poses = poses.assembled({name: x[part] for name, x in given.items()}, guesses=0)
        if (broken := poses.strained(limit=1e-6)).any():
            where = f"at t = {samples.t[part][broken][0]:.6g}, {poses.complaint(int(broken.argmax()))}"
            raise InputError(f"the linkage cannot follow the motion: {where}. Check its sizes.", key="motion")
        rows[part, : len(system.states)] = poses.states
    return replace(samples, rows=rows)


def _loaded(samples: Samples, loads: Mapping[str, Floats]) -> Samples:
    system, rows, values = samples.system, samples.rows.copy(), samples.values.copy()
    for name, x in loads.items():
        if name in system.states:
            rows[:, system.states.index(name)] = x
        else:
            values[:, system.positions[name]] = x
    return replace(samples, rows=rows, values=values)


def _with_friction(model: Actuated, samples: Samples) -> Samples:
    """Dry friction opposes each joint's speed. At rest it is left out, but must not lock the joint, as a zero would."""
    system, rows = samples.system, samples.rows.copy()
    for mode, effort in model.slips.items():
        speed = samples.outputs([effort.speed]).ravel()
        still = np.abs(speed) <= 1e-9 + 1e-4 * np.abs(speed).max()
        rows[:, len(system.states) + system.modes.index(mode)] = np.where(still, TIE, np.sign(speed))
        if (resting := still & np.roll(still, 1) & np.roll(still, -1)).mean() > 0.02:
            problem = f'"{effort.joint}" is at rest for t = {spans(samples.t, resting)}'
            warn(f"{problem}. Its dry friction is left out there, though it could bear any load up to its limit.")
    return replace(samples, rows=rows)


def _require_taut(samples: Samples) -> None:
    system = samples.system
    if not (loose := system.structure.loose_modes):
        return
    ties = system.equations.constraints.ties if system.equations.constraints else ()
    if len(loose) > sum(tie.one_sided and tie.in_rates for tie in ties):
        warn("a constraint that has a release is taken to hold throughout. Give only the record before it lets go.")
    modes = settled_rows(system, samples.t, samples.rows, samples.values)[:, len(system.states) :]
    if (slack := modes @ np.isin(system.modes, loose) > 0).any():
        raise InputError(f"a rope would have to push for t = {spans(samples.t, slack)}, so it cannot move so.")


def _warn_of_whole_turns(samples: Samples) -> None:
    """Markers and wrapped angles do not tell whole turns, but a joint's spring or stop feels them."""
    system, some = samples.system, samples.part(slice(None, None, -(-len(samples.t) // 50)))
    energy = [system.structure.energy or ""]
    measured = some.outputs(energy)
    for name in system.structure.angles if not system.equations.constraints else ():
        for turn in (-math.tau, math.tau):
            turned = replace(some, rows=some.rows + turn * (np.arange(some.rows.shape[1]) == system.states.index(name)))
            if (turned.outputs(energy) < measured - 1e-9 * (1 + np.abs(measured))).mean() > 0.5:
                problem = f"{name} winds a spring or stop by more than half a turn"
                warn(f"{problem}. If that is not meant, add {turn:+.4f} to it, or for markers give a nearer guess.")


def _warn_of_gaps(smoother: Smoother, seen: Bools, kept: Bools) -> None:
    t = smoother.t
    if len(holes := np.flatnonzero(np.diff(t) > smoother.longest_bridge)):
        first, last = t[holes[0] : holes[0] + 2]
        warn(f"there is no sample between t = {first:.6g} and {last:.6g} s, so the work is NaN from there.")
    if (bridged := kept & ~seen).any():
        warn(f"the motion has short gaps, which are interpolated, at t = {spans(t, bridged)}.")
    if not kept.all():
        warn(f"the motion or a force is not known for t = {spans(t, ~kept)}, so the results there are NaN.")


def _warn_of_noise(
    smoother: Smoother, raw: Floats, accelerations: Floats, names: Sequence[str], system: System
) -> None:
    """Angles are judged together, and so are lengths, since all that a still joint has is noise."""
    noise, sizes = smoother.noise_in_accelerations(raw), np.sqrt(np.mean(accelerations**2, axis=0))
    turning = np.array([system.is_angle(name) for name in names])
    for kind in (turning, ~turning):
        if kind.any() and noise[kind].max() > _NOISY * sizes[kind].max() + 1e-4:
            name, share = names[int((noise * kind).argmax())], min(noise[kind].max() / sizes[kind].max(), 1)
            problem = f"noise makes up about {share:.0%} of the acceleration of {name}, and so spoils the torques"
            warn(f"{problem}. Give a cutoff, in Hz, a little above the fastest part of the motion.")
            return


def _columns(
    model: Actuated, samples: Samples, efforts: Sequence[Effort], found: Floats, kept: Bools, smoother: Smoother
) -> tuple[dict[str, Floats], dict[str, str], tuple[Drive, ...]]:
    """All that the result has, with its units: first the efforts, then the states, and then the outputs."""
    system, table = samples.system, dict[str, tuple[Floats, str]]()
    outputs = _spread(samples.outputs([*model.reported.values(), *(each.speed for each in efforts)]), kept).T
    drives = tuple(Drive(x.joint, x.name, f"{x.joint}.power", f"{x.joint}.work", x.residual) for x in efforts)
    speeds = outputs[len(model.reported) :]
    for drive, effort, size, speed in zip(drives, efforts, _spread(found, kept).T, speeds, strict=False):
        table[drive.effort] = size, system.units.get(effort.input, "")
        table[drive.power], table[drive.work] = (size * speed, "W"), (_work(smoother, size * speed), "J")
    for name, x in zip(system.states, _spread(samples.rows, kept).T, strict=False):
        table[name] = x, system.units.get(name, "")
    for (name, output), x in zip(model.reported.items(), outputs, strict=False):
        table.setdefault(name, (x, system.units.get(output, "")))
        if name in model.works:
            table[model.works[name]] = _work(smoother, x), "J"
    table = {"t": (smoother.t, "s")} | table
    return {name: x for name, (x, _) in table.items()}, {name: unit for name, (_, unit) in table.items()}, drives


def _work(smoother: Smoother, power: Floats) -> Floats:
    """From the first time that is known. After a gap it is not known."""
    from scipy.integrate import cumulative_trapezoid

    t = smoother.t
    power = np.where(np.diff(t, prepend=t[0]) > smoother.longest_bridge, np.nan, power)
    first, work = int(np.isfinite(power).argmax()), np.full(len(t), np.nan)
    work[first:] = cumulative_trapezoid(power[first:], t[first:], initial=0)
    return work


def _in_words(cutoff: float | None) -> str:
    if cutoff is None:
        return "none"
    return f"zero-lag Butterworth, second order forward and backward, -3 dB at {cutoff:g} Hz, on motion and forces"

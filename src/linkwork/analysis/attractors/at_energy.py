"""Random starts of a mechanism that all have one energy."""

from dataclasses import replace

import numpy as np

from linkwork.analysis.measures import DECLARE
from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, count, finite, not_negative, require_memory, unknown, warn
from linkwork.solve import readout
from linkwork.solve.assembly.chart import Chart
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.job import Job

_CANDIDATES = 4000
# Under constraints: the least number of poses that wander, their steps, and the longest of those.
_WALKERS, _STEPS, _STRIDE = 100, 60, 0.5
# The share of the kinetic energy that may be lost or gained without a word.
_MOST_DRIFT = 0.01


def starts_at(job: Job, energy: float, at: str | None, orbits: int, seed: int) -> tuple[Floats, str]:
    """Where the coordinate `at`, by default the first, rises through zero. Also return that coordinate."""
    system = job.system
    structure, coordinates = system.structure, list(system.structure.motion_of)
    tied = system.equations.constraints
    if structure.loose_modes or (tied and tied.move):
        raise InputError("a section needs one energy, which a rope, a release or a motion in time would change.")
    if structure.quaternions:
        raise InputError("starts at a given energy are found for hinges and slides only. Give starts, and when.")
    if not (coordinates and (structure.energy or structure.energy_parts)) or system.modes:
        raise InputError(f"a section at a given energy needs a mechanism, without friction or signals. {DECLARE}")
    if (at := at or coordinates[0]) not in coordinates:
        raise unknown("coordinate", at, coordinates, key="at")
    random = np.random.default_rng(int(not_negative("seed", seed)))
    # The search for starts holds four candidates for each, in a few copies.
    size = 8.0 * 16 * count("orbits", orbits) * len(system.states)
    require_memory(size, f"{int(orbits):,} orbits", "Ask for fewer.", key="orbits")
    energy = finite("energy", energy)
    poses = (_walked if tied else _scattered)(job, energy, at, int(orbits), random)
    return _sped_up(job, poses, energy, at), at


def _energies(job: Job, states: Floats) -> Floats:
    """Kinetic and potential, as rows. Where only their sum is declared, the potential is that at rest."""
    structure = job.system.structure
    if structure.energy_parts:
        return readout.read_states(job, structure.energy_parts, states).T
    still = np.where([name in structure.at_rest for name in job.system.states], 0, states)
    total, potential = (readout.read_states(job, [str(structure.energy)], each)[:, 0] for each in (states, still))
    return np.array([total - potential, potential])


def strayed(job: Job, starts: Floats, *later: Floats) -> tuple[float, float] | None:
    """The range of the energy, after a warning, if the orbits did not keep it."""
    kinetic, energies = _energies(job, starts)[0].max(), _energies(job, np.vstack([starts, *later])).sum(axis=0)
    least, most = float(np.nanmin(energies)), float(np.nanmax(energies))
    if most - least <= _MOST_DRIFT * kinetic:
        return None
    warn(
        f"the energy ranges from {least:.6g} to {most:.6g} J, so this is not a section at one energy. "
        "Take away any damping, drag and inputs; or if there are none, tighten the tolerance."
    )
    return least, most


def _scattered(job: Job, energy: float, at: str, orbits: int, random: np.random.Generator) -> Floats:
    """Poses on the section that the energy can reach, moving in random directions."""
    states, motion_of = job.system.states, job.system.structure.motion_of
    place = list(motion_of).index(at)
    size, width = len(motion_of), len(states)  # Any other states, such as those of contacts, start at zero.
    positions, rates = (list(map(states.index, names)) for names in (motion_of, motion_of.values()))
    poses, lowest, centre = np.empty((0, width)), np.inf, np.zeros(size)
    for reach in np.pi * 0.6 ** np.arange(50):  # Close in on the lowest pose, for an energy just above it.
        trials = np.zeros((_CANDIDATES + 4 * orbits, width))
        trials[:, positions] = (centre + random.uniform(-reach, reach, (len(trials), size))) * (
            np.arange(size) != place
        )
        potential = np.where(_escape(job, trials, energy), np.inf, _energies(job, trials)[1])
        if potential.min() < lowest:
            lowest, centre = potential.min(), trials[potential.argmin(), positions]
        poses = np.vstack([poses, trials[potential < energy]])[:orbits]
        if len(poses) == orbits:
            break
    else:
        raise _too_low(energy, lowest)
    poses[:, rates] = random.normal(size=(orbits, size))
    return poses


def _escape(job: Job, poses: Floats, energy: float) -> Bools:
    """Whether each lies outside every well: farther out, the potential falls away with nothing to turn it back."""
    structure = job.system.structure
    straight = np.isin(job.system.states, [name for name in structure.motion_of if name not in structure.angles])
    if not straight.any():
        return np.zeros(len(poses), bool)
    outward = np.array([_energies(job, np.where(straight, far * poses, poses))[1] for far in np.geomspace(1, 1000, 40)])
    return (outward < energy).all(axis=0) & (outward[-1] < outward[0] - 1e3 * abs(energy))


def _walked(job: Job, energy: float, at: str, orbits: int, random: np.random.Generator) -> Floats:
    """The same under constraints. The poses wander from the start in short steps, so they stay on its branch."""
    system, rate_of, given = job.system, job.system.structure.rate_of, {at: np.zeros(())}
    positions, rates = (np.isin(system.states, list(names)) for names in (rate_of, rate_of.values()))
    first = Poses(system, 0.0, job.starts * ~rates, job.values[None])
    first = first.moved(given, first.values)
    first.require_assembled(given, "at")
    if not Chart(system, first.states[0], job.values, key="at").basis[system.states.index(rate_of[at])].any():
        raise InputError.of("at", f"is {at}, which the constraints keep from passing through zero. Choose another.")
    size, angles = max(orbits, _WALKERS), np.isin(system.states, system.structure.angles)
    poses = Poses(system, 0.0, first.states.repeat(size, axis=0), first.values.repeat(size, axis=0))
    potential = _energies(job, poses.states)[1]
    for _ in range(_STEPS):  # Those above the energy only go downhill.
        steps = random.uniform(-_STRIDE, _STRIDE, poses.states.shape) * random.uniform(size=(size, 1)) ** 2
        trials = replace(poses, states=poses.states + steps * positions).assembled(given, 0)
        found, turns = _energies(job, trials.states)[1], abs(trials.states - poses.states) * angles
        taken = ~trials.strained() & (found < np.maximum(potential, energy)) & (turns.max(axis=1) < 2 * _STRIDE)
        poses.states[taken], potential[taken] = trials.states[taken], found[taken]
    if not (low := poses.states[potential < energy]).size:
        raise _too_low(energy, potential.min())
    states = np.resize(low, (orbits, len(rates))) + random.normal(size=(orbits, len(rates))) * rates
    return Poses(system, 0.0, states, poses.values[:orbits]).assembled(given, 0).states


def _too_low(energy: float, lowest: float) -> InputError:
    return InputError.of("energy", f"is {energy:g} J, but the section cannot be reached below {lowest:.6g} J.")


def _sped_up(job: Job, poses: Floats, energy: float, at: str) -> Floats:
    """With `at` rising, and what the poses leave of the energy as motion."""
    place, motion_of = job.system.states.index, job.system.structure.motion_of
    rates = list(map(place, motion_of.values()))
    poses[:, rates] *= np.sign(poses[:, [place(motion_of[at])]])
    for _ in range(50):  # One round does it, unless the kinetic energy is not quadratic in the rates.
        kinetic, potential = _energies(job, poses)
        if np.allclose(kinetic, energy - potential, rtol=1e-10, atol=1e-13 * abs(energy)):
            return poses
        poses[:, rates] *= np.sqrt(abs((energy - potential) / kinetic))[:, None]
    raise InputError("no speeds give this energy. It must grow with them, as a kinetic energy does.", key="energy")

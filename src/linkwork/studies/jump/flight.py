"""The flight of Kimura's body, which the paper leaves out. Its joints lock at the lift-off."""

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.studies.jump.kimura import LINKS, SEGMENTS

MOMENTA = ("momentum1", "momentum2", "momentum3")
_POINTS = [f"{link}.{end}" for link in SEGMENTS for end in ("joint", "tip")]
_STEP = 0.002


def flight(push: Recording) -> dict[str, Floats]:
    """The mass centre, the joints and the tips, from the end of the push until one of them is back on the ground.

    Locking keeps the momentum and the angular momentum. Points in the plane are complex numbers here.
    """
    now = {name: column[-1] for name, column in push.columns.items()}
    centre, velocity = complex(now["com_x"], now["com_y"]), complex(now["vx"], now["vy"])
    arms = np.array([complex(now[f"{name}_x"], now[f"{name}_y"]) for name in _POINTS]) - centre
    lengths, masses, coms, inertias = np.transpose(LINKS)
    inertia = inertias.sum() + masses @ abs(arms[::2] + (arms[1::2] - arms[::2]) * coms / lengths) ** 2
    # The angles are absolute, so the sum of their momenta is the angular momentum about the ankle.
    spin = (sum(now[name] for name in MOMENTA) - masses.sum() * (centre.conjugate() * velocity).imag) / inertia
    gravity = push.system.params["gravity"]
    t = np.arange(_STEP, (velocity.imag + np.sqrt(velocity.imag**2 + 2 * gravity * centre.imag)) / gravity, _STEP)
    path = centre + velocity * t - 0.5j * gravity * t**2
    points = path + np.outer(arms, np.exp(1j * spin * t))
    aloft = np.logical_and.accumulate((points.imag >= 0).all(axis=0))
    columns = {"t": now["t"] + t}
    for name, place in zip(["com", *_POINTS], [path, *points], strict=True):
        columns |= {f"{name}_x": place.real, f"{name}_y": place.imag}
    return {name: column[aloft] for name, column in columns.items()}

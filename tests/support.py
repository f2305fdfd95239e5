"""Systems and readings that several test files use."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ellipj, ellipk

import linkwork as lw
from linkwork.solve import readout

SAMPLES = Path(__file__).with_name("samples")
LEVEL = [np.pi / 2, np.pi / 2, 0, 0]
PENDULUM = lw.chain([lw.Link.point(1, 1)])


def exact_swing(amplitude, t):
    """The angle and rate of a 1 m pendulum released from rest, by Jacobi's elliptic functions."""
    k, w = math.sin(amplitude / 2), math.sqrt(9.81)
    sn, cn, _, _ = ellipj(ellipk(k * k) - w * np.asarray(t), k * k)
    return np.stack([2 * np.arcsin(k * sn), -2 * k * w * cn], axis=-1)


def double_pendulum():
    return lw.chain([lw.Link.point(0.6, 0.5), lw.Link.point(0.5, 0.7)], gravity=9.8)


def oscillator(stiffness=1.0, **joint):
    """x'' = -stiffness x."""
    return lw.chain([lw.Link.slider(1.0, stiffness=stiffness, **joint)])


def rates(system, states, **options):
    """The compiled derivative at each of `states`."""
    states = np.array(states, dtype=float, ndmin=2)
    job = lw.simulate(system, states[0], until=1e-9, dt=1e-9, method="euler", **options)._job
    return readout.evaluate(job, None, [0], np.zeros((1, 1)), states[None])[0]


def command(*arguments, cwd=None, **options):
    line = [sys.executable, "-m", "linkwork", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd, timeout=600, **options)


def shared_file(name):
    """A real file that other people made, from a folder beside the project. The test is skipped without it."""
    path = Path(__file__).parents[2] / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs {name}, which is not part of the project")
    return path


def table_of(folder, content, **options):
    (folder / "table").write_bytes(content if isinstance(content, bytes) else content.encode())
    return lw.files.read_table(folder / "table", **options)

"""The vector maths against mpmath, in units of the last place."""

import math
import runpy
from pathlib import Path

import casadi as ca
import mpmath as mp
import numpy as np
import pytest

from linkwork.native.maths import coefficients
from linkwork.native.rowwise import RowWise

SAMPLES = 1500
random = np.random.default_rng(2)


def uniform(low, high):
    return random.uniform(low, high, SAMPLES)


def spread(low, high, signed=True):
    """Numbers spread evenly over the decades from 10^low to 10^high."""
    return 10 ** uniform(low, high) * (random.choice([-1, 1], SAMPLES) if signed else 1)


def near_quarter_turns(largest):
    with mp.workdps(50):
        return np.array([float(int(k) * mp.pi / 2) for k in random.integers(1, largest, SAMPLES)])


ANGLES = [uniform(-7, 7), spread(-30, 9), spread(9, 300), near_quarter_turns(100), near_quarter_turns(2**29)]
UNIT = [uniform(-1, 1), spread(-300, 0), 1 - spread(-15, 0, signed=False)]
GROWTH = [uniform(-2, 2), uniform(-709, 709), spread(-300, 1)]
DOMAINS = {
    "sin": [ANGLES],
    "cos": [ANGLES],
    "tan": [ANGLES],
    "exp": [[*GROWTH, uniform(-745, -700)]],
    "expm1": [GROWTH],
    "sinh": [GROWTH],
    "cosh": [GROWTH],
    "tanh": [[*GROWTH, uniform(-25, 25)]],
    "log": [[uniform(0.3, 3), 1 + spread(-15, -1), spread(-320, 308, signed=False)]],
    "log1p": [[uniform(-1, 3), spread(-30, 0), spread(-300, 300, signed=False)]],
    "asin": [UNIT],
    "acos": [UNIT],
    "atanh": [UNIT],
    "atan": [[uniform(-4, 4), spread(-300, 300)]],
    "asinh": [[uniform(-4, 4), spread(-20, 2), spread(-300, 300)]],
    "acosh": [[uniform(1, 4), 1 + spread(-15, 0, signed=False), spread(0, 300, signed=False)]],
    "atan2": [[uniform(-2, 2), spread(-150, 150)], [uniform(-2, 2), spread(-150, 150)]],
    "hypot": [[uniform(-2, 2), spread(-300, 300)], [uniform(-2, 2), spread(-300, 300)]],
    "power": [
        [uniform(0, 10), spread(-30, 30, signed=False), uniform(0.7, 1.42), uniform(-9, -0.1)],
        [uniform(-10, 10), uniform(-10, 10), uniform(-1950, 1950), np.round(uniform(-40, 40))],
    ],
}
SPECIAL = np.array([0.0, -0.0, 1, -1, 2, -2, 3, 0.5, -0.5, 5e-324, 1e308, -1e308, 800, -800, np.inf, -np.inf, np.nan])


def compiled(name, *columns):
    symbols = [ca.SX.sym(f"x{index}") for index in range(len(columns))]
    function = RowWise(ca.Function("f", symbols, [getattr(ca, name)(*symbols)]))
    return function(len(columns[0]), [column[:, None] for column in columns])[:, 0]


@pytest.mark.parametrize("name", DOMAINS)
def test_within_two_ulp(name):
    columns = [np.concatenate(parts) for parts in DOMAINS[name]]
    with mp.workprec(120):
        exact = [getattr(mp, name)(*map(mp.mpf, row)) for row in zip(*columns, strict=True)]
        errors = [abs(mp.mpf(y) - e) / math.ulp(float(e)) for y, e in zip(compiled(name, *columns), exact, strict=True)]
    assert np.max(np.array(errors, dtype=float)) <= 2


@pytest.mark.parametrize("name", DOMAINS)
def test_special_values_follow_numpy(name):
    columns = [grid.ravel() for grid in np.meshgrid(*[SPECIAL] * len(DOMAINS[name]))]
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*columns)
    found, known = compiled(name, *columns), ~np.isnan(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-15, atol=1e-323)
    if name != "sin":  # Which gives 0 for -0, to save an instruction where it counts most.
        assert np.array_equal(np.signbit(found[known]), np.signbit(expected[known]))


@pytest.mark.parametrize("name", ["sin", "tan", "exp", "log", "power", "atan2", "tanh"])
def test_same_bits_at_every_width(name, monkeypatch):
    # Shuffled, so that arguments for the slow path share vectors with the others.
    columns = [np.random.default_rng(0).permutation(np.concatenate(parts)) for parts in DOMAINS[name]]
    results = set()
    for lanes in (1, 2, 4, 8):
        monkeypatch.setenv("LINKWORK_LANES", str(lanes))
        results.add(compiled(name, *columns).tobytes())
    assert len(results) == 1


def test_the_committed_coefficients_are_the_scripts():
    with mp.workdps(15):  # The script raises mpmath's precision; this puts it back.
        source = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "fit_polynomials.py"))["source"]()
    assert source + "\n" == Path(coefficients.__file__).read_text()

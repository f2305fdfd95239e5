"""Random functions, made of the documented operations, give the same compiled as plain, at awkward numbers too."""

import itertools
import math
import random

import numpy as np
import pytest
from scipy import special

import linkwork as lw
from linkwork.model.tracing.traced_function import trace
from linkwork.model.tracing.user_function import UserFunction
from linkwork.solve import readout
from linkwork.solve.requests import still_job
from linkwork.solve.verification import machine_code

AWKWARD = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, -2.0, -3.0, 2.0, 0.5, -0.5, -1.5, 2.5, 7.0]

# A, B and C stand for numbers. With short binary fractions these are exact, so any may be fed to a jump.
# NumPy does not say which of 0 and -0 is the greater, nor what sign a NaN has, so neither is let show.
EXACT = """
A + B; A - B; A * B; A * -1; +A; A - A; (A + B) - B; A * 0; np.sign(A) * B; (A + A) - A; A // A; A / 4
A % B; A // B; A % 2; A // -2; divmod(A, 3)[1]
abs(A); np.fabs(A); np.sign(A); np.square(A); A ** 2; A ** 0; np.fmod(A, B); np.copysign(A, np.nan_to_num(B))
np.floor(A); np.ceil(A); np.trunc(A); np.rint(A); np.round(A); min(A, B); max(A, B, C); max([A, 0]) * 1.0
np.maximum(A, B) + 0.0; np.minimum(A, B) + 0.0; np.maximum(0, A) + 0.0; np.fmax(A, B) + 0.0; np.fmin(A, B) + 0.0
np.clip(A, -1, 2) + 0.0; np.clip(A, B, C) + 0.0; np.max([A, B, C]) + 0.0; np.array([A, B]).min() + 0.0
np.nan_to_num(A, posinf=8, neginf=-8); np.nan_to_num(np.array([A, B]), nan=2, posinf=1, neginf=0)[1]
np.heaviside(A, B); np.where(A, B, C); np.where(A < B, A, C); np.where(np.isnan(A), 1, A)
np.select([A > 1, B <= 0], [C, A], -1); np.interp(A, [-2, 0, 4], [1, 3, -1]) + 0.0
(A == A) * 1.0; (A != A) * 1.0; (A <= A) * 1.0; (A * A >= 0) * 1.0; (abs(A) >= 0) * 1.0; (A >= B) * C; (A != B) * 1.0
np.isnan(A) * 1.0; np.isinf(A) * 1.0; np.isfinite(A) * 1.0; math.isnan(A) * 1.0; (~(A < B)) * 1.0
((A < B) & (C > 0)) * 1.0; ((A < B) | (C > 0)) * 1.0; ((A < B) ^ (C > 0)) * 1.0; np.logical_and(A, B) * 1.0
np.logical_or(A, B) * 1.0; np.logical_xor(A, B) * 1.0; np.logical_not(A) * 1.0
np.any([A]) * 1.0; np.all(np.array([A, B]) > 0) * 1.0; np.sum(np.array([A, B, C]) > 0) * 1.0
float(-(np.array([A, B]) > 0).astype(int)[0]); float(-np.where(A > 0, 0, -3))
sum([A, B, C]); np.sum([A, B]) + 0.0; np.prod([A, B]); np.cumsum([A, B, C])[2]; np.diff([A, B])[0]
np.dot([A, B], [B, C]) + 0.0; (np.array([[1.0, -2.0], [0.5, 3.0]]) @ [A, B])[0] + 0.0
np.cross([A, B, C], [1, 2, -1])[1]; np.roll([A, B, C], 1)[0]; np.concatenate([[A], [1, B]])[2]
"""
# These raise on some of the numbers, where there is nothing to compare.
RAISING = """
math.floor(A); math.ceil(A); math.trunc(A); round(A); -math.ceil(A); math.floor(A) * -2; math.floor(A) & 1
math.floor(A) & 3; ~math.floor(A); math.floor(A) % -3; math.floor(A) // 2; math.fmod(A, 2); math.fabs(A)
math.copysign(1, math.ceil(A)); math.floor(A) ** 2
"""
# Nothing more is made of these. CasADi writes -a - b as -(a + b), which may be the other zero.
# The compiled sine of -0 is 0, which saves an instruction where speed matters most.
ROUNDED = """
-A; A / B; A / A; 1 / A; A * B / B; A ** 3; A ** -2; A ** B; 2 ** A; np.sqrt(A); np.sqrt(A) ** 2; np.cbrt(A); np.exp(A)
np.exp2(A); np.expm1(A); np.log(A); np.log(np.exp(A)); np.log2(A); np.log10(A); np.log1p(A); np.logaddexp(A, B)
np.sin(A) + 0.0; np.cos(A); np.tan(A); np.sin(A) ** 2 + np.cos(A) ** 2; np.arcsin(A); np.arccos(A); np.arctan(A)
np.arctan2(A, B); np.sinh(A); np.cosh(A); np.tanh(A); np.arcsinh(A); np.arccosh(A); np.arctanh(A); np.hypot(A, B)
np.radians(A); np.degrees(A); np.reciprocal(A); np.sinc(A) + 2; special.erf(A); special.expit(A)
np.linalg.norm([A, B]); np.linalg.norm([A, B], 1); np.linalg.norm([A, B], -np.inf); math.atan2(A, B); math.tanh(A)
math.hypot(A, B); math.erf(A); math.atan(A); np.mean([A, B, C]) + 0.0
"""
# Each changes the array w, which has four elements.
IN_PLACE = """
w[1] = A; w[2] += A; w *= A; w -= w[::-1]; w[:2] = A, 2; w[::2] = w[1::2]; w[[0, 3]] = B; w.fill(2); w[3] = A > 0
np.put(w, [0, 2], [3, -1]); np.put(w, 1, A); np.copyto(w, 1.5); np.copyto(w, [A, B, C, 0]); w.flat[2] = C
np.fill_diagonal(w.reshape(2, 2), -2); np.fill_diagonal(w.reshape(2, 2), A); np.ravel(w)[0] = B; w.T[1] = 4
np.reshape(w, (2, 2))[1, 0] = 5; np.transpose(w.reshape(2, 2))[0, 1] = A; np.flip(w)[0] = -1; np.asarray(w)[1] = C
np.split(w, 2)[1][0] = 6; np.atleast_2d(w)[0, 3] = 0.5; np.add(w, A, out=w); np.multiply(w, -1, w); np.copy(w)[0] = 9
np.putmask(w, [True, False, False, True], 3); np.array(w)[2] = 9; w = np.zeros(4); w = np.ones_like(w)
"""


def listed(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(";")]


def filled(template, operands):
    chosen = dict(zip("ABC", operands, strict=True))
    return "".join(chosen.get(letter, letter) for letter in template)


def random_source(seed):
    """Each value is made from earlier ones, and all are returned."""
    draw = random.Random(seed)
    exact, results, lines = ["y[0]", "y[1]", "y[2]"], [], ["w = np.zeros(4)"]
    kinds = [EXACT] * 4 + [IN_PLACE] * 3 + [ROUNDED] * 2 + [RAISING] * (seed % 3 == 0)
    for number in range(24):
        kind = draw.choice(kinds)
        code = filled(draw.choice(listed(kind)), draw.choices(exact, k=3))
        if kind is IN_PLACE:
            lines.append(code)
            code = "np.dot(w, [1, 2, 4, 8]) + 0.0" if draw.random() < 0.5 else f"w[{draw.randrange(4)}]"
        lines.append(f"v{number} = np.float64({code})")
        results.append(f"v{number}")
        exact += [f"v{number}"] * (kind is not ROUNDED)
    return "def f(t, y):\n" + "".join(f"    {line}\n" for line in [*lines, f"return [{', '.join(results)}]"]), results


def assert_same(compiled, plain, describe):
    close = np.isclose(compiled, plain, rtol=1e-12, atol=1e-300, equal_nan=True)
    same = close & ((plain != 0) | (np.signbit(compiled) == np.signbit(plain)))
    if not same.all():
        row, column = np.argwhere(~same)[0]
        pytest.fail(f"{describe(row, column)}: compiled {compiled[row, column]}, but plain {plain[row, column]}")


def compare(source, results, points):
    """Without the checks that would have the function called instead."""
    scope = {"np": np, "math": math, "special": special}
    exec(source, scope)
    function = UserFunction(scope["f"], lambda flat: (flat[0], flat[1:]), ("t", "a", "b", "c"), 3, len(results))
    formula = trace(function, np.zeros(4), span=None)
    assert formula.tape, f"{formula.obstacle.reason}\n{source}"
    plain = {}
    for point in points:
        with np.errstate(all="ignore"):
            try:
                plain[len(plain)] = (0, *point), np.array(scope["f"](0.0, np.array(point)), dtype=float)
            except (ValueError, OverflowError):
                continue
    rows, expected = map(np.array, zip(*plain.values(), strict=True))
    compiled = machine_code(formula.tape, rows)[:, : len(results)]
    assert_same(compiled, expected, lambda row, column: f"{source}\n{results[column]} at {rows[row, 1:]}")
    return len(rows)


@pytest.mark.parametrize("templates", [EXACT, RAISING, ROUNDED], ids=["exact", "raising", "rounded"])
def test_each_operation_at_every_pair_of_awkward_numbers(templates):
    results = [filled(each, ["y[0]", "y[1]", "y[2]"]) for each in listed(templates)]
    points = [(a, b, AWKWARD[n % 14]) for n, (a, b) in enumerate(itertools.product(AWKWARD, repeat=2))]
    assert compare(f"def f(t, y): return [{', '.join(results)}]", results, points) >= 180


@pytest.mark.parametrize("seed", range(40))
def test_random_functions(seed):
    draw = random.Random(seed)
    points = [draw.choices(AWKWARD, k=3) for _ in range(120)]
    assert compare(*random_source(seed), points) >= 10


TEXTS = {
    "max(0, a) + 1": lambda a, b: np.maximum(0, a) + 1,
    "min(a, b) + 1": lambda a, b: np.minimum(a, b) + 1,
    "clip(a, -1, b) + 1": lambda a, b: np.clip(a, -1, b) + 1,
    "max(0, sqrt(-1))": lambda a, b: a * np.nan,
    "1 if a != a else 2": lambda a, b: np.where(np.isnan(a), 1, 2),
    "1 + (a == a) + 2*(a^2 >= 0)": lambda a, b: 1 + 3 * ~np.isnan(a),
    "1 + 0*a": lambda a, b: 1 + 0 * a,
    "1 + (b - b)": lambda a, b: 1 + (b - b),
    "1 + (1 if a > 0 else 0) * b": lambda a, b: 1 + np.where(a > 0, 1, 0) * b,
    "a / a": lambda a, b: a / a,
    "sqrt(a)^2 + 1": lambda a, b: np.sqrt(a) ** 2 + 1,
    "a % b": np.remainder,
    "sign(a)": lambda a, b: np.sign(a),
}


def test_text_has_numpys_meaning():
    system = lw.ode({"a": "0", "b": "0"}, outputs={f"o{n}": text for n, text in enumerate(TEXTS)})
    points = np.array(list(itertools.product(AWKWARD, repeat=2)))
    states = np.pad(points, ((0, 0), (0, len(system.modes))))
    with np.errstate(all="ignore"):
        expected = np.column_stack([each(*points.T) for each in TEXTS.values()])
    compiled = readout.read_states(still_job(system), system.outputs, states)
    assert_same(compiled, expected, lambda row, column: f"{list(TEXTS)[column]} at {points[row]}")

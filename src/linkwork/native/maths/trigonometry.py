"""Vector sine, cosine and tangent, and their inverses, each within 2 ulp."""

import math
from collections.abc import Sequence

from linkwork.native.ir.builder import Builder
from linkwork.native.ir.values import Value, any_of, copysign, fma, horner, select
from linkwork.native.maths.coefficients import ATAN, COS, HALF_PI, SIN
from linkwork.native.maths.double_double import Pair, choose
from linkwork.native.maths.libm import libm, patched

# Adding this to a double rounds it to a whole number, and leaves that number in the low bits.
ROUNDER = 1.5 * 2**52
# Three doubles of pi / 2 are enough below this; libm reduces the rest.
_HUGE = 2.0**30
_SIGN_BIT = -(2**63)
# Up to this angle, these terms of the sine's and the cosine's series are enough.
_NEAR = 1 / 16
_NEAR_SIN, _NEAR_COS = (-1 / 6, 1 / 120, -1 / 5040), (-1 / 2, 1 / 24, -1 / 720, 1 / 40320)


def _reduced(x: Value) -> tuple[Value, Value, Value]:
    """Write x = k pi / 2 + r. Return k's low bits, -k, and r with the leading double of pi / 2 taken out exactly."""
    shifted = fma(x, 2 / math.pi, ROUNDER)
    minus_k = ROUNDER - shifted
    return shifted.to_bits(), minus_k, fma(minus_k, HALF_PI[0], x)


def _in_halves(z: Value, z2: Value, c: Sequence[float]) -> Value:
    """Horner's rule on pairs of terms: the same work but for z2, and a shorter chain to wait on."""
    return horner(z2, [fma(z, c[index + 1], c[index]) for index in range(0, len(c), 2)])


def _sine_and_cosine(x: Value) -> tuple[Value, Value]:
    quadrant, minus_k, r = _reduced(x)
    r = fma(minus_k, HALF_PI[2], fma(minus_k, HALF_PI[1], r))
    z = r * r
    z2 = z * z
    sine = fma(r * z, _in_halves(z, z2, SIN), r)
    cosine = fma(z2, _in_halves(z, z2, COS), fma(z, -0.5, 1.0))
    odd = (quadrant & 1) != 0
    sine, cosine = select(odd, cosine, sine), select(odd, -sine, cosine)
    flip = (quadrant << 62) & _SIGN_BIT
    return (sine.to_bits() ^ flip).from_bits(), (cosine.to_bits() ^ flip).from_bits()


def sines_and_cosines(angles: Sequence[Value]) -> list[tuple[Value, Value]]:
    """The sine and cosine of each angle. They share one test for huge arguments, and so one branch."""
    code = Builder.of(angles[0])
    results = [[code.local(value) for value in _sine_and_cosine(x)] for x in angles]
    with code.when(code.anywhere(any_of(abs(x) > _HUGE for x in angles)), rare=True):
        for x, pair in zip(angles, results, strict=True):
            for name, result in zip(("sin", "cos"), pair, strict=True):
                result.put(select(abs(x) > _HUGE, libm(name, x), result.value))
    return [(sine.value, cosine.value) for sine, cosine in results]


def sines_and_cosines_near(angles: Sequence[Value], anchors: Sequence[Sequence[Value]]) -> list[tuple[Value, Value]]:
    """The same in half the work, by turning each anchor: an angle close by, with its sine and cosine.

    The error is that of the anchor, so it is not relative near a zero. An angle that is too far gets the full work.
    """
    code = Builder.of(angles[0])
    turns = [x - anchor[0] for x, anchor in zip(angles, anchors, strict=True)]
    results = []
    for turn, (_, sine, cosine) in zip(turns, anchors, strict=True):
        z = turn * turn
        across, along = fma(turn * z, horner(z, _NEAR_SIN), turn), z * horner(z, _NEAR_COS)
        turned = fma(cosine, across, fma(sine, along, sine)), fma(-sine, across, fma(cosine, along, cosine))
        results.append([code.local(value) for value in turned])
    far = [~(abs(turn) <= _NEAR) for turn in turns]  # So is an anchor that is NaN, in a branch that was not taken.
    with code.when(code.anywhere(code.active(any_of(far))), rare=True):
        for is_far, pair, full in zip(far, results, sines_and_cosines(angles), strict=True):
            for result, value in zip(pair, full, strict=True):
                result.put(select(is_far, value, result.value))
    return [(sine.value, cosine.value) for sine, cosine in results]


def tan(x: Value) -> Value:
    quadrant, minus_k, leading = _reduced(x)
    r, low = Pair.product(minus_k, HALF_PI[1]).plus(leading)
    r, low = Pair.sum(r, fma(minus_k, HALF_PI[2], low))
    z = r * r
    sine = Pair.ordered_sum(r, fma(r * z, horner(z, SIN), low))
    cosine = Pair.ordered_sum(x.like(1.0), fma(z, horner(z, (-0.5, *COS)), -(r * low)))
    odd = (quadrant & 1) != 0
    ratio = choose(odd, cosine.negated(), sine).over(choose(odd, sine, cosine))
    return patched(select(x == 0.0, x, ratio.rounded()), abs(x) > _HUGE, "tan", x)


def _angle(rise: Pair, run: Pair, leftward: Value) -> Value:
    """The angle in [0, pi] of a point at height `rise`, and `run` to the right or left of the origin."""
    steep = rise.high > run.high
    small, large = choose(steep, run, rise), choose(steep, rise, run)
    # Past pi / 8, measure from the diagonal: atan(s / l) = pi / 4 + atan((s - l) / (s + l)).
    near_diagonal = small.high > large.high * math.tan(math.pi / 8)
    numerator = choose(near_diagonal, small.plus(large.negated()), small)
    ratio = numerator.over(choose(near_diagonal, small.plus(large), large))
    r, z = ratio.high, ratio.high * ratio.high
    rest = fma(r * z, horner(z, ATAN), fma(-z, ratio.low, ratio.low))
    quarters, way = select(near_diagonal, 0.5, 0.0), r.like(1.0)
    for mirrored, about in ((steep, 1.0), (leftward, 2.0)):
        quarters = select(mirrored, about - quarters, quarters)
        way = select(mirrored, -way, way)
    base = Pair.product(quarters, HALF_PI[0])
    return base.plus(Pair(r * way, fma(rest, way, quarters * HALF_PI[1]))).rounded()


def atan2(y: Value, x: Value) -> Value:
    angle = copysign(_angle(Pair.of(abs(y)), Pair.of(abs(x)), x < 0.0), y)
    size = abs(x) + abs(y)
    return patched(angle, (size < 1e-290) | (size > 1e290), "atan2", y, x)


def atan(x: Value) -> Value:
    return atan2(x, x.like(1.0))


def _complement(x: Value) -> Pair:
    """sqrt(1 - x^2), or NaN past 1."""
    return Pair.sum(1.0, x).times(Pair.sum(1.0, -x)).root()


def asin(x: Value) -> Value:
    return copysign(_angle(Pair.of(abs(x)), _complement(x), x < -1.0), x)


def acos(x: Value) -> Value:
    return _angle(_complement(x), Pair.of(abs(x)), x < 0.0)

"""Vector exponentials, logarithms, powers and hyperbolic functions, each within 2 ulp."""

import math
import struct
import sys

from linkwork.native.ir.values import Value, copysign, fma, horner, intrinsic, maximum, minimum, select, sqrt
from linkwork.native.maths.coefficients import ATANH, EXP, LN2, TWO_THIRDS
from linkwork.native.maths.double_double import Pair
from linkwork.native.maths.libm import patched
from linkwork.native.maths.trigonometry import ROUNDER

_ROOT_HALF_BITS = struct.unpack("q", struct.pack("d", math.sqrt(0.5)))[0]
_ONE_BITS = 1023 << 52


def _power_of_two(k: Value) -> Value:
    """2^k for a whole k between -1022 and 1023."""
    return ((k + (ROUNDER + 1023)).to_bits() << 52).from_bits()


def _exp_parts(x: Value, low: Value | None = None) -> tuple[Value, Value, Value]:
    """Return k, r and s with exp(x + low) = 2^k (1 + r + s), where r is exact and s is small beside it."""
    k = fma(x, 1 / math.log(2), ROUNDER) - ROUNDER
    r = fma(k, -LN2[0], x)
    tail = k * -LN2[1] if low is None else fma(k, -LN2[1], low)
    whole = r + tail
    return k, r, fma(whole * whole, horner(whole, (0.5, *EXP)), tail)


def exp(x: Value, low: Value | None = None) -> Value:
    k, r, s = _exp_parts(minimum(maximum(x, -746.0), 710.0), low)
    # Scaling in two halves reaches both overflow and the subnormals with no special case.
    half = fma(k, 0.5, ROUNDER) - ROUNDER
    return ((r + s) + 1.0) * _power_of_two(half) * _power_of_two(k - half)


def _expm1_pair(x: Value) -> Pair:
    """exp(x) - 1 for x up to 700."""
    k, r, s = _exp_parts(maximum(x, -700.0))
    scale = _power_of_two(k)
    return Pair.sum(*Pair.sum(scale, -1.0).plus(Pair.sum(r, s).scaled(scale)))


def expm1(x: Value) -> Value:
    return patched(copysign(_expm1_pair(x).high, x), x > 700.0, "expm1", x)


def sinh(x: Value) -> Value:
    m = _expm1_pair(abs(x))
    return patched(copysign(m.plus(m.over(m.plus(1.0))).rounded() * 0.5, x), abs(x) > 700.0, "sinh", x)


def cosh(x: Value) -> Value:
    e = _expm1_pair(abs(x)).plus(1.0)
    return patched(e.plus(1.0 / e.high).rounded() * 0.5, abs(x) > 700.0, "cosh", x)


def tanh(x: Value) -> Value:
    m = _expm1_pair(minimum(abs(x), 20.0) * 2.0)
    return copysign(m.over(m.plus(2.0)).rounded(), x)


def _octaves(x: Value) -> tuple[Value, Value]:
    """Write a positive, normal x as 2^k m, with m between sqrt(1/2) and sqrt(2)."""
    biased = (x.to_bits() + (_ONE_BITS - _ROOT_HALF_BITS)) >> 52
    m = (x.to_bits() + _ONE_BITS - (biased << 52)).from_bits()
    return (biased | x.like(2.0**52).to_bits()).from_bits() - (2.0**52 + 1023), m


def _irregular(x: Value) -> Value:
    """Zero, negative, subnormal, infinite or NaN."""
    return ~((x >= sys.float_info.min) & (x <= sys.float_info.max))


def log_of_regular(x: Value) -> Value:
    """The logarithm of a positive, normal number, through log m = 2 atanh s with s = (m - 1) / (m + 1)."""
    k, m = _octaves(x)
    f = m - 1.0
    s = f / (m + 1.0)
    z = s * s
    # 2 s is written as f - s f, so that the rounding of s touches only the smaller term.
    small = fma(s, fma(z, horner(z, (TWO_THIRDS[0], *ATANH)), -f), k * LN2[1])
    return fma(k, LN2[0], f + small)


def log(x: Value) -> Value:
    return patched(log_of_regular(x), _irregular(x), "log", x)


def _log_pair(x: Value) -> Pair:
    """The logarithm of a positive, normal number, to about 64 bits."""
    k, m = _octaves(x)
    s = Pair.of(m - 1.0).over(Pair.sum(m, 1.0))
    z = s.times(s)
    series = Pair.ordered_sum(x.like(TWO_THIRDS[0]), fma(z.high, horner(z.high, ATANH), TWO_THIRDS[1]))
    whole = Pair.product(k, LN2[0])
    total = Pair(whole.high, fma(k, LN2[1], whole.low)).plus(s.scaled(2.0)).plus(s.times(z).times(series))
    return Pair.ordered_sum(*total)


def _log1p_pair(u: Pair) -> Value:
    """log(1 + u), where 1 + u is positive and finite."""
    high, low = Pair.sum(*u.plus(1.0))
    logarithm, correction = _log_pair(high), low / high
    return select(abs(u.high) < 2.0**-60, u.rounded(), logarithm.high + (logarithm.low + correction))


def log1p(x: Value) -> Value:
    return patched(copysign(_log1p_pair(Pair.of(x)), x), _irregular(x + 1.0), "log1p", x)


def asinh(x: Value) -> Value:
    size = abs(x)
    square = Pair.product(size, size)
    excess = square.over(square.plus(1.0).root().plus(1.0)).plus(size)
    return patched(copysign(_log1p_pair(excess), x), ~(size < 1e150), "asinh", x)


def acosh(x: Value) -> Value:
    above = Pair.sum(x, -1.0)
    excess = above.times(Pair.sum(x, 1.0)).root().plus(above)
    return patched(_log1p_pair(excess), ~((x >= 1.0) & (x < 1e150)), "acosh", x)


def atanh(x: Value) -> Value:
    size = abs(x)
    excess = Pair.of(size + size).over(Pair.sum(1.0, -size))
    return patched(copysign(_log1p_pair(excess) * 0.5, x), ~(size < 1.0), "atanh", x)


def power(x: Value, y: Value) -> Value:
    """x^y. Zero and negative bases stay on the fast path, since contact laws meet them at every step."""
    size, is_zero = abs(x), x == 0.0
    high, low = _log_pair(size).times(Pair.of(y))
    result = exp(high, select(abs(high) < 1000.0, low, 0.0))
    result = select(is_zero, select(y > 0.0, 0.0, select(y < 0.0, math.inf, 1.0)), result)
    whole, half = intrinsic("floor", y) == y, y * 0.5
    result = select(whole & (intrinsic("floor", half) != half), copysign(result, x), result)
    result = select((x < 0.0) & ~whole, math.nan, result)
    return patched(result, (_irregular(size) & ~is_zero) | ~(abs(y) < 1e300), "pow", x, y)


def hypot(x: Value, y: Value) -> Value:
    square = fma(x, x, y * y)
    safe = ((square > 1e-290) & (square < 1e290)) | ((x == 0.0) & (y == 0.0))
    return patched(sqrt(square), ~safe, "hypot", x, y)

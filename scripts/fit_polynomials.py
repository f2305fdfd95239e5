"""Fit the polynomials of linkwork's vector maths, and write them to native/maths/coefficients.py.

Each is a Chebyshev interpolant, computed to 60 digits, of what is left of a function once its leading terms
are taken out. That is within a few per cent of the best possible error, and the leading terms stay exact.

    python scripts/fit_polynomials.py > src/linkwork/native/maths/coefficients.py
"""

import mpmath as mp

mp.mp.dps = 60
MARGIN = mp.mpf("1.001")  # A range reduction can land just outside its interval.
QUARTER_TURN = (mp.pi / 4 * MARGIN) ** 2
HALF_OCTAVE = mp.log(2) / 2 * MARGIN
LOG_RANGE = ((mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) * MARGIN) ** 2
ATAN_RANGE = (mp.tan(mp.pi / 8) * MARGIN) ** 2


def of_square(function):
    return lambda z: function(mp.sqrt(z))


# name: (the form that it completes, the function to fit, its interval, the number of coefficients)
FITS = {
    "SIN": ("sin r = r + r^3 P(r^2)", of_square(lambda r: (mp.sin(r) - r) / r**3), (0, QUARTER_TURN), 6),
    "COS": (
        "cos r = 1 - r^2 / 2 + r^4 P(r^2)",
        of_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
        (0, QUARTER_TURN),
        6,
    ),
    "EXP": (
        "exp r = 1 + r + r^2 / 2 + r^3 P(r)",
        lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3,
        (-HALF_OCTAVE, HALF_OCTAVE),
        10,
    ),
    "ATANH": (
        "2 atanh s = 2 s + 2 s^3 / 3 + s^5 P(s^2)",
        of_square(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5),
        (0, LOG_RANGE),
        8,
    ),
    "ATAN": ("atan r = r + r^3 P(r^2)", of_square(lambda r: (mp.atan(r) - r) / r**3), (0, ATAN_RANGE), 12),
}

# name: (the number, how many doubles it is split into)
SPLITS = {"HALF_PI": (mp.pi / 2, 3), "LN2": (mp.log(2), 2), "TWO_THIRDS": (mp.mpf(2) / 3, 2)}


def split(number, parts):
    doubles = []
    for _ in range(parts):
        doubles.append(float(number - mp.fsum(doubles)))
    return doubles


def table(name, comment, numbers):
    return "\n".join([f"\n# {comment}", f"{name} = (", *(f"    {float(each)!r}," for each in numbers), ")"])


def source():
    parts = ['"""Written by scripts/fit_polynomials.py. Coefficients rise from the constant term."""']
    for name, (form, function, interval, size) in FITS.items():
        parts.append(table(name, form, reversed(mp.chebyfit(function, interval, size))))
    for name, (number, size) in SPLITS.items():
        parts.append(table(name, f"A sum of {size} doubles", split(number, size)))
    return "\n".join(parts)


if __name__ == "__main__":
    print(source())

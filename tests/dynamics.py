"""Systems whose periodic motions are known."""

import numpy as np

import linkwork as lw

DRIVEN = lw.ode({"q": "v", "v": "-v/2 - sin(q) + A*cos(2*t/3)"}, params={"A": 1}, angles="q")
DUFFING = lw.ode({"x": "v", "v": "-0.1*v - x - 0.25*x^3 + 0.3*cos(w*t)"}, params={"w": 0.8})
MATHIEU = lw.ode({"x": "v", "v": "-(a - 2*q*cos(2*t))*x"}, params={"a": -1, "q": 1})
LINEAR = lw.ode({"x": "v", "v": "-c*v - x + cos(w*t)"}, params={"c": 0.2, "w": 1.5})
LORENZ = lw.ode({"x": "10*(y - x)", "y": "x*(rho - z) - y", "z": "x*y - 8/3*z"}, params={"rho": 28})
ROESSLER = lw.ode({"x": "-y - z", "y": "x + 0.2*y", "z": "0.2 + z*(x - c)"}, params={"c": 2.5})
VAN_DER_POL = lw.ode({"x": "v", "v": "mu*(1 - x^2)*v - x"}, params={"mu": 1})

# Of Garcia, Chatterjee, Ruina and Coleman (1998).
SIMPLEST_WALKER = lw.ode(
    {"a": "u", "b": "w", "u": "sin(a - s)", "w": "sin(a - s) + (u^2 - cos(a - s))*sin(b)"},
    params={"s": 0.009},
    events=lw.Event(
        "b - 2*a > 0 and a < -0.05",
        reset={"a": "-a", "b": "-2*a", "u": "cos(2*a)*u", "w": "cos(2*a)*(1 - cos(2*a))*u"},
    ),
)
STEP, GAIT_MULTIPLIER = 3.88246375, -0.190100 + 0.557599j
GAIT_EXPONENT = np.log(abs(GAIT_MULTIPLIER)) / STEP


def steady(w, c=0.2):
    """LINEAR's steady motion is the real part of this times exp(i w t)."""
    return 1 / (1 - w**2 + 1j * c * w)

"""The driven pendulum as others would solve it. Each diagram is as (amplitudes, periods, states)."""

import math

import numba
import numpy as np
from pynamicalsys import ContinuousDynamicalSystem
from scipy.integrate import DOP853, solve_ivp

DAMPING, RATE = 0.5, 2 / 3
PERIOD = 2 * math.pi / RATE
A, B, C, E3, E5 = (np.ascontiguousarray(getattr(DOP853, name)) for name in ("A", "B", "C", "E3", "E5"))
compiled = numba.njit(fastmath=True, error_model="numpy")


@compiled
def fixed_loop(amplitudes, start, periods, setting):
    """RK4 with so many steps in a period, and the forcing from a table."""
    dots, h = np.empty((len(amplitudes), periods, 2)), PERIOD / setting
    forcing = np.cos(RATE * h / 2 * np.arange(2 * setting + 1))
    for member, size in enumerate(amplitudes):
        x, v = start
        for period in range(periods):
            for n in range(setting):
                a1 = size * forcing[2 * n] - DAMPING * v - math.sin(x)
                v2 = v + h / 2 * a1
                a2 = size * forcing[2 * n + 1] - DAMPING * v2 - math.sin(x + h / 2 * v)
                v3 = v + h / 2 * a2
                a3 = size * forcing[2 * n + 1] - DAMPING * v3 - math.sin(x + h / 2 * v2)
                v4 = v + h * a3
                a4 = size * forcing[2 * n + 2] - DAMPING * v4 - math.sin(x + h * v3)
                x, v = x + h / 6 * (v + 2 * (v2 + v3) + v4), v + h / 6 * (a1 + 2 * (a2 + a3) + a4)
            x = (x + math.pi) % (2 * math.pi) - math.pi
            dots[member, period, 0], dots[member, period, 1] = x, v
    return dots


@compiled
def adaptive_loop(amplitudes, start, periods, setting):
    """DOP853 with that tolerance, which steps onto the end of each period."""
    dots, p, q = np.empty((len(amplitudes), periods, 2)), np.empty(12), np.empty(12)
    for member, size in enumerate(amplitudes):
        (x, v), proposed = start, 0.1
        for period in range(periods):
            t = 0.0
            while t < PERIOD - 1e-13:
                h = min(proposed, PERIOD - t)
                dx = dv = x5 = v5 = x3 = v3 = 0.0
                for i in range(12):
                    xi, vi = x, v
                    for j in range(i):
                        xi, vi = xi + h * A[i, j] * p[j], vi + h * A[i, j] * q[j]
                    p[i], q[i] = vi, size * math.cos(RATE * (t + C[i] * h)) - DAMPING * vi - math.sin(xi)
                    dx, x5, x3 = dx + B[i] * p[i], x5 + E5[i] * p[i], x3 + E3[i] * p[i]
                    dv, v5, v3 = dv + B[i] * q[i], v5 + E5[i] * q[i], v3 + E3[i] * q[i]
                fine, coarse = x5 * x5 + v5 * v5, x3 * x3 + v3 * v3
                error = h * fine / math.sqrt(2 * (fine + 0.01 * coarse) + 1e-300) / setting
                if error <= 1:
                    t, x, v = t + h, x + h * dx, v + h * dv
                if error > 1 or h == proposed:
                    proposed = h * min(6, max(0.3, 0.9 * (error + 1e-30) ** -0.125))
            x = (x + math.pi) % (2 * math.pi) - math.pi
            dots[member, period, 0], dots[member, period, 1] = x, v
    return dots


@compiled
def _rates(t, u, parameters):
    rates = np.empty(2)
    rates[0], rates[1] = u[1], parameters[0] * math.cos(RATE * t) - DAMPING * u[1] - math.sin(u[0])
    return rates


_SYSTEM = ContinuousDynamicalSystem(equations_of_motion=_rates, system_dimension=2, number_of_parameters=1)


def with_pynamicalsys(amplitudes, start, periods, setting):
    """It samples along straight lines between steps, so it is at its best with whole steps in a period."""
    _SYSTEM.integrator("rk4", time_step=PERIOD / setting)
    return np.array([_SYSTEM.stroboscopic_map(list(start), periods, PERIOD, [size])[:, 1:] for size in amplitudes])


def _variational(t, y):
    x, v, a, b, c, d = y
    stiffness = math.cos(x)
    pull = math.cos(RATE * t) - DAMPING * v - math.sin(x)
    return v, pull, c, d, -stiffness * a - DAMPING * c, -stiffness * b - DAMPING * d


def shooting(guess, tolerance):
    """The multipliers at an amplitude of 1, by Newton's method."""
    x = np.array(guess)
    for _ in range(50):
        end = solve_ivp(_variational, (0, PERIOD), [*x, 1, 0, 0, 1], "DOP853", rtol=tolerance, atol=tolerance).y[:, -1]
        miss, monodromy = end[:2] - x, end[2:].reshape(2, 2)
        if abs(miss).max() < 10 * tolerance:
            return np.sort(np.linalg.eigvals(monodromy))[::-1]
        x = x - np.linalg.solve(monodromy - np.eye(2), miss)
    raise RuntimeError("the shooting did not converge")

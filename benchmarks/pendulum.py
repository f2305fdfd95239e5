"""The double pendulum of the main example, reduced by hand as a peer's user would write it."""

from math import cos, sin

M1, M2, L1, L2, G = 0.5, 0.7, 0.6, 0.5, 9.8


def accelerations(theta1, theta2, omega1, omega2):
    s1, c1, s2, c2 = sin(theta1), cos(theta1), sin(theta2), cos(theta2)
    s, c = s1 * c2 - c1 * s2, c1 * c2 + s1 * s2
    first = -M2 * L2 * omega2 * omega2 * s - (M1 + M2) * G * s1
    second = L1 * omega1 * omega1 * s - G * s2
    inverse = 1 / (M1 + M2 * s * s)
    return (first - M2 * c * second) * inverse / L1, ((M1 + M2) * second - c * first) * inverse / L2


def derivative(t, y):
    theta1, theta2, omega1, omega2 = y.tolist()
    return [omega1, omega2, *accelerations(theta1, theta2, omega1, omega2)]

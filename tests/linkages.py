"""Linkages that several test files use, and their geometry by hand."""

import functools

import numpy as np

import linkwork as lw

CRANK, COUPLER, ROCKER, FRAME = 0.1, 0.35, 0.25, 0.3
ELBOW_UP = {"theta2": 2.0, "theta3": 3.0}


def four_bar(*constraints, gravity=9.81, **crank):
    links = [
        lw.Link.rod(CRANK, 1, name="crank", **crank),
        lw.Link.rod(COUPLER, 1, name="coupler"),
        lw.Link.rod(ROCKER, 1, name="rocker", parent="base", at=(FRAME, 0)),
    ]
    pins, points = [lw.Pin("knee", "coupler", "rocker")], [lw.Point("pen", "coupler", at=(0.2, 0.1))]
    return lw.chain(links, gravity=gravity, constraints=[*pins, *constraints], points=points)


@functools.cache
def crank_rocker():
    return four_bar(motor=True)


def four_bar_places(theta, crank=CRANK, rocker=ROCKER, side=1):
    """The crank's tip, the knee and the pen as complex numbers, where two circles meet."""
    tip = -1j * crank * np.exp(1j * np.asarray(theta))
    across = FRAME - tip
    along = (COUPLER**2 - rocker**2 + abs(across) ** 2) / (2 * abs(across))
    coupler = (along + side * 1j * np.sqrt(COUPLER**2 - along**2)) * across / abs(across)
    return tip, tip + coupler, tip + (0.2 + 0.1j) * coupler / COUPLER


def place(result, stem):
    return result[f"{stem}x"] + 1j * result[f"{stem}y"]

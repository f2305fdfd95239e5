"""Linkages whose tree alone is singular, and the load that a wheel takes from its slider."""

import numpy as np
import pytest

import linkwork as lw
from linkwork import Link


def test_a_massless_rod_pushes_a_piston_along_its_own_line():
    crank, rod, piston = 0.04, 0.14, 0.4
    links = [Link.rod(crank, 1), Link.rod(rod, 0), Link.slider(piston, parent="base", axis=np.pi)]
    engine = lw.chain(links, gravity=0, constraints=[lw.Pin("wrist", "link2", "link3")])
    run = lw.simulate(engine, lw.assemble(engine, {"theta1": 0, "omega1": 30}, guess={"theta2": 3}), 0.5, rtol=1e-8)
    angle, lean = run["theta1"], run["theta2"]
    lever = crank * np.sin(angle - lean) / np.cos(lean)  # The piston's travel for each radian of the crank.
    assert run["omega1"] == pytest.approx(30 / np.sqrt(1 + 3 * piston * lever**2 / crank**2), rel=1e-6)
    force = run["wrist.force_x"] + 1j * run["wrist.force_y"]
    assert (force * np.exp(-1j * lean)).real == pytest.approx(0, abs=1e-9)
    assert run["link2.reaction_x"] + 1j * run["link2.reaction_y"] == pytest.approx(-force)
    assert force[0] == pytest.approx(-1j * piston * 30**2 * crank * (1 - crank / rod))


def test_a_massless_link_that_is_free_to_move_is_refused():
    with pytest.raises(lw.InputError, match='nothing resists a change of omega2 in "link2"'):
        lw.chain([Link.rod(1, 1), Link.rod(1, 0)], constraints=[lw.Motion("hold", "link1", 0)])


def test_a_wheel_bears_the_weight_of_its_slider():
    links = [Link.slider(0, at=(0, 0.1), motor=True), Link.disc(0.1, 2)]
    run = lw.simulate(lw.chain(links, constraints=[lw.Wheel("tyre", "link2")]), until=1, inputs={"link1.force": 3})
    found = run[["v1", "tyre.normal", "tyre.traction", "link1.reaction_y", "link2.reaction_y"]][-1]
    assert found == pytest.approx([1, 2 * 9.81, -1, 0, 0])

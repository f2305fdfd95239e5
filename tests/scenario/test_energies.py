"""Scenarios that give a Lagrangian or a Hamiltonian."""

import numpy as np
import pytest

import linkwork as lw
from linkwork.lab.live import Live
from linkwork.lab.orders import ORDER
from linkwork.scenario.loading import open_scenario

PENDULUM = """
coordinates = "q"
forces.q = "torque"
points = {pivot = [0, 0], bob = ["l*sin(q)", "-l*cos(q)"]}
lines = [["pivot", "bob", "rod"]]
[params]
m = "10 g"
l = "30 cm"
g = 9.81
[inputs]
torque = "10 mN*m"
[start]
q = "30 deg"
"""
FILES = {
    "lagrangian": f'[lagrangian]\nexpression = "m*(bob.vx^2 + bob.vy^2)/2 - m*g*bob.y"{PENDULUM}',
    "hamiltonian": f'[hamiltonian]\nexpression = "q_momentum^2/(2*m*l^2) + m*g*bob.y"{PENDULUM}',
    "constrained": """
        [lagrangian]
        expression = "(u^2 + v^2)/2 - 9.81*y"
        coordinates = ["x", "y"]
        rates = ["u", "v"]
        constraints.rod = "x^2 + y^2 = l^2"
        [params]
        l = "50 cm"
        [start]
        x = "30 cm"
        u = "40 cm/s"
        [guess]
        y = -1
    """,
}


@pytest.fixture
def opened(tmp_path):
    def open_file(name, changes=None):
        (tmp_path / "a.toml").write_text(FILES[name], encoding="utf-8")
        return open_scenario(tmp_path / "a.toml", changes)

    return open_file


@pytest.mark.parametrize("name", ["lagrangian", "hamiltonian"])
def test_a_pendulum_with_units_moves_as_the_chain(opened, name):
    system = opened(name, {"l": "40 cm"}).system
    chain = lw.chain([lw.Link.point(0.4, 0.01, motor=True)], gravity=9.81)
    expected = lw.simulate(chain, [np.pi / 6, 0], until=2, inputs={"link1.torque": 0.01})
    assert lw.simulate(system, until=2)["q_rate"][-1] == pytest.approx(expected.final[1], abs=1e-6)
    assert system.structure.angles == ("q",)


def test_the_lab_pushes_a_hamiltonian_as_hard_as_its_lagrangian(opened):
    angles = []
    for live in (Live(opened("lagrangian")), Live(opened("hamiltonian"))):
        live.answer(ORDER.validate_python({"do": "push", "way": 1}))
        rows = live.answer(ORDER.validate_python({"do": "advance", "ticks": 10}))["rows"]
        angles.append(rows[-1][live.names.index("q")])
    assert angles[0] == pytest.approx(angles[1], abs=1e-6)


def test_a_constrained_start_is_assembled(opened):
    assert opened("constrained").system.start == pytest.approx([0.3, -0.4, 0.4, 0.3])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lagrangian.coordinates": ["q", "r"]}, 'lagrangian.expression: the mass matrix is singular.*"r"'),
        ({"lagrangian.forces.q": "2 *"}, "lagrangian.forces.q at column 4"),
        ({"lagrangian.points.bob": ["l"]}, "lagrangian.points.bob must be x and y"),
        ({"structure.angles": "z"}, 'structure.angles: unknown coordinate "z"'),
        ({"structure.energy": "q"}, r"structure.energy follows from the \[lagrangian\]"),
        ({"friction.q_rate": 1}, "one of the forces"),
        ({"equations.x": "1"}, "has both"),
    ],
)
def test_errors_have_their_place_in_the_file(opened, changes, message):
    with pytest.raises(lw.InputError, match=message):
        opened("lagrangian", changes)


def test_a_part_beside_a_lagrangian_is_named(tmp_path):
    spring = '[[spring]]\nname = "s"\nlink = "x"\ndamping = 1\n'
    (tmp_path / "a.toml").write_text(spring + '[lagrangian]\nexpression = "x_rate^2"\ncoordinates = ["x"]')
    with pytest.raises(lw.InputError, match=r"\[\[spring\]\] goes with \[\[link\]\].*, but .* by \[lagrangian\]"):
        lw.load(tmp_path / "a.toml")

"""What the examples offer in their comments runs, with the rest of the file as it stands."""

import numpy as np
import pytest

import linkwork as lw
from linkwork.scenario.loading import open_scenario
from linkwork.studies.kanto_pole.model import MOST_EXTENSIONS, SIZES


def run(example, changes, **options):
    scenario = open_scenario(example, changes)
    return lw.simulate(scenario.system, **scenario.document.run.given() | options)


@pytest.mark.parametrize("size", SIZES)
def test_each_size_of_kanto_is_balanced_at_the_examples_step(size):
    assert run("kanto", {"kanto.size": size}, until=10).outcome == lw.Outcome.REACHED_END


def test_the_residual_example_has_the_same_step():
    assert open_scenario("kanto-residual").document.run.dt == open_scenario("kanto").document.run.dt


@pytest.mark.parametrize("extensions", range(1, MOST_EXTENSIONS + 1))
def test_an_extended_kanto_starts_standing(extensions):
    plant = open_scenario("kanto-residual", {"extensions": extensions, "controller": "none"}).system
    assert np.sqrt(np.mean((np.array(plant.start)[1:9] - np.pi) ** 2)) < plant.params["fall"]


@pytest.mark.parametrize(
    ("example", "changes"),
    [
        *(("kanto-rigid", {"size": size, "controller": "lqr"}) for size in SIZES),
        ("blackburn", {"upper": "120 cm"}),
        ("cart-pole", {"theta2": "180 deg"}),
        ("double-pendulum", {"link2.damping": 0.01}),
        ("double-plate", {"link1.width": "10 cm"}),
        ("lorenz", {"rtol": 1e-12}),
    ],
)
def test_an_offered_option_runs_to_the_end(example, changes):
    assert run(example, changes).outcome == lw.Outcome.REACHED_END

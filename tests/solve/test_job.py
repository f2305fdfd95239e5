"""Giving a Job members."""

import numpy as np
import pytest

import linkwork as lw
from linkwork.model.system import MEMBER
from linkwork.solve.results import solve_all

DECAY = lw.ode(lambda t, x, u, p: [u[0] - p["k"] * x[0]], ["x"], inputs=["feed"], params={"k": 1.0})


@pytest.fixture(scope="module")
def pair():
    return lw.ensemble(DECAY, [[1], [2]], until=1, params={"k": [3, 4]}).job_with()


def noise_of(job):
    return job.values_of(np.arange(job.members))[:, job.context + MEMBER].tolist()


def test_new_members_repeat_the_old_in_turn_but_for_what_is_given(pair):
    k, feed = np.array([3, 4, 3]), np.array([5, 6, 7])
    final = solve_all(pair.with_members(3, {"feed": feed}), 1)[0]["x"]
    assert final == pytest.approx(feed / k + ([1, 2, 1] - feed / k) * np.exp(-k))
    final = solve_all(pair.with_members(2, {"x": np.array([8.0, 9.0])}), 1)[0]["x"]
    assert final == pytest.approx([8, 9] * np.exp(-k[:2]))
    assert pair.starts.tolist() == [[1], [2]]


def test_members_draw_their_own_noise_or_the_same_or_that_of_the_member_they_repeat(pair):
    crossed = pair.crossed({"feed": np.array([0.0, 1.0])})
    assert noise_of(pair.with_members(4, {})) == [0, 1, 2, 3]
    assert noise_of(crossed) == [0, 1, 0, 1]
    assert noise_of(crossed.crossed({"k": np.ones(2)})) == [0, 1] * 4
    assert noise_of(crossed.with_members(3, {}, noise=7)) == [7, 7, 7]


def test_a_stepper_with_too_many_members_is_refused_before_they_are_laid_out():
    with pytest.raises(lw.InputError, match="members would take"):
        lw.Stepper(DECAY, 0.1, members=10**13, params={"k": [2.0]})


def test_a_run_gives_its_derivatives_and_jacobians():
    run = lw.simulate(DECAY, [2], times=[0, 1], params={"k": 3})
    assert run.derivatives()[:, 0] == pytest.approx(-6 * np.exp([0, -3]))
    assert run.jacobians() == pytest.approx(np.full((2, 1, 1), -3))

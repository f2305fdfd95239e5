import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import linkwork as lw
from linkwork.learn.gym import Env, Task, VectorEnv

IDS = [f"linkwork/{name}-v0" for name in ("CartPole", "Kanto", "Jump")]


@pytest.mark.parametrize("name", IDS)
def test_each_environment_passes_gymnasiums_check(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.parametrize("name", IDS)
def test_a_seed_repeats_exactly_through_resets(name):
    envs = gymnasium.make_vec(name, 8)

    def play(seed):
        first, _ = envs.reset(seed=seed), envs.action_space.seed(0)
        steps = [envs.step(envs.action_space.sample())[:4] for _ in range(120)]
        assert any(terminated.any() for _, _, terminated, _ in steps)
        return np.hstack([first[0].ravel(), *(np.ravel(each) for step in steps for each in step)])

    assert np.array_equal(play(1), play(1))
    assert not np.array_equal(play(1), play(2))


def test_the_cart_pole_is_gymnasiums_own():
    ours, theirs = (gymnasium.make_vec(name, 20, "vector_entry_point") for name in (IDS[0], "CartPole-v1"))
    seen, _ = ours.reset(seed=0)
    theirs.reset(seed=0)
    fresh = np.ones(20, dtype=bool)
    for actions in np.random.default_rng(0).integers(0, 2, (100, 20)):
        theirs.state[:, fresh] = seen.T[:, fresh]
        fresh = theirs.prev_done.copy()
        (seen, *rest, _), (expected, *others, _) = ours.step(actions), theirs.step(actions)
        assert seen[~fresh] == pytest.approx(expected[~fresh], abs=1e-5)
        assert np.array_equal(rest, others)


def test_termination_is_told_from_truncation():
    system = lw.ode({"x": "u"}, inputs=["u"], events=lw.Event("x + 0.25", stop=True))
    env = Env(Task(system=system, period=0.1, actions={"u": (-1, 1)}, reward="x", terminate="x > 0.45", until=0.7))
    for action, expected in {
        0.0: (7, False, True),
        1.0: (5, True, False),
        -1.0: (3, True, False),
    }.items():
        env.reset()
        steps, flags = 0, (False, False)
        while not any(flags):
            steps, flags = steps + 1, env.step([action])[2:4]
        assert (steps, *flags) == expected
    with pytest.raises(lw.InputError, match="NaN"):
        env.step([np.nan])


def test_a_mask_resets_only_its_members():
    task = Task(system=lw.ode({"x": "u"}, inputs=["u"]), period=0.1, actions={"u": (-1, 1)}, reward="x", until=1)
    env = VectorEnv(task, 3)
    env.reset()
    env.step(np.ones((3, 1)))
    assert env.reset(options={"reset_mask": np.array([True, False, False])})[0][:, 0] == pytest.approx([0, 0.1, 0.1])

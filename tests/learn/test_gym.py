import copy
import pickle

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


def assert_alike(ours, theirs, steps, within=0.0):
    """Under the same random actions. Return how many episodes terminated, and how many were truncated."""
    ours.action_space.seed(0)
    endings = np.zeros(2)
    for _ in range(steps):
        actions = ours.action_space.sample()
        (seen, rewards, *flags, _), (expected, due, *others, _) = ours.step(actions), theirs.step(actions)
        assert seen == pytest.approx(expected, rel=0, abs=within)
        assert np.array_equal([rewards, *flags], [due, *others])
        endings += np.sum(flags, axis=1)
    return endings


@pytest.mark.parametrize("options", [None, {"low": 0.1, "high": 0.15}, {"high": 0}, {"low": 0.01, "high": 0.01}])
def test_the_cart_pole_starts_as_gymnasiums_own(options):
    ours, theirs = gymnasium.make(IDS[0]), gymnasium.make("CartPole-v1")
    for asked in ({"seed": 7, "options": options}, {}, {"options": options}):
        assert ours.reset(**asked)[0] == pytest.approx(theirs.reset(**asked)[0], abs=1e-8)


@pytest.mark.parametrize("seed", [3, [5, 1, 4, 1, 9, 2]])
def test_cart_poles_are_gymnasiums_own_through_many_episodes(seed):
    ours = gymnasium.make_vec(IDS[0], 6, max_episode_steps=12)
    theirs = gymnasium.make_vec("CartPole-v1", 6, "sync", max_episode_steps=12)
    asked = {"seed": seed, "options": {"low": -0.1, "high": 0.2}}
    assert ours.reset(**asked)[0] == pytest.approx(theirs.reset(**asked)[0], abs=1e-7)
    # More episodes for each member than it has drawn ahead. The observations are float32.
    assert (assert_alike(ours, theirs, 1700, within=1e-6) > 50).all()


def leaky_task():
    """All that an episode could pass on to the next is observed: the action, a parameter, noise and a delay line."""
    plant = lw.ode({"x": "u + push - k*x"}, inputs=["u", "push"], params={"k": 1.0, "goal": 0.0})
    pid = lw.control.PID(measure="x", drives="u", kp=1.0)
    loop = lw.control.close(plant, pid, period=0.05, delay=0.1, sensors={"x": lw.control.Sensor(noise=0.1)})
    observed = ["x", "push", "k", "goal", "u"]
    vary = {"x": (-1.1, 1.1), "k": (0, 1)}
    limits = {"terminate": "abs(x) > 1 or push > 1.8", "until": 0.6}
    return Task(system=loop, period=0.1, actions={"push": (-2, 2)}, observe=observed, reward="x", vary=vary, **limits)


def test_a_vector_of_any_task_is_a_sync_vector_of_single_ones():
    task = leaky_task()
    ours, theirs = VectorEnv(task, 5), gymnasium.vector.SyncVectorEnv([lambda: Env(task)] * 5)
    mask = np.array([True, False, False, True, False])
    for seed, options in [(1, {}), (None, {"reset_mask": mask}), (8, {"reset_mask": mask, "goal": (1, 2), "x": 0.5})]:
        first, expected = (each.reset(seed=seed, options=dict(options))[0] for each in (ours, theirs))
        assert np.array_equal(first, expected)
        assert assert_alike(ours, theirs, 250).all()


def test_the_step_after_an_ending_is_a_clean_start():
    system = lw.ode({"x": "u"}, inputs=["u"])
    task = Task(
        system=system, period=0.1, actions={"u": (-1, 1)}, observe=["x", "u"], reward=1, terminate="u > 0", until=9
    )
    envs = VectorEnv(task)
    envs.reset()
    assert envs.step([[1.0]])[2].all()
    seen, reward, terminated, truncated, _ = envs.step([[1.0]])
    assert (seen.tolist(), reward[0], terminated[0], truncated[0]) == ([[0, 0]], 0, False, False)


def test_options_last_for_one_episode():
    env = Env(leaky_task())
    x, _, k, goal, *_ = env.reset(seed=0, options={"x": 0.25, "k": (5, 6), "goal": 2})[0]
    assert (x, goal, 5 < k < 6) == (0.25, 2, True)
    _, _, k, goal, *_ = env.reset()[0]
    assert (goal, k < 1) == (0, True)
    with pytest.warns(lw.LinkworkWarning, match='option "gaol" .* ignores it. Did you mean "goal"'):
        env.reset(options={"gaol": 1})
    with pytest.raises(lw.InputError, match=r"options\.k must be \(lower, upper\)"):
        env.reset(options={"k": (1, 0)})


@pytest.mark.parametrize(
    ("keywords", "steps"),
    [
        ({}, 500),
        ({"max_episode_steps": 20}, 20),
        ({"max_episode_steps": 700}, 700),
        ({"max_episode_steps": -1}, None),
        ({"until": 14}, 700),
        ({"until": 1, "max_episode_steps": 700}, 50),
    ],
)
def test_an_episode_is_as_long_as_was_asked(keywords, steps):
    keywords = keywords | {"terminate": 0}
    single = gymnasium.make(IDS[0], **keywords)
    envs = [gymnasium.make_vec(IDS[0], 1, mode, **keywords) for mode in ("vector_entry_point", "sync")]
    for env in [single, *envs, *[gymnasium.make(single.spec)] * bool(steps)]:
        env.reset(seed=0)
        pushes = (np.full(env.action_space.shape, step % 2) for step in range(800))
        assert next((step for step, push in enumerate(pushes, start=1) if env.step(push)[3]), None) == steps


def coloured_columns(frame):
    return np.flatnonzero((frame[..., 2].astype(int) - frame[..., 0] > 60).any(axis=0))


def test_frames_show_the_cart_move_and_keep_it_in_view():
    env = gymnasium.make(IDS[0], render_mode="rgb_array_list", terminate=0)
    env.reset(options={"low": 0, "high": 0})
    for _ in range(45):
        x = env.step(1)[0][0]
    frames = env.render()
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {((400, 600, 3), "uint8")}
    assert (len(frames), env.metadata["render_fps"], x > 3) == (46, 50, True)
    assert coloured_columns(frames[15]).max() > coloured_columns(frames[0]).max() + 30
    assert all(75 < coloured_columns(frame).mean() < 580 for frame in frames)


def test_each_member_is_drawn_and_equations_too():
    envs = VectorEnv(leaky_task(), 2, "rgb_array")
    envs.reset(seed=0)
    first, second = envs.render()
    assert (coloured_columns(first).size > 0, np.array_equal(first, second)) == (True, False)
    with pytest.warns(lw.LinkworkWarning, match='made with render_mode="rgb_array"'):
        assert Env(leaky_task()).render() is None


def test_a_video_is_recorded(tmp_path):
    moviepy = pytest.importorskip("moviepy", reason="Gymnasium's RecordVideo needs moviepy")
    env = gymnasium.make(IDS[0], render_mode="rgb_array", max_episode_steps=10, terminate=0)
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")) as env:
        env.reset(seed=0)
        while not env.step(0)[3]:
            pass
    with moviepy.VideoFileClip(str(next((tmp_path / "videos").iterdir()))) as clip:
        assert (clip.fps, clip.duration, clip.size) == (50, pytest.approx(0.22, abs=0.021), [600, 400])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda given: pickle.loads(pickle.dumps(given))])
def test_a_copy_of_an_environment_goes_on_alike_and_on_its_own(duplicate):
    envs, env = gymnasium.make_vec(IDS[1], 3, render_mode="rgb_array"), gymnasium.make(IDS[0])
    envs.reset(seed=0)
    envs.step(envs.action_space.sample())
    frames, twins = envs.render(), duplicate(envs)
    assert np.array_equal(twins.render(), frames)
    assert assert_alike(envs, twins, 150).any()
    env.reset(seed=0)
    twin = duplicate(env)
    assert np.array_equal(*([each.step(1)[0], each.step(0)[0], each.reset()[0]] for each in (env, twin)))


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


@pytest.mark.parametrize("action", [-1, 2, np.int8(-1), np.uint8(2), 0.5, [0, 1]])
def test_an_action_that_is_no_choice_is_refused(action):
    env = gymnasium.make(IDS[0]).unwrapped
    env.reset()
    with pytest.raises(lw.InputError, match="must be a whole number below 2"):
        env.step(action)


def test_a_mask_resets_only_its_members():
    task = Task(system=lw.ode({"x": "u"}, inputs=["u"]), period=0.1, actions={"u": (-1, 1)}, reward="x", until=1)
    env = VectorEnv(task, 3)
    env.reset()
    env.step(np.ones((3, 1)))
    assert env.reset(options={"reset_mask": np.array([True, False, False])})[0][:, 0] == pytest.approx([0, 0.1, 0.1])

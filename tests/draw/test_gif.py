import matplotlib.style
import numpy as np
from PIL import Image, ImageSequence

import linkwork as lw
from linkwork.draw.scene.gif import write_gif


def played(path):
    with Image.open(path) as image:
        return np.array([np.array(frame.convert("RGB"), dtype=int) for frame in ImageSequence.Iterator(image)])


def test_a_player_shows_each_frame_though_only_the_changes_are_kept(tmp_path):
    colours = np.array([[0, 0.4, 0.8, 1], [0.8, 0.2, 0, 1]])
    paints, random = np.round(255 * np.vstack([colours, [[1, 1, 1, 1], [0, 0, 0, 1]]])), np.random.default_rng(0)
    frames = np.repeat(random.choice(paints, (1, 90, 120)), 60, axis=0).astype(np.uint8)
    for number in range(1, 60):
        spots = random.integers((90, 120), size=(number % 3 * 5, 2))
        frames[number:, *spots.T] = random.choice(paints, len(spots))
    write_gif(tmp_path / "a.gif", frames, 4 * np.arange(61), colours)
    np.testing.assert_array_equal(played(tmp_path / "a.gif"), frames[..., :3])
    write_gif(tmp_path / "first.gif", frames[:1], np.array([0, 4]), colours)
    assert (tmp_path / "a.gif").stat().st_size < 4 * (tmp_path / "first.gif").stat().st_size


def test_the_clock_shows_each_frames_own_time(tmp_path):
    """Nothing else moves, and the two runs overlap by half."""
    still = lw.chain([lw.Link.rod(1, 1)])
    runs = (lw.simulate(still, t0=t0, until=t0 + 2) for t0 in (11, 12))
    early, late = (played(lw.animate(run, tmp_path / "a.gif", fps=5, trace=False)) for run in runs)
    np.testing.assert_array_equal(early[5:], late[:5])
    assert len(np.unique(early, axis=0)) == 10


def test_the_clock_shows_on_a_dark_ground(tmp_path):
    with matplotlib.style.context("dark_background"):
        film = lw.animate(lw.simulate(lw.chain([lw.Link.rod(1, 1)]), until=1), tmp_path / "a.gif", fps=4, trace=False)
    assert len(np.unique(played(film), axis=0)) == 4

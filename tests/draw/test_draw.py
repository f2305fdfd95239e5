import imageio_ffmpeg
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image, ImageSequence
from support import LEVEL, double_pendulum

import linkwork as lw


@pytest.fixture(scope="module")
def run():
    return lw.simulate(double_pendulum(), LEVEL, until=1)


def delays(path):
    with Image.open(path) as image:
        return [frame.info["duration"] for frame in ImageSequence.Iterator(image)]


@pytest.mark.parametrize(("fps", "frames"), [(7, 7), (30, 30), (60, 50)])
def test_one_second_plays_in_one_second(run, fps, frames, tmp_path):
    found = delays(lw.animate(run, tmp_path / "a.gif", fps=fps))
    assert (sum(found), len(found)) == (1000, frames)
    assert min(found) >= 20  # Players slow down anything shorter.


def test_slow_motion(run, tmp_path):
    assert sum(delays(lw.animate(run, tmp_path / "a.gif", fps=5, speed=0.25))) == 4000


def test_mp4(run, tmp_path):
    frames, seconds = imageio_ffmpeg.count_frames_and_secs(lw.animate(run, tmp_path / "a.mp4", fps=60))
    assert (frames, seconds) == (60, pytest.approx(1, abs=0.04))


def test_frames_show_the_mechanism_to_scale_at_their_own_times(tmp_path):
    # Without gravity the bob circles once a second, so it should be at four points of a square.
    spin = lw.simulate(lw.chain([lw.Link.point(1, 1)], gravity=0), [0, 2 * np.pi], until=1)
    centres = []
    with Image.open(lw.animate(spin, tmp_path / "a.gif", fps=4, trace=False)) as image:
        for frame in ImageSequence.Iterator(image):
            blue = (abs(np.array(frame.convert("RGB"), dtype=int) - (0, 114, 178)) < 12).all(axis=-1)
            solid = np.lib.stride_tricks.sliding_window_view(blue, (9, 9)).all(axis=(2, 3))
            centres.append(np.argwhere(solid).mean(axis=0) @ [-1j, 1])
    spokes = np.array(centres) - np.mean(centres)
    assert abs(spokes[0]) > 100
    np.testing.assert_allclose(spokes / abs(spokes[0]), [-1j, 1, 1j, -1], atol=0.01)


def test_a_plot_shows_the_solution_between_steps_and_the_tip_to_scale(run, tmp_path):
    picture, angles, *_ = lw.plot(run, tmp_path / "a.png").axes
    t, theta2 = angles.lines[1].get_data()
    assert len(t) > 3 * len(run.t)
    np.testing.assert_allclose(theta2, run.at(t)["theta2"], atol=1e-12)
    assert picture.get_aspect() == 1
    np.testing.assert_allclose(picture.collections[-1].get_segments()[0][-1], run[["tip_x", "tip_y"]][-1], atol=1e-9)


def test_a_jump_in_an_input_is_drawn_upright(tmp_path):
    lag = lw.ode({"x": "u - x"}, inputs=["u"])
    run = lw.simulate(lag, until=300, inputs={"u": lw.signals.step(2, at=100)})
    t, u = lw.plot(run, tmp_path / "a.png", show=["u"]).axes[-1].lines[0].get_data()
    assert np.interp([99.98, 100], t, u) == pytest.approx([0, 2])


def test_runs_of_different_systems_and_lengths_overlay(run, tmp_path):
    other = lw.simulate(lw.load("double-plate"), until=0.5)
    cloud = lw.ensemble(double_pendulum(), np.add.outer([0.1, 0.2], LEVEL), until=1.5)
    labels = ["$\\frac{", "_under", "<b>", "=1+1"]
    figure = lw.plot([run, other, cloud], tmp_path / "a.svg", labels=labels, title="$5 and $6", show=["theta1"])
    assert [np.max(t[np.isfinite(y)]) for t, y in (line.get_data() for line in figure.axes[1].lines)] == [
        1,
        0.5,
        1.5,
        1.5,
    ]
    assert len(figure.axes[0].get_legend().get_texts()) == 4
    assert sum(delays(lw.animate([run, other, cloud], tmp_path / "a.gif", fps=4, labels=labels))) == 1500


def test_without_a_path_the_figure_is_pyplots(run):
    pyplot.switch_backend("Agg")
    assert lw.plot(run) is pyplot.gcf()
    pyplot.close()


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda run, folder: lw.animate(run, folder / "a.avi"), "unknown animation format"),
        (lambda run, folder: lw.animate(run, folder / "a.gif", fps=0), "fps must be above zero"),
        (lambda run, folder: lw.animate(run, folder / "a.gif", speed=1e-6), "25,000,000 frames"),
        (lambda run, folder: lw.animate(run, folder / "no" / "a.gif"), "cannot write"),
        (lambda run, folder: lw.plot(run, folder / "a.png", show=["enrgy"]), 'Did you mean "energy"'),
        (lambda run, folder: lw.plot([run, run], folder / "a.png", labels=["one"]), "list of 2"),
        (lambda run, folder: lw.plot(run.x, folder / "a.png"), "give a result of simulate"),
    ],
)
def test_bad_pictures_are_refused_and_leave_nothing(run, draw, words, tmp_path):
    with pytest.raises(lw.InputError, match=words):
        draw(run, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_exposure_without_a_trace_is_refused_with_the_cure(tmp_path):
    pole = lw.simulate(lw.studies.kanto(model="rigid"), until=0.1)
    with pytest.raises(lw.InputError, match="or give phase"):
        lw.plot(pole, tmp_path / "a.png", exposure=True)


def test_the_pose_follows_axes_that_are_made_logarithmic(tmp_path):
    run = lw.simulate(lw.ode({"x": "-x", "y": "-3*y"}), [100, 100], until=1)
    axes = lw.plot(run, tmp_path / "a.png", phase=["x", "y"]).axes[0]
    axes.set(xscale="log", yscale="log", xlim=(10, 200), ylim=(1, 200))
    axes.collections[-1].remove()  # The path.
    axes.figure.savefig(tmp_path / "a.png", dpi=axes.figure.dpi)
    x, y = axes.transData.transform(run.final)
    with Image.open(tmp_path / "a.png") as image:
        assert image.getpixel((int(x), image.height - int(y)))[:3] == (0, 114, 178)

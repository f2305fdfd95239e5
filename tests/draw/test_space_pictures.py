"""Scenes in space are drawn where a projection by hand puts them, with the nearer thing in front."""

import dataclasses
import math
import typing

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image, ImageSequence
from scipy.spatial.transform import Rotation

import linkwork as lw
from linkwork.draw.scene.frames import Camera
from linkwork.draw.scene.space import raster
from linkwork.draw.scene.space.kinds import KINDS
from linkwork.draw.scene.space.solids import BALL, CUBE, DRUM, hull_of, solid
from linkwork.model.scene import Kind, Shape

pytestmark = pytest.mark.xdist_group("space pictures")
RED, GREEN = "#FF0000", "#00FF00"
CIRCLING = ("x", "y", "z")
FRONT = {"azimuth": -math.pi / 2, "elevation": 0}


def showing(*shapes):
    """The point CIRCLING goes once round the unit circle at a height of 1, from +x, in a second."""
    outputs = {"x": "cos(2*pi*turns)", "y": "sin(2*pi*turns)", "z": "1"}
    return dataclasses.replace(lw.ode({"turns": "1"}, outputs=outputs), scene=shapes)


def sphere(centre, radius, colour):
    return Shape("sphere", centre, size=radius, colour=colour)


class Still:
    def __init__(self, *shapes, **viewpoint):
        figure = lw.plot(lw.simulate(showing(*shapes), until=1), **viewpoint)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        self.pixels = np.array(canvas.buffer_rgba(), dtype=int)[::-1, :, :3]
        self._to_pixels = figure.axes[0].transData

    def at(self, across, up):
        column, row = self._to_pixels.transform((across, up)).astype(int)
        return self.pixels[row, column]

    def places_of(self, channel):
        return self._to_pixels.inverted().transform(np.argwhere(pure(self.pixels, channel))[:, ::-1] + 0.5)


@pytest.fixture(autouse=True)
def _closed_figures():
    from matplotlib import pyplot

    yield
    pyplot.close("all")


def pure(pixels, channel):
    """Where it is some shade of red, for 0, or of green."""
    first, second = np.moveaxis(np.delete(pixels, channel, axis=-1), -1, 0)
    return (pixels[..., channel] > first + 60) & (abs(first - second) < 12)


def played(path):
    with Image.open(path) as image:
        return np.array([np.array(frame.convert("RGB"), dtype=int) for frame in ImageSequence.Iterator(image)])


@pytest.mark.parametrize(
    ("azimuth", "elevation", "expected"),
    [(-90, 0, (1, 3)), (0, 0, (2, 3)), (-90, 90, (1, 2)), (90, 30, (-1, 3 * 3**0.5 / 2 - 1)), (180, -30, (-2, 2.098))],
)
def test_a_sphere_is_a_circle_at_its_projection(azimuth, elevation, expected):
    angles = {"azimuth": math.radians(azimuth), "elevation": math.radians(elevation)}
    places = Still(sphere((1, 2, 3), 0.5, RED), sphere((0, 0, 0), 0.1, GREEN), **angles).places_of(0)
    assert (places.min(axis=0) + places.max(axis=0)) / 2 == pytest.approx(expected, abs=0.015)
    assert np.ptp(places, axis=0) == pytest.approx([1, 1], abs=0.03)


def test_a_rod_through_a_box_is_in_front_on_one_side_and_behind_on_the_other():
    box = Shape("box", (0, 0, 0), (1, 0, 0), 1.0, via=(0, 0.05, 0), colour=RED)
    rod = Shape("cylinder", (-1, -1, 0), (1, 1, 0), 0.1, colour=GREEN)
    front, back = Still(box, rod, **FRONT), Still(box, rod, azimuth=math.pi / 2, elevation=0)
    assert pure(front.at(-0.5, 0), 1) and pure(front.at(0.5, 0), 0)
    assert pure(back.at(-0.5, 0), 1) and pure(back.at(0.5, 0), 0)  # From behind, +x is to the left.
    assert np.ptp(front.places_of(0), axis=0) == pytest.approx([2, 1], abs=0.02)


def test_a_trail_passes_in_front_of_a_solid_and_behind_it():
    still = Still(sphere((0, 0, 1), 0.8, GREEN), Shape("trace", CIRCLING), azimuth=0, elevation=math.pi / 6)
    near, far = ([still.at(0, 3**0.5 / 2 + side + off) for off in np.linspace(-0.02, 0.02, 21)] for side in (-0.5, 0.5))
    assert any(red > green for red, green, _ in near)
    assert pure(np.array(far), 1).all()


def test_a_shadow_lies_straight_below_on_the_scenes_own_floor():
    floor = Shape("floor", (0, 0, -1), (1, 0, -1), via=(0, 1, -1))
    still = Still(sphere((0, 0, 2), 0.3, RED), floor, azimuth=0, elevation=math.pi / 6)
    below = -(3**0.5) / 2
    assert still.at(0.1, below + 0.03).max() < 190 < 220 < still.at(0.45, below + 0.03).max() < 250


@pytest.mark.parametrize("form", [BALL, DRUM, CUBE])
def test_solids_cover_the_pixels_that_a_march_along_each_line_of_sight_meets(form):
    inside = {
        BALL: lambda u: np.linalg.norm(u, axis=-1) < 1,
        DRUM: lambda u: (np.hypot(u[..., 0], u[..., 1]) < 1) & (abs(u[..., 2]) < 1),
        CUBE: lambda u: abs(u).max(axis=-1) < 1,
    }[form]
    points = np.stack(np.meshgrid(*[np.arange(0.5, 48)] * 2, np.arange(-30, 30, 0.5)), axis=-1)
    for turn in [np.eye(3), *Rotation.random(4, rng=form).as_matrix()]:
        axes, centre = turn * [[5], [9], [16]], np.array([20.2, 26.1, 0])
        made = solid(form, centre[None], tuple(axes), (1, 0, 0))
        (left, bottom), pixels = raster.painted(made, made[:0], np.array([[0, 0], [48, 48]]))
        opacity, met = np.zeros((48, 48)), inside((points - centre) @ np.linalg.inv(axes))
        opacity[bottom : bottom + len(pixels), left : left + pixels.shape[1]] = pixels[..., 3] / 255
        assert abs(opacity - met.any(axis=-1)).max() < 0.8
        assert opacity.sum() == pytest.approx(met.any(axis=-1).sum(), rel=0.05)
        assert hull_of(made)[:, 2].max() == pytest.approx(points[met][:, 2].max(), abs=1.2)


def test_an_animation_follows_the_motion_and_hides_what_goes_behind(tmp_path):
    run = lw.simulate(showing(sphere(CIRCLING, 0.2, RED), sphere((0, 0, 1), 0.5, GREEN)), until=1)
    frames = played(lw.animate(run, tmp_path / "a.gif", fps=4, **FRONT))
    red, green = ([np.nonzero(pure(frame, channel))[1] for frame in frames] for channel in (0, 1))
    middle, metre = green[0].mean(), np.ptp(green[0])
    assert not len(red[1])
    assert [(red[n].mean() - middle) / metre for n in (0, 2, 3)] == pytest.approx([1, -1, 0], abs=0.02)
    assert len(np.unique(frames[0][pure(frames[0], 1)], axis=0)) > 15  # The palette has its shades.


def test_every_kind_is_drawn_even_if_its_points_meet(tmp_path):
    kinds = {kind for group in typing.get_args(Kind) for kind in typing.get_args(group)}
    assert kinds - set(KINDS) == {"trace", "floor"}
    shapes = [Shape(kind, (1, 0, 1), CIRCLING, 0.2, via=(0, 0, 2)) for kind in kinds]
    shapes += [Shape(kind, (0, 0), ("x", "z"), "turns") for kind in kinds]
    assert len(played(lw.animate(lw.simulate(showing(*shapes), until=1), tmp_path / "a.gif", fps=3))) == 3


def test_ensembles_panels_and_other_formats(tmp_path):
    system = showing(Shape("rod", (0, 0, 0), CIRCLING), Shape("trace", CIRCLING))
    runs, one = lw.ensemble(system, np.linspace(0, 1, 60)[:, None], until=0.5), lw.simulate(system, until=0.5)
    planar = lw.simulate(lw.chain([lw.Link.rod(1, 1)]), [1, 0], until=0.3)
    assert len(played(lw.animate([planar, runs], tmp_path / "a.gif", fps=4))) == 2
    assert len(played(lw.animate([one, planar], tmp_path / "a.gif", fps=4, side_by_side=True))) == 2
    lw.plot(runs, tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text().count("<image") == 2
    exposure = lw.plot(lw.simulate(system, until=1), exposure=True, elevation=math.pi / 6).axes[0].images[0]
    rows, columns = np.nonzero(exposure.get_array())
    assert np.ptp(rows) / np.ptp(columns) == pytest.approx(0.5, abs=0.01)


def test_a_run_that_blows_up_or_never_moves_is_drawn(tmp_path):
    scene = Shape("rod", (0, 0, 0), ("x", 0, "x")), Shape("trace", ("x", 0, "x"))
    with pytest.warns(lw.LinkworkWarning):
        broken = lw.simulate(dataclasses.replace(lw.ode({"x": "x^2"}), scene=scene), [1], until=2)
    for run in (broken, lw.simulate(showing(Shape("bob", (0, 0, 0))), until=1)):
        lw.animate(run, tmp_path / "a.gif", fps=3)
        lw.plot(run, tmp_path / "a.png")


def test_a_steppers_frames_keep_a_moving_body_in_view():
    stepper = lw.Stepper(showing(sphere(CIRCLING, 0.2, RED)), 0.2)
    camera = Camera(stepper)
    for _ in range(5):
        stepper.step()
        rows, columns = np.nonzero(pure(camera.frames()[0].astype(int), 0))
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=2)


def test_a_joined_system_keeps_its_colours_and_stands_its_planar_part_upright():
    joined = lw.connect(
        {"ball": showing(sphere(CIRCLING, 0.2, RED)), "flat": showing(sphere(("x", -2), 0.2, GREEN))}, {}
    )
    assert joined.scene[0] == sphere(("ball.x", "ball.y", "ball.z"), 0.2, RED)
    places = Still(sphere(CIRCLING, 0.2, RED), sphere(("x", -2), 0.2, GREEN), **FRONT).places_of(1)
    assert places.mean(axis=0) == pytest.approx([1, -2], abs=0.02)


def test_a_viewpoint_is_in_radians_and_only_for_space(tmp_path):
    run = lw.simulate(showing(sphere(CIRCLING, 0.2, RED)), until=0.2)
    with pytest.raises(lw.InputError, match=r"elevation.*30 degrees are 0.524"):
        lw.animate(run, tmp_path / "a.gif", elevation=30)
    with pytest.warns(lw.LinkworkWarning, match="azimuth has no effect"):
        lw.animate(run, tmp_path / "a.gif", phase=["x", "y"], azimuth=1)
    with pytest.warns(lw.LinkworkWarning, match="azimuth and elevation have no effect"):
        lw.plot(lw.simulate(lw.chain([lw.Link.rod(1, 1)]), until=0.2), azimuth=1, elevation=0)

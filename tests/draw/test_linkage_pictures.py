"""What is drawn of a linkage is where the mechanism's own sizes put it."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import linkwork as lw
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.viewport import Viewport
from linkwork.model.names import is_hidden

pytestmark = pytest.mark.xdist_group("linkage pictures")


def drawn(runs, time):
    """The axes, and every outline on them."""
    times, axes = np.array([time]), Figure().add_subplot()
    viewport = Viewport(RunGroups(runs, None), None, times, times)
    viewport.mount(axes)
    lines = [line for layer in viewport.layers(slice(None)) for each in layer.outlines for line in each[:, 0]]
    return axes, [line for line in lines if np.isfinite(line).all()]


def joining(lines, start, end):
    return [line for line in lines if np.allclose(line[[0, -1]], [start, end], atol=1e-6)]


@pytest.fixture(scope="module")
def cart():
    """A disc with two points rides on a slider, which a spring holds."""
    return lw.chain(
        [lw.Link.slider(1, name="cart", at=(0, 1)), lw.Link.disc(2, 1, name="disc"), lw.Link.rod(1, 1, name="rod")],
        forces=[lw.Spring("spring", "cart", other_at=(-1, 1), stiffness=1, length=1)],
        constraints=[lw.Motion("turn", "disc", "t"), lw.Motion("hold", "rod", 0)],
        points=[lw.Point("hub", "cart"), lw.Point("corner", "rod", at=(0.5, 0.25))],
    )


def test_a_rope_is_straight_then_sags_by_its_spare_length_and_then_is_gone():
    links = [lw.Link.slider(0), lw.Link.slider(1, axis=math.pi, name="stone")]
    stone = lw.chain(links, constraints=[lw.Rope("rope", "stone", length=1, release="t > 0.9")])
    run = lw.simulate(stone, {"x1": 0, "x2": -1, "v1": 5.6}, times=[0.2, 0.8, 0.95])
    places = np.column_stack([run["x1"], run["x2"]])
    taut, slack, gone = (joining(drawn(run, t)[1], place, (0, 0)) for t, place in zip(run.t, places, strict=True))
    assert run["rope.spare"][1] > 0.1
    assert np.linalg.norm(np.diff(taut[0], axis=0), axis=1).sum() == pytest.approx(1)
    assert np.linalg.norm(np.diff(slack[0], axis=0), axis=1).sum() == pytest.approx(1, abs=0.05)
    assert slack[0][:, 1].mean() < places[1, 1] / 2
    assert not gone
    assert {shape.kind for shape in stone.scene} == {"bob", "rope", "bearing"}


def test_a_disc_is_framed_whole_and_every_point_is_marked_on_its_link(cart):
    run = lw.simulate(cart, until=0.1)
    axes, lines = drawn(run, 0)
    assert axes.get_xlim()[0] < -2 < 2 < axes.get_xlim()[1]
    assert axes.get_ylim()[1] > 3
    assert np.allclose(lines[-2:], [[[0, 1]], [[0.25, -1.5]]])
    assert any(len(line) == 4 and np.allclose(line[:3], [[0, -1], [0, -2], [0.25, -1.5]]) for line in lines)
    assert len(joining(lines, (0, 1), (-1, 1))[0]) > 10  # The coil.


def test_each_member_has_its_own_rail_and_a_discs_mark_turns(cart, tmp_path):
    runs = lw.ensemble(cart, until=1, params={"cart.at_y": [1, 1.5]})
    lines = drawn(runs, 1)[1]
    assert sorted(line[0, 1] for line in lines if np.ptp(line[:, 0]) > 50) == pytest.approx([1, 1.5])
    spokes = [line[1] - line[0] for line in lines if len(line) == 2]
    assert sum(np.allclose(spoke, 1.6 * np.array([math.sin(1), -math.cos(1)]), atol=1e-4) for spoke in spokes) == 2
    with Image.open(lw.animate(runs, tmp_path / "a.gif", fps=3)) as film:
        assert film.n_frames == 3


def test_links_alone_gain_no_output_to_be_drawn():
    links = [lw.Link.slider(0), lw.Link.rod(1, 1, at=(0.1, 0.2))]
    plain = lw.chain([*links, lw.Link.point(1, 1)], forces=[lw.Force("push", "link2", at=0.5), lw.Drag("link2", 1)])
    assert not any(map(is_hidden, plain.outputs))
    assert [shape.kind for shape in plain.scene] == ["track", "block", "string", "rod", "string", "bob", "trace"]

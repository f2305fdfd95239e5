"""The Kanto in space, against the planar one and in winds that veer."""

import functools
import math

import numpy as np
import pytest

import linkwork as lw
from linkwork.control import trim
from linkwork.control.design.operating_point import levels
from linkwork.lab import orders
from linkwork.lab.live import Live
from linkwork.scenario.loading import open_scenario

# One worker builds the model and designs each controller, once.
pytestmark = pytest.mark.xdist_group("kanto-3d")


@functools.cache
def example():
    """In winds that no gain was chosen on."""
    return open_scenario("kanto-3d", {"seed": 20270102})


@functools.cache
def trials(controller):
    loop = example().loops.closed(controller)
    return lw.ensemble(loop, np.tile(loop.start, (100, 1)), until=30, dt=example().document.run.dt, every=1)


@pytest.mark.parametrize("wind", [1.5, 5])
@pytest.mark.parametrize(("axis", "direction", "bow"), [("x", 0, 0.01), ("x", 0, 0), ("y", math.pi / 2, 0)])
def test_in_a_steady_wind_along_one_axis_it_bends_as_the_planar_one_does(axis, direction, bow, wind):
    """Without the bow, which is along x, all of the bend is the wind's."""
    planar, spatial = (lw.studies.kanto(model=model, bow=bow) for model in ("flexible", "spatial"))
    flat = trim(planar, {"hand": 0, "wind": wind})
    solid = trim(spatial, {"hand_x": 0, "hand_y": 0, "wind": wind, "wind_direction": direction})
    found = levels(spatial, solid, [f"bend_{axis}", f"tilt_{axis}", f"tip_{axis}", "tip_z"])
    assert found == pytest.approx(levels(planar, flat, ["bend", "tilt", "tip_x", "tip_y"]), rel=1e-8)


def test_it_falls_along_x_as_the_planar_one_does():
    def fall(model, suffix):
        start = {f"tilt{suffix}": 0.05, f"tilt_rate{suffix}": -0.02, f"hand{suffix}": 0.3}
        inputs = {"wind": 2, f"hand.acceleration{suffix}": 0.1}
        run = lw.simulate(lw.studies.kanto(model=model), start, until=10, dt=0.005, inputs=inputs)
        assert len(run.events["fallen"].t) == 1
        return np.array([run.t_end, *(run[name + suffix][-1] for name in ("tilt", "bend", "hand", "hand.force"))])

    assert fall("spatial", "_x") == pytest.approx(fall("flexible", ""), rel=1e-5)


def test_the_hands_reach_is_a_circle():
    inputs = {"hand.acceleration_x": 3, "hand.acceleration_y": -4}
    run = lw.simulate(lw.studies.kanto(model="spatial"), until=2, dt=0.005, inputs=inputs)
    assert run[["hand_x", "hand_y", "hand.distance"]][-1] == pytest.approx([0.9, -1.2, 1.5])


@pytest.mark.parametrize("controller", ["pid", "lqr", "adaptive"])
def test_it_is_held_in_winds_that_veer(controller):
    assert (trials(controller).outcome == lw.Outcome.REACHED_END).sum() >= 95


@pytest.mark.parametrize("controller", ["pid", "lqr", "adaptive"])
def test_the_default_wind_is_held_for_ten_minutes(controller):
    loop = example().loops.closed(controller)
    runs = lw.ensemble(loop, np.tile(loop.start, (4, 1)), until=600, dt=0.005, params={"loop.seed": 0})
    assert (runs.outcome == lw.Outcome.REACHED_END).all()


def test_without_control_it_falls_any_way():
    ways = np.sign(trials("none").events["fallen"].x[:, 2:4])
    assert (len(ways), len(np.unique(ways, axis=0))) == (100, 4)


def test_the_wind_veers_apart_from_its_gusts():
    speeds, directions = (trials("lqr")[name].ravel() for name in ("wind", "wind_direction"))
    assert np.degrees([np.nanmean(directions), np.nanstd(directions)]) == pytest.approx([30, 15], rel=0.1)
    assert abs(np.corrcoef(speeds, directions)[0, 1]) < 0.15


def test_all_46_lanterns_are_drawn_clear_of_each_other_and_weigh_what_they_should():
    pole = lw.studies.kanto(model="spatial")
    run = lw.simulate(pole, until=0.005, dt=0.005)
    lanterns = [shape for shape in pole.scene if shape.kind == "oval" and shape.size == 0.45]
    tops = run[[name for shape in lanterns for name in shape.start]][0].reshape(-1, 3)
    assert len(tops) == 46
    assert np.linalg.norm(tops[:, None] - tops, axis=2)[np.triu_indices(46, 1)].min() > 0.45
    assert sum(x for name, x in pole.params.items() if name.endswith(".mass")) == pytest.approx(50)


def test_the_lab_runs_it_and_a_push_moves_the_hand():
    calm, pushed = Live(example()), Live(example())
    pushed.answer(orders.Push(do="push", way=1))
    for _ in range(3):  # Past the bearer's delay.
        rows = [session.answer(orders.Advance(do="advance", ticks=20))["rows"][-1] for session in (calm, pushed)]
    assert np.ptp(rows, axis=0)[calm.names.index("hand_x")] > 1e-3

import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize
from PIL import Image

import linkwork as lw
from linkwork.control import linearise, trim
from linkwork.lab.dragging import handles
from linkwork.mechanics.beam import beam
from linkwork.model.names import is_hidden
from linkwork.model.scene import Shape
from linkwork.scenario.loading import open_scenario


def clamped(links, **options):
    """A beam of unit length, mass and rigidity that points up, with a force on its tip."""
    pieces = beam(1, 1, 1, links=links, name="pole", clamp=math.pi)
    system = lw.chain(pieces, forces=[lw.Force("load", f"pole{links}")], **options)
    return replace(system, start=(math.pi,) * links + (0.0,) * links)


def beam_errors(links):
    system, state = clamped(links, gravity=0), None
    found = {1.8751041**2: abs(linearise(system).poles).min()}
    for load in (1, 3, 6, 10):
        state = trim(system, {"load.x": load, "load.y": 0}, guess=state)
        found[{1: 0.3017208, 10: 0.8106090}.get(load)] = lw.simulate(system, state.state, 1e-12)["tip_x"][0]
    found[7.837347] = scipy.optimize.brentq(lambda g: np.linalg.det(linearise(system, params={"gravity": g}).A), 5, 9)
    return np.array([value / exact - 1 for exact, value in found.items() if exact])


def test_the_beam_converges_to_the_exact_frequency_deflections_and_buckling_load():
    coarse, default, fine = map(beam_errors, (4, 8, 16))
    assert abs(default).max() < 0.03
    assert np.append(coarse / default, default / fine) == pytest.approx([4] * 8, rel=0.2)


@pytest.mark.parametrize(
    ("size", "length", "mass"), [("owaka", 12, 50), ("chuwaka", 9, 30), ("kowaka", 7, 15), ("yowaka", 5, 5)]
)
def test_each_size_has_its_official_figures_and_is_well_short_of_buckling(size, length, mass):
    pole = lw.studies.kanto(size, bow=0)
    assert sum(x for name, x in pole.params.items() if name.endswith(".mass")) == pytest.approx(mass)
    assert lw.simulate(pole, until=1e-6)["tip_y"][0] == pytest.approx(length)
    # It has one way to fall as a whole, and buckling adds another.
    falls = [(linearise(pole, params={"gravity": 9.81 * k}).poles.real > 1e-6).sum() for k in (1.3, 3)]
    assert falls == [1, 2]


def test_extensions_lengthen_the_pole_by_a_tenth_each():
    assert lw.studies.kanto(model="rigid", extensions=5).params["pole.length"] == pytest.approx(18)


def test_in_trim_the_pole_leans_into_the_wind_until_the_moments_balance():
    run = lw.simulate(lw.load("kanto", controller="none"), until=1e-9, inputs={"wind": 1.5})
    p, moment = run.system.params, 0
    for name in (name.removesuffix(".drag_area") for name in p if name.endswith(".drag_area")):
        moment += 0.6 * 1.5**2 * p[f"{name}.drag_area"] * run[[f"{name}.joint_y", f"{name}.tip_y"]][0].mean()
    assert -run["com_x"][0] * 50 * 9.81 == pytest.approx(moment, rel=1e-9)


def trials(example, controller):
    """In winds that no gain was chosen on."""
    loop = open_scenario(example, {"controller": controller, "seed": 20261225}).system
    return lw.ensemble(loop, np.tile(loop.start, (100, 1)), until=30, dt=0.01, every=0.5)


@pytest.mark.parametrize("controller", ["pid", "lqr", "adaptive"])
def test_each_controller_holds_the_rigid_pole(controller):
    assert (trials("kanto-rigid", controller).outcome == lw.Outcome.REACHED_END).all()


@pytest.mark.parametrize("controller", ["pid", "lqr", "adaptive"])
def test_the_flexible_pole_is_held_bent_and_within_human_limits(controller):
    runs = trials("kanto", controller)
    assert (runs.outcome == lw.Outcome.REACHED_END).sum() >= 95
    assert runs["wind"].mean() == pytest.approx(1.5, rel=0.03)
    assert np.nanmin(runs["bend"]) > 0.15
    assert np.nanmax(abs(runs["hand.force"])) < 50


@pytest.mark.parametrize(
    ("example", "controller", "winds"),
    [
        ("kanto", "pid", 100),
        ("kanto", "lqr", 16),
        ("kanto", "adaptive", 16),
        ("kanto-residual", "pid", 16),
        ("kanto-all", "pid", 16),
        *(("kanto-rigid", controller, 16) for controller in ("pid", "lqr", "adaptive")),
    ],
)
def test_the_default_wind_is_held_for_ten_minutes(example, controller, winds):
    """The first wind is that of a single run, and of the lab. Thirty seconds would hide a slow instability."""
    scenario = open_scenario(example, {"controller": controller})
    loop = scenario.system
    runs = lw.ensemble(loop, np.tile(loop.start, (winds, 1)), until=600, dt=scenario.document.run.dt)
    held = runs.outcome == lw.Outcome.REACHED_END
    assert held[0]
    assert held.mean() > 0.93


def test_it_is_the_damper_that_keeps_the_pid_from_feeding_the_bending():
    loop, gust = lw.load("kanto", controller="pid"), {"wind": 1.5 + lw.signals.pulse(0.3, at=1, duration=1)}
    damped, undamped = (
        lw.simulate(loop, until=120, dt=0.005, every=0.1, inputs=gust, params=params)
        for params in ({}, {"damper.kp": 0, "damper.kd": 0})
    )
    assert np.ptp(damped["bend"][-100:]) < 1e-3 * np.ptp(damped["bend"])
    assert undamped.outcome == lw.Outcome.STOPPED


@pytest.mark.parametrize("model", ["flexible", "rigid"])
def test_the_plane_shows_all_46_lanterns_and_only_the_pole_can_be_dragged(model):
    pole = lw.studies.kanto(model=model)
    run = lw.simulate(pole, {"tilt": 0.3}, until=0.005, dt=0.005)
    lanterns = [shape for shape in pole.scene if shape.kind == "oval" and shape.size == 0.45]
    tops = run[[name for shape in lanterns for name in shape.start]][0].reshape(-1, 2)
    assert len(tops) == 46
    assert np.linalg.norm(tops[:, None] - tops, axis=2)[np.triu_indices(46, 1)].min() > 0.45
    assert not any(is_hidden(name) for point in handles(pole, pole.scene) for name in point)


def test_the_reach_is_drawn_where_the_parameter_puts_it():
    pole = lw.studies.kanto()
    run = lw.simulate(pole, until=0.005, dt=0.005, params={"reach": 0.8})
    ground = next(shape for shape in pole.scene if shape.kind == "string")
    assert run[[ground.start[0], ground.end[0]]][0].tolist() == [-0.8, 0.8]


@pytest.mark.parametrize("kind", ["string", "oval", "bob", "marker", "wall", "track", "spring"])
@pytest.mark.parametrize("file", ["a.png", "a.gif"])
def test_a_shape_in_the_plane_is_drawn_in_its_own_colour(kind, file, tmp_path):
    scene = Shape(kind, (0, 0.43), (1, 0.47), 0.2, colour="#FF00FF"), Shape("string", ("x", 0), (1, 1))
    run = lw.simulate(replace(lw.ode({"x": "1"}), scene=scene), until=0.1)
    (lw.plot if file == "a.png" else lw.animate)(run, tmp_path / file)
    with Image.open(tmp_path / file) as image:
        assert (abs(np.array(image.convert("RGB"), dtype=int) - (255, 0, 255)).max(axis=2) < 40).any()


def test_without_control_it_falls():
    assert len(trials("kanto", "none").events["fallen"].t) == 100


def test_adaptation_halves_the_departure_when_the_mass_grows_by_half():
    loop, heavier = lw.load("kanto-rigid", controller="adaptive"), {"pole.mass": 50 + lw.signals.step(25, at=10)}

    def departure(rate):
        """Over 50 winds, from the response that the same controller gives with the mass unchanged."""
        starts, options = np.tile(loop.start, (50, 1)), {"until": 30, "dt": 0.01, "times": np.arange(10, 30, 0.1)}
        nominal, changed = (
            lw.ensemble(loop, starts, params={"adaptive.rate": rate} | extra, **options)["tilt"]
            for extra in ({}, heavier)
        )
        return np.sqrt(np.mean((changed - nominal) ** 2))

    assert departure(loop.params["adaptive.rate"]) < departure(0) / 2


def test_drag_gives_the_terminal_speed_in_a_side_wind():
    body = lw.chain([lw.Link.rod(1, 2)], base="free", forces=[lw.Drag("link1", 0.5)])
    run = lw.simulate(body, until=30, inputs={"wind": 3})
    assert run[["base.vx", "base.vy"]][-1] == pytest.approx([3, -math.sqrt(2 * 9.81 / (0.6 * 0.5))], rel=1e-8)


def test_gusts_have_their_mean_and_intensity():
    air = lw.ode({"x": "wind"}, inputs=["wind"])
    winds = lw.ensemble(air, np.zeros((2000, 1)), until=16, every=0.13, inputs={"wind": lw.signals.gusts(4)})["wind"]
    assert (winds.mean(), winds.std()) == pytest.approx((4, 0.8), rel=0.02)

import math

import numpy as np
import pytest
from support import rates

import linkwork as lw

RODS = lw.load("double-rod")
OVERDAMPED = lw.ode({"x": "v", "v": "-4*x - 5*v"})


def test_a_linear_spectrum_is_in_order_and_comes_with_its_history():
    spectrum = lw.lyapunov(OVERDAMPED, [1, 0], until=100)
    assert spectrum.exponents == pytest.approx([-1, -4], abs=1e-8)
    assert (spectrum.t[-1], spectrum.history.shape) == (100, (len(spectrum.t), 2))


@pytest.mark.parametrize("until", [0.01, 1, 100])
def test_the_sum_is_the_trace_at_any_horizon(until):
    spectrum = lw.lyapunov(OVERDAMPED, [1, 0], until=until, transient=0)
    np.testing.assert_allclose(spectrum.history.sum(axis=1), -5, atol=1e-9)
    assert spectrum.exponents[0] > spectrum.exponents[1]


def test_lorenz(tmp_path):
    spectrum = lw.lyapunov(lw.load("lorenz"), until=10_000)
    assert spectrum.exponents == pytest.approx([0.906, 0, -14.57], abs=0.02)
    assert lw.lyapunov(lw.load("lorenz"), until=10_000, exponents=1).exponents == pytest.approx([0.906], abs=0.02)
    assert len(lw.plot(spectrum, tmp_path / "a.png").axes[0].lines) == 3


def test_a_frictionless_pendulums_exponents_pair_off():
    exponents = lw.lyapunov(RODS, until=3000).exponents
    assert exponents[0] > 1
    assert [*(exponents + exponents[::-1]), exponents[1]] == pytest.approx([0] * 5, abs=0.01)


def test_a_driven_system_and_its_parameters():
    system, wave = lw.ode({"x": "(u - k) * x"}, inputs=["u"], params={"k": 1}), lw.signals.sine(5, frequency=1)
    assert lw.lyapunov(system, [1], 10, inputs={"u": wave}, params={"k": 3}).exponents == pytest.approx([-3])


def test_exponents_through_dry_friction_are_refused():
    with pytest.raises(lw.InputError, match="dry friction"):
        lw.lyapunov(lw.load("dc-motor"), until=1)


def test_exponents_through_a_jump_of_the_derivative_come_with_a_warning():
    with pytest.warns(lw.LinkworkWarning, match="switches with the state"):
        lw.lyapunov(lw.ode({"x": "2*sin(t) - 0.1*sign(x) - x"}), [1], 20)


def test_normal_modes_of_hanging_chains():
    pair = lw.modes(lw.chain([lw.Link.point(1, 1)] * 2))
    assert pair.frequencies == pytest.approx([2.397199397864, 5.787351298036], abs=1e-12)
    np.testing.assert_allclose(pair.shapes, [[0.5**0.5, 1], [-(0.5**0.5), 1]], atol=1e-12)
    twenty = lw.modes(lw.chain([lw.Link.point(1, 1)] * 20))
    assert twenty.frequencies[[0, -1]] == pytest.approx([0.831863160549, 25.546125461923], abs=1e-11)
    assert not twenty.damping_ratios.any()


def test_damped_free_and_unstable_modes():
    damped = lw.modes(lw.second_order(mass=2, damping=0.8, stiffness=1), params={"stiffness": 8})
    assert [*damped.frequencies, *damped.damping_ratios] == pytest.approx([2, 0.1])
    upright = lw.modes(lw.load("cart-pole"), {"theta2": math.pi})
    rate = math.sqrt(9.8 / (0.5 * (4 / 3 - 0.1 / 1.1)))
    assert upright.frequencies == pytest.approx([0, rate, rate])
    assert (sorted(upright.damping_ratios), upright.shapes[0]) == ([-1, 0, 1], pytest.approx([1, 0]))
    with pytest.raises(lw.InputError, match="no equilibrium: omega2 changes"):
        lw.modes(RODS, {"theta1": 0.1})


def test_momenta_match_the_textbook_and_a_free_one_is_conserved():
    run = lw.simulate(RODS, until=1)
    cosine = np.cos(run["theta1"] - run["theta2"])
    np.testing.assert_allclose(run["momentum1"], (8 * run["omega1"] + 3 * run["omega2"] * cosine) / 6, atol=1e-13)
    np.testing.assert_allclose(run["momentum2"], (2 * run["omega2"] + 3 * run["omega1"] * cosine) / 6, atol=1e-13)
    cart = lw.simulate(lw.load("cart-pole"), {"v1": 2}, until=3)
    assert np.ptp(cart["v1"]) > 0.1
    np.testing.assert_allclose(cart["momentum1"], 2.2, atol=1e-8)


@pytest.mark.parametrize("energy", [-19.6199, -10, 40])
def test_a_section_lies_on_its_surface_at_its_energy(energy, tmp_path):
    section = lw.section(RODS, energy, until=50, orbits=12, rtol=1e-11)
    np.testing.assert_allclose(section["energy"], energy, atol=1e-6)
    np.testing.assert_allclose(section["theta1"], 0, atol=1e-11)
    assert (section["omega1"] > 0).all()
    assert abs(section["theta2"]).max() <= math.pi
    assert set(section.orbit) == set(range(12))
    dots = lw.plot(section, tmp_path / "a.png", phase=["theta2", "momentum2"]).axes[0].collections[0].get_offsets()
    assert np.array_equal(dots[:, 1], section["momentum2"])


def test_a_small_orbit_crosses_on_the_ellipse_of_its_modes():
    # Each mode keeps its own energy, so the faster mode's is the same at all the crossings of one orbit.
    section, modes = lw.section(RODS, -19.619999, until=30, orbits=3), lw.modes(RODS)
    places, speeds = (np.linalg.solve(modes.shapes.T, half.T)[1] for half in np.split(section.x, 2, axis=1))
    amplitude = np.hypot(places, speeds / modes.frequencies[1])[section.orbit == 0]
    assert len(amplitude) > 8
    assert np.ptp(amplitude) < 1e-3 * amplitude.mean()
    assert rates(RODS, section.x)[:, 0].min() > 0


def test_an_energy_that_is_too_low_is_refused():
    with pytest.raises(lw.InputError, match=r"below -19\.62 J"):
        lw.section(RODS, -25, until=1)


def test_contacts_that_touch_nothing_leave_a_section_as_it_is():
    links = [lw.Link.rod(1, 1), lw.Link.rod(1, 1)]
    shod = lw.chain(links, forces=[lw.Contact("knee", "link1"), lw.Contact("foot", "link2")])
    bare = lw.section(lw.chain(links), -15, until=5, orbits=3, method="dop853")
    high = lw.section(shod, -15, until=5, orbits=3, params={"ground.height": -5})
    np.testing.assert_allclose(high.x[:, :4], bare.x, atol=1e-6)


def test_twins_part_at_the_lyapunov_rate_and_the_plot_shows_it(tmp_path):
    saddle = lw.ensemble(lw.ode({"x": "2*x"}), [[1], [1 + 1e-6], [1 + 2e-6]], until=5, rtol=1e-13)
    axes = lw.plot(saddle, tmp_path / "a.png", separation=True).axes[-1]
    t, distance = axes.lines[1].get_data()
    assert axes.get_yscale() == "log"
    np.testing.assert_allclose(distance, 2e-6 * np.exp(2 * t), rtol=1e-5)


def test_a_long_exposure_is_brightest_where_the_tip_lingers(tmp_path):
    swing = lw.simulate(lw.chain([lw.Link.point(1, 1)]), [1, 0], until=20)
    image = lw.plot(swing, tmp_path / "a.png", exposure=True).axes[0].images[0]
    film, (left, right, *_) = image.get_array(), image.get_extent()
    x = np.linspace(left, right, film.shape[1])
    assert abs(x[np.unravel_index(film.argmax(), film.shape)[1]]) == pytest.approx(math.sin(1), abs=0.01)
    assert (film > 0).mean() < 0.01

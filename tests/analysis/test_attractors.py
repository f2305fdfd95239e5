import numpy as np
import pytest
from dynamics import DRIVEN, DUFFING, LINEAR, LORENZ, ROESSLER, VAN_DER_POL, steady
from scipy.integrate import solve_ivp
from support import PENDULUM

import linkwork as lw


def test_a_stroboscopic_section_sees_the_steady_motion_stand_still():
    section = lw.section(LINEAR, starts=[[0, 0], [3, 1]], periods=80, transient=70)
    assert section.t == pytest.approx(np.tile(np.arange(71, 81), 2) * 2 * np.pi / 1.5)
    assert section["x"] == pytest.approx(steady(1.5).real, abs=1e-8)
    assert section.orbit.tolist() == [0] * 10 + [1] * 10


def test_the_period_of_a_signal_is_found():
    pushed = lw.chain([lw.Link.point(1, 1, motor=True, damping=1)])
    section = lw.section(pushed, periods=5, transient=0, inputs={"link1.torque": lw.signals.sine(1, frequency=0.8)})
    assert section.t == pytest.approx(np.arange(1, 6) / 0.8)


def test_angles_are_wrapped():
    section = lw.section(DRIVEN, starts=[-1, 2], periods=30, transient=0, params={"A": 1.35})
    run = lw.simulate(DRIVEN, [-1, 2], until=section.t[-1], times=section.t, params={"A": 1.35})
    assert abs(run["q"]).max() > 100
    assert section["q"] == pytest.approx(np.angle(np.exp(1j * run["q"])), abs=1e-5)


def test_a_section_on_a_surface_has_scipys_crossings():
    def surface(t, x):
        return x[2] - 27

    def rates(t, x):
        return 10 * (x[1] - x[0]), x[0] * (28 - x[2]) - x[1], x[0] * x[1] - 8 / 3 * x[2]

    surface.direction = -1
    exact = solve_ivp(rates, (0, 8), [1, 1, 1], "DOP853", events=surface, rtol=1e-12, atol=1e-12)
    section = lw.section(LORENZ, starts=[1, 1, 1], when="z - 27", direction=-1, until=8, transient=0)
    assert section.x == pytest.approx(exact.y_events[0], abs=1e-5)


def test_a_diagram_doubles_where_the_orbit_does():
    diagram = lw.bifurcation(DRIVEN, "A", [1.0, 1.06, 1.07, 1.0805, 1.5], [-1, 2])
    assert diagram.cycles.tolist() == [1, 1, 2, 4, 0]
    assert diagram["v"][diagram["A"] == 1] == pytest.approx(1.90037059, abs=1e-6)


def test_the_period_follows_a_frequency_that_varies():
    w = np.array([0.5, 1, 2])
    diagram = lw.bifurcation(LINEAR, "w", w)
    assert diagram["x"] == pytest.approx(steady(w).real[diagram.run], abs=1e-7)


def test_a_diagram_with_the_state_carried_over_has_hysteresis():
    w = np.linspace(1, 1.5, 26)
    diagram = lw.bifurcation(DUFFING, "w", w, periods=100, carry="both")
    size = np.hypot(diagram["x"], diagram["v"])[np.isclose(diagram["w"], 1.3)]
    rising = diagram.rising[diagram.run][np.isclose(diagram["w"], 1.3)]
    assert size[rising].min() > 3 * size[~rising].max()


def test_a_linear_response_is_the_textbooks():
    w = np.linspace(0.5, 2, 7)
    response = lw.frequency_response(LINEAR, "w", w)
    assert response.amplitude("x") == pytest.approx(np.tile(abs(steady(w)), (2, 1)), rel=1e-6)


def test_duffings_sweeps_jump_at_the_folds():
    w = np.arange(1.005, 1.5, 0.01)
    up, down = lw.frequency_response(DUFFING, "w", w).amplitude("x")
    assert w[up > 1.2 * down][[0, -1]] == pytest.approx([1.215, 1.375])


def test_a_response_that_has_not_settled_says_so():
    with pytest.warns(lw.LinkworkWarning, match="has not settled at w = 1.37"):
        assert not lw.frequency_response(LINEAR, "w", [1.37], periods=16, params={"c": 0.01}).settled.any()


def test_the_basins_of_two_wells_are_where_long_runs_end():
    wells, axis = lw.ode({"x": "v", "v": "x - x^3 - 0.3*v"}), np.linspace(-2, 2, 30)
    basins = lw.basins(wells, {"x": axis, "v": axis}, until=60)
    ends = lw.ensemble(wells, np.column_stack([each.ravel() for each in np.meshgrid(axis, axis)]), until=300)
    assert [(each.kind, each.share) for each in basins.attractors] == [("rest", 0.5)] * 2
    rests = np.array([each.x[0, 0] for each in basins.attractors])
    assert rests[basins.labels].ravel() == pytest.approx(ends.final[:, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("amplitude", "kinds"),
    [(1.07, ["period 2"] * 2), (1.35, ["period 1, q turns +1", "period 1, q turns -1"]), (1.5, ["not periodic"])],
)
def test_the_driven_pendulums_attractors_are_counted(amplitude, kinds):
    grid = {"q": np.linspace(-3, 3, 24), "v": np.linspace(-3, 3, 24)}
    assert sorted(each.kind for each in lw.basins(DRIVEN, grid, params={"A": amplitude}).attractors) == kinds


def test_without_damping_there_is_no_attractor():
    axis = np.linspace(0.1, 1, 8)
    with pytest.warns(lw.LinkworkWarning, match="(?i)without damping"):
        basins = lw.basins(PENDULUM, {"theta1": axis, "omega1": axis}, until=20)
    assert basins.attractors == []


def test_a_sweep_along_one_axis(tmp_path):
    rates = np.linspace(0, 2, 9)
    swept = lw.sweep(lw.ode({"x": "-k*x"}, params={"k": 1}), {"k": rates}, "x", until=1, x0=[1])
    assert swept.values == pytest.approx(np.exp(-rates))
    lw.plot(swept, tmp_path / "sweep.png")


def test_runs_that_end_early_are_reported():
    with pytest.warns(lw.LinkworkWarning, match="some ended early"):
        diagram = lw.bifurcation(lw.ode({"x": "k*x^2 - x + cos(t) + 1"}, params={"k": 0}), "k", [0, 5], periods=20)
    assert set(diagram.run) == {0}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.section(LORENZ, until=5), "when is missing"),
        (lambda: lw.section(LORENZ, when="z - 27"), "until is missing"),
        (lambda: lw.section(LORENZ, when="z - 27", until=5, periods=3), "is for a stroboscopic view"),
        (lambda: lw.section(DRIVEN, periods=5, transient=5), "leaves nothing"),
        (lambda: lw.bifurcation(DRIVEN, "B", [1, 2]), 'unknown parameter "B"'),
        (lambda: lw.bifurcation(DRIVEN, "A", [2, 1]), "rising values"),
        (lambda: lw.bifurcation(DUFFING, "w", [0, 1]), "frequency of zero"),
        (lambda: lw.bifurcation(DRIVEN, "A", [1, 2], periods=10**13), "GB"),
        (lambda: lw.frequency_response(LORENZ, "rho", [1, 2]), "nothing forces it"),
        (lambda: lw.basins(DRIVEN, {"q": [0, 1], "A": [0, 1]}), "must be states"),
        (lambda: lw.stability_chart(DRIVEN, {"q": [0, 1], "A": [0, 1]}), "must be parameters"),
    ],
)
def test_bad_requests_are_refused_by_name(call, message):
    with pytest.raises(lw.InputError, match=message):
        call()


def test_a_diagram_on_a_surface_that_pins_a_state_to_zero():
    diagram = lw.bifurcation(ROESSLER, "c", [2, 2.5, 3, 3.5, 4], [1, 1, 0], 1500, when="y", direction=-1)
    assert diagram.cycles.tolist() == [1, 1, 2, 2, 4]


@pytest.mark.parametrize(
    ("system", "params", "reach"),
    [(VAN_DER_POL, {"mu": 0.1}, 3), (VAN_DER_POL, {"mu": 10}, 3), (ROESSLER, {"c": 4}, 8), (ROESSLER, {"c": 5.7}, 8)],
)
def test_a_free_system_with_one_attractor_has_one_basin(system, params, reach):
    grid = dict.fromkeys(system.states[:2], np.linspace(-reach, reach, 20))
    assert [each.share for each in lw.basins(system, grid, 100, params=params).attractors] == [1]


def test_a_slow_transient_does_not_pass_for_a_settled_response():
    w = np.linspace(0.99, 1.01, 21)
    with pytest.warns(lw.LinkworkWarning, match="has not settled"):
        response = lw.frequency_response(LINEAR, "w", w, periods=800, params={"c": 0.002})
    errors = abs(response.amplitude("x") / abs(steady(w, 0.002)) - 1)
    assert errors[response.settled].max() < 3e-3 < errors.max()


def test_a_section_at_an_energy_starts_inside_the_well():
    henon_heiles = lw.hamiltonian("(px^2 + py^2 + x^2 + y^2)/2 + x^2*y - y^3/3", ["x", "y"], momenta=["px", "py"])
    assert abs(lw.section(henon_heiles, energy=1 / 8, until=100).x).max() < 1

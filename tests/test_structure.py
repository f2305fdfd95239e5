"""A System declares its structure, so that no result depends on how its names are spelt."""

import numpy as np
import pytest

import linkwork as lw
from linkwork import control
from linkwork.model.draft import Draft

# The second spelling gives each name one that a mechanism has for something else.
PLAIN = {"a": "a", "b": "b", "p": "p", "q": "q", "u": "u"}
MISLEADING = {"a": "v1", "b": "wind", "p": "theta1", "q": "hip.slip", "u": "hip.length"}


def double_pendulum(names, order="abpq"):
    """Unit masses on unit rods under unit gravity, with a torque on the first."""
    first, second = "({u} - {q}^2*sin({a}-{b}) - 2*sin({a}))", "({p}^2*sin({a}-{b}) - sin({b}))"
    coupling, determinant = "cos({a}-{b})", "(2 - cos({a}-{b})^2)"
    rates = {"a": "{p}", "b": "{q}", "p": f"({first} - {coupling}*{second}) / {determinant}"}
    rates["q"] = f"(2*{second} - {coupling}*{first}) / {determinant}"
    energy = "{p}^2 + {q}^2/2 + {p}*{q}*cos({a}-{b}) - 2*cos({a}) - cos({b})"
    equations = {names[key]: rates[key].format(**names) for key in order}
    return lw.ode(equations, inputs=[names["u"]], angles=[names["a"], names["b"]], energy=energy.format(**names))


def links(first, second):
    return lw.chain([lw.Link.point(1, 1, name=first, motor=True), lw.Link.point(1, 1, name=second)], gravity=1)


def analyses(system):
    """Numbers from every analysis that reads the structure."""
    run = lw.simulate(system, [1, 2, 0, 0], until=3)
    return {
        "section": lw.section(system, -2.5, 12, orbits=3).x,
        "flips": lw.flip_map(system, 6, 6).values,
        "modes": lw.modes(system).frequencies,
        "exponent": lw.lyapunov(system, [1, 2, 0, 0], 3, exponents=1, method="dop853").exponents,
        "trust": lw.trust(run).horizon,
    }


def swung(system):
    top = dict(zip(system.states, [np.pi, np.pi, 0, 0], strict=True))
    swing = control.SwingUp(about=top, stiffness=1, damping=1, inertia=6, catch=5, limits=3)
    return lw.simulate(control.close(system, swing, period=0.02), [0.3, 0, 0, 0], until=4, dt=0.02).x


@pytest.fixture(scope="module")
def of_links():
    return analyses(links("upper", "lower")) | {"swing-up": swung(links("upper", "lower"))}


def test_equations_with_angles_and_an_energy_are_analysed_as_links_are(of_links):
    found = analyses(double_pendulum(PLAIN)) | {"swing-up": swung(double_pendulum(PLAIN))}
    assert len(found["section"]) > 3 < np.isfinite(found["flips"]).sum()
    assert np.ptp(found["swing-up"][:, 0]) > 1
    for name, expected in of_links.items():
        np.testing.assert_allclose(found[name], expected, atol=1e-6, err_msg=name)


def test_renaming_links_changes_nothing(of_links):
    system = links("theta", "wind")
    np.testing.assert_equal(analyses(system) | {"swing-up": swung(system)}, of_links)


def test_renaming_states_and_inputs_changes_no_analysis():
    np.testing.assert_equal(analyses(double_pendulum(MISLEADING)), analyses(double_pendulum(PLAIN)))


def test_positions_and_rates_may_come_in_any_order():
    plain, mixed = (lw.section(double_pendulum(PLAIN, order), -2.5, 12, orbits=3) for order in ("abpq", "paqb"))
    np.testing.assert_allclose(mixed.x[:, [1, 3, 0, 2]], plain.x, atol=1e-7)


def controllers(names):
    a = names["a"]
    top = {"about": {a: np.pi}}
    return {
        "pid": control.PID(measure=a, kp=3, ki=1, kd=1, filter=0.1, target=0.2, limits=0.4),
        "lead-lag": control.LeadLag(measure=a, gain=2, zero=1, pole=10),
        "compensator": control.Compensator(measure=a, model=control.Linear.from_transfer([1, 1], [1, 5])),
        "state feedback": control.StateFeedback(gain=[1, 1]),
        "lqr": control.LQR(state_cost={a: 5}, **top),
        "lqg": control.LQG(measure=a, process_noise=1, measurement_noise=0.01),
        "adaptive": control.Adaptive(track=a, disturbance=1, bound=0.5),
        "sliding mode": control.SlidingMode(track=a, bandwidth=2, reaching=1, layer=0.1),
        "feedback linearisation": control.FeedbackLinearisation(track=a, bandwidth=2),
        "backstepping": control.Backstepping(track=a, bandwidth=2),
        "h-infinity": control.HInfinity(measure=a, bandwidth=0.3, error=1, effort=5),
        "swing-up": control.SwingUp(stiffness=1, damping=1, inertia=6, catch=5, **top),
        "mpc": control.MPC(horizon=5, limits=0.1),
        "nonlinear mpc": control.NonlinearMPC(horizon=3, limits=0.1),
        "planned": control.Planned(duration=4),
        "policy": control.Policy(scales={a: 1}, size=1, hidden=1, weights=[1, 0.5, 1, 0]),
        "iterative": control.Iterative(measure=a, target=0.1, kp=1, duration=2),
        "custom": control.Custom(update=f"-{a}", measure=a),
    }


@pytest.mark.filterwarnings("ignore::linkwork.LinkworkWarning")  # Any advice on the designs, which are only for show.
@pytest.mark.parametrize("kind", controllers(PLAIN))
def test_renaming_states_and_inputs_changes_no_controller(kind):
    found = []
    for names in (PLAIN, MISLEADING):
        a, p, u = map(names.get, "apu")
        plant = lw.ode({a: p, p: f"{u} - sin({a}) - {p}/5"}, inputs=[u], angles=a, energy=f"{p}^2/2 - cos({a})")
        loop = control.close(plant, controllers(names)[kind], period=0.1)
        found.append(lw.simulate(loop, [0.3, 0.1], until=2.5, dt=0.1)[[a, p, u]])
    assert abs(found[0][:, -1]).max() > 0
    np.testing.assert_equal(*found)


def test_every_transform_carries_the_structure_along():
    system = lw.chain([lw.Link.rod(1, 1, motor=True, friction=0.1)], forces=[lw.Drag("link1", 1)])
    loop = control.close(system, control.PID(measure="theta1", kp=1, drives="link1.torque"), period=0.1)
    last = lw.simulate(loop, until=0.1, inputs={"wind": lw.signals.step()}, events="theta1").system.structure
    assert (last.angles, last.rate_of, last.energy) == (("theta1",), {"theta1": "omega1"}, "energy")
    assert (last.disturbances, last.friction_modes, last.driven) == (("wind",), ("link1.slip",), True)
    draft = Draft.of(system)
    draft.rename_input("wind", "breeze")
    assert "breeze" in draft.finish().structure.disturbances


def test_a_stop_that_is_pressed_at_rest_hides_no_flip():
    system = lw.chain([lw.Link.point(1, 1, limits=(0.5, 9)), lw.Link.point(1, 1)])
    skipped, whole = (lw.flip_map(system, 8, 10, window=(0.6, 3, -3, 3), skip=skip).values for skip in (True, False))
    assert np.isfinite(whole).any()
    np.testing.assert_equal(skipped, whole)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: lw.ode({"q": "w", "w": "-q"}, angles="p"), 'unknown state "p"'),
        (lambda: lw.ode({"q": "w", "w": "-q"}, disturbances="load"), 'unknown input "load"'),
        (lambda: lw.ode({"q": "w", "w": "-q"}, energy="v^2"), 'energy at column 1.* unknown name "v"'),
        (lambda: lw.section(lw.ode({"q": "w", "w": "-q"}), 1, 10), "declare their angles and energy"),
        (lambda: lw.section(lw.ode({"q": "w", "w": "-q"}, energy="q^2 - w^2"), 1, 10), "must grow with them"),
    ],
)
def test_a_wrong_or_missing_declaration_is_refused(build, words):
    with pytest.raises(lw.InputError, match=words):
        build()

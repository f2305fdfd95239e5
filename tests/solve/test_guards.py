"""Requests that could only give a wrong result, or none in any reasonable time."""

import math

import numpy as np
import pytest
from support import double_pendulum

import linkwork as lw

FORCED = lw.ode({"x": "v", "v": "u - x"}, inputs=["u"])
EPOCH = 1.7e9


@pytest.mark.parametrize("options", [{}, {"method": "dop853"}, {"method": "stiff"}, {"method": "taylor"}, {"dt": 0.01}])
def test_a_start_at_rest_in_unix_time(options):
    run = lw.simulate(FORCED, until=EPOCH + 10, t0=EPOCH, inputs={"u": lw.signals.step(at=EPOCH + 3)}, **options)
    assert run.final == pytest.approx([1 - math.cos(7), math.sin(7)], abs=1e-6)
    assert run.message == "reached t = 1700000010."


def test_a_run_in_unix_time_can_be_trusted():
    run = lw.simulate(FORCED, until=EPOCH + 10, t0=EPOCH, inputs={"u": lw.signals.ramp(at=EPOCH + 1)})
    assert (run.final[0], lw.trust(run).whole) == (pytest.approx(9 - math.sin(9)), True)


def test_times_print_with_the_digits_that_tell_them_apart():
    with pytest.warns(lw.LinkworkWarning, match=r"at t = 1700000000\.4999.* count the time from the start"):
        run = lw.simulate(lw.ode({"x": "x^2"}), [2], until=EPOCH + 10, t0=EPOCH)
    assert "up to t = 1700000000.4" in lw.trust(run).message
    with pytest.raises(lw.InputError, match="1700000011, which is outside the run from 1700000000 to 1700000010"):
        lw.simulate(FORCED, until=EPOCH + 10, t0=EPOCH, times=[EPOCH + 11])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dt": 1e-12, "every": 0.1}, "dt = 1e-12 is too short: the run would take 1e.12 steps"),
        ({"max_step": 1e-12, "every": 0.1}, "max_step = 1e-12 is too short"),
        ({"inputs": {"u": lw.signals.noise(period=1e-12)}}, r"u\.period = 1e-12 is too short: .* 1e.12 steps"),
        ({"inputs": {"u": lw.signals.gusts(period=1e-12)}, "events": lw.Event("x - 1", stop=True)}, r"u\.period = "),
        ({"inputs": {"u": lambda t: t % 1e-12}}, "a period in the equations = 1e-12 is too short"),
    ],
)
@pytest.mark.parametrize("solve", [lw.simulate, lw.ensemble])
def test_steps_without_number_are_refused(solve, options, words):
    with pytest.raises(lw.InputError, match=words):
        solve(FORCED, until=1, **options)


def test_a_loop_with_a_vanishing_period_is_refused_in_any_member():
    loop = lw.control.close(FORCED, lw.control.PID(measure="x", kp=1, period=0.01))
    [period] = [name for name in loop.params if name.endswith("period")]
    with pytest.raises(lw.InputError, match=f"{period} = 1e-12 is too short"):
        lw.ensemble(loop, until=1, params={period: [0.1, 1e-12, 0.01]})


def test_a_distant_end_is_fine_if_an_event_stops_the_run():
    noise = {"u": 1 + lw.signals.noise(0, period=1e-3)}
    run = lw.simulate(FORCED, until=5e8, dt=1e-3, inputs=noise, events=lw.Event("x - 1", stop=True))
    assert run.t_end == pytest.approx(math.pi / 2)


def test_too_many_orbits_are_refused():
    with pytest.raises(lw.InputError, match=r"1,000,000,000 orbits would take .* GB"):
        lw.section(double_pendulum(), -1, 10, orbits=10**9)


BEAD = lw.chain([lw.Link.point(1, 0), lw.Link.slider(1, stiffness=20, at=0)])


def test_a_singular_start_is_told_from_a_mechanism_that_is_always_singular():
    with pytest.raises(lw.InputError, match=r"singular pose, here x2 = 0\. Start away") as caught:
        lw.simulate(BEAD, {"theta1": 1}, until=1)
    assert "Give it mass" not in str(caught.value)
    with pytest.raises(lw.InputError, match="Give it mass or inertia"):
        lw.simulate(BEAD, {"x2": 1}, until=1, params={"link2.mass": 0})


@pytest.mark.parametrize("options", [{}, {"dt": 0.01}])
def test_a_singular_member_ends_alone_with_its_cause(options):
    # Folded back, the pivot is rounding and not zero, so the derivative is finite.
    whip = lw.chain([lw.Link.point(1, 0), lw.Link.point(1, 1)], gravity=0)
    starts = {"theta1": 0.3, "theta2": 0.3 + np.array([1, np.pi + 3e-8, 2])}
    with pytest.warns(lw.LinkworkWarning, match="1 UNDEFINED. Member 1: at t = 0, the mass matrix is singular"):
        runs = lw.ensemble(whip, starts, until=1, **options)
    assert runs.t_end.tolist() == [1, 0, 1]
    assert runs.final[1].tolist() == runs.member(1).x[0].tolist() == [0.3, starts["theta2"][1], 0, 0]
    assert runs.member(1).outcome == lw.Outcome.UNDEFINED


@pytest.mark.parametrize(
    ("system", "name"),
    [
        (lw.chain([lw.Link.point(1, 1)], gravity=0), "link1.length"),
        (lw.chain([lw.Link(1, 1, inertia=1)]), "link1.com"),
        (lw.chain([lw.Link(1, 1, inertia=1)]), "link1.inertia"),
        (lw.chain([lw.Link.rod(1, 1)], forces=[lw.Contact("foot", "link1")]), "ground.height"),
    ],
)
def test_geometry_that_follows_a_signal_is_announced(system, name):
    with pytest.warns(lw.LinkworkWarning, match=f"{name} varies in time, .* (sliding joint|ground that shakes)"):
        lw.simulate(system, {"theta1": 3.0}, until=0.01, params={name: 0.9 + lw.signals.ramp(-0.5, duration=1)})


def test_geometry_that_a_stepper_is_given_at_each_step_is_announced():
    with pytest.warns(lw.LinkworkWarning, match="link1.length varies in time"):
        lw.Stepper(lw.chain([lw.Link.point(1, 1)]), 0.1).step({"link1.length": 0.9})


def test_a_section_that_loses_energy_says_so():
    damped = lw.chain([lw.Link.point(1, 1, damping=0.05)] * 2)
    with pytest.warns(lw.LinkworkWarning, match=r"energy ranges from -2\d.* to -20 J.* damping"):
        found = lw.section(damped, -20, 50, orbits=5)
    assert repr(found).endswith(" to -20 J)")
    assert lw.plot(found).axes[0].get_title(loc="left").endswith(" to -20 J")


def test_exponents_go_through_a_reset_of_the_run():
    """Each half swing takes pi seconds, and shrinks all that is near by the restitution."""
    bounce = lw.Event("x", direction=-1, reset={"v": "-0.999*v"})
    exponents = lw.lyapunov(lw.ode({"x": "v", "v": "-x"}), [1, 0], 3000, events=bounce).exponents
    assert exponents == pytest.approx(np.log(0.999) / np.pi, rel=0.01)


def test_a_contact_that_does_not_touch_changes_no_mode():
    free, grounded = (lw.chain([lw.Link.point(1, 1)], forces=each) for each in ([], [lw.Contact("foot", "link1")]))
    found = lw.modes(grounded, params={"ground.height": -5})
    assert (found.frequencies[0], found.damping_ratios[0]) == pytest.approx((lw.modes(free).frequencies[0], 0))

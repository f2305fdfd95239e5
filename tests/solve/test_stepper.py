import numpy as np
import pytest
import scipy.linalg

import linkwork as lw
from linkwork.control import PID, Sensor, close

SPRING = lw.ode({"x": "v", "v": "u - k*x"}, inputs=["u"], params={"k": 4}, outputs={"power": "u*v"})


@pytest.mark.parametrize("members", [1, 5, 37])
@pytest.mark.parametrize("options", [{}, {"dt": 0.001}, {"method": "stiff"}, {"method": "rk45"}])
def test_held_inputs_give_the_exact_discretisation(members, options):
    random = np.random.default_rng(0)
    x = random.normal(size=(members, 2))
    stepper, exact = (
        lw.Stepper(SPRING, 0.1, x, watch=["power"], **options),
        scipy.linalg.expm(0.1 * np.array([[0, 1, 0], [-4, 0, 1], [0, 0, 0]])),
    )
    for u in random.normal(size=(20, members)):
        stepper.step(u)
        x = np.column_stack([x, u]) @ exact[:2].T
    assert stepper.x == pytest.approx(x, abs=2e-8)
    assert (stepper.t == 2).all()
    assert np.array_equal(stepper["power"], u * stepper["v"])


def noisy_loop():
    return close(SPRING, PID(measure="x", kp=9, kd=2), period=0.03, delay=0.07, sensors={"x": Sensor(noise=0.1)})


def test_a_loop_with_delay_noise_and_events_steps_as_it_runs():
    options = {"dt": 0.01, "events": lw.Event("x + 0.2", direction=-1, reset={"v": "-v"})}
    runs = lw.ensemble(noisy_loop(), np.tile([1, 0], (19, 1)), until=3, **options)
    stepper = lw.Stepper(noisy_loop(), 0.05, [1, 0], members=19, **options)
    for _ in range(60):
        stepper.step()
    assert len(runs.events["event1"].t) >= 19
    assert stepper[["x", "v", "u"]] == pytest.approx(runs[["x", "v", "u"]], abs=1e-11)


def test_members_are_saved_copied_reset_and_changed_one_by_one():
    stepper = lw.Stepper(noisy_loop(), 0.05, [1, 0], members=20)

    def onward():
        for _ in range(10):
            stepper.step({"pid.target": 0.5})
        return stepper.x

    first, saved, one = onward(), stepper.snapshot(), stepper.snapshot(3)
    second = onward()
    stepper.restore(saved)
    stepper.restore(one, [17, 18])
    stepper.set({"k": 5}, 18)
    stepper.reset(which=[0])
    assert (stepper.t[:2].tolist(), stepper.x[0].tolist()) == ([0, 0.5], [1, 0])
    third = onward()
    assert np.array_equal(third[1:18], second[[*range(1, 17), 3]])
    assert 0 < abs(third[18] - second[3]).max() < 0.5
    assert 0 < abs(third[0] - first[0]).max() < 0.5
    with pytest.raises(lw.InputError, match="cannot grow"):
        stepper.set({"loop.delay": 1})


def test_a_stopped_or_broken_member_waits_while_the_others_go_on():
    stepper = lw.Stepper(SPRING, 0.1, members=3, params={"k": 0}, events=lw.Event("x - 1", stop=True))
    for _ in range(20):
        stepper.step([2, 0.1, np.nan])
    assert stepper.outcome.tolist() == [lw.Outcome.STOPPED, lw.Outcome.REACHED_END, lw.Outcome.UNDEFINED]
    assert stepper.t == pytest.approx([1, 2, 0])
    stepper.reset([0, 1], stepper.ended)
    stepper.step(0)
    assert stepper["x"] == pytest.approx([0.1, 0.22, 0.1])


def test_a_new_command_breaks_dry_friction_loose():
    stepper = lw.Stepper(lw.chain([lw.Link.slider(1, motor=True, friction=2)]), 0.5)
    speeds = []
    for force in (1, 3, 0, 0):
        stepper.step(force)
        speeds.append(stepper["v1"][0])
    assert speeds == pytest.approx([0, 0.5, 0, 0], abs=1e-12)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda s: s.step({"w": 1}), 'unknown input or parameter "w"'),
        (lambda s: s.step([1, 2, 3]), "u must be one number or 2"),
        (lambda s: s.reset(which=[5]), "which must choose among 2"),
        (lambda s: s.restore(lw.Stepper(SPRING, 1).snapshot()), "of this Stepper"),
        (lambda s: s["pwer"], 'Did you mean "power"'),
    ],
)
def test_misuse_is_refused(misuse, message):
    with pytest.raises(lw.InputError, match=message):
        misuse(lw.Stepper(SPRING, 0.1, members=2))


@pytest.mark.parametrize("options", [{}, {"dt": 0.001}])
def test_a_state_can_be_set_in_mid_run(options):
    stepper = lw.Stepper(lw.ode({"x": "t - x"}), 0.5, [1], members=2, **options)
    stepper.step()
    stepper.set({"x": 3}, which=1)
    stepper.step()
    assert stepper["x"] == pytest.approx([2 * np.exp(-1), 3.5 * np.exp(-0.5)], rel=1e-6)

import numpy as np
import pytest
from support import PENDULUM, double_pendulum, exact_swing

import linkwork as lw


@pytest.mark.parametrize(("method", "step", "order"), [("gauss", 0.05, 4), ("gauss8", 0.125, 8)])
def test_its_order(method, step, order):
    runs = (lw.simulate(PENDULUM, [2, 0], until=4, method=method, dt=dt) for dt in (step, step / 2))
    coarse, fine = (abs(run.x - exact_swing(2, run.t)).max() for run in runs)
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.4)


@pytest.mark.parametrize(
    ("system", "start", "until", "step"),
    [(PENDULUM, [1, 0], 2.15e6, 0.2), (double_pendulum(), [0.3, 0.5, 0, 0], 1e5, 0.04)],
    ids=["a million periods of a pendulum", "a regular double pendulum"],
)
def test_the_energy_does_not_drift(system, start, until, step):
    energy = lw.simulate(system, start, until=until, method="gauss", dt=step, every=until / 200_000)["energy"]
    errors = abs(energy - energy[0])
    assert errors.max() <= 2 * errors[:2000].max() < 1e-2 * abs(energy[0])


def test_a_quadratic_invariant_is_kept_to_rounding():
    top = lw.ode({"a": "b*c", "b": "-2*a*c", "c": "a*b"})
    run = lw.simulate(top, [1, 0.5, 0.2], until=1e4, method="gauss", dt=0.25)
    assert np.ptp((run.x**2).sum(axis=1)) < 1e-12


def test_a_member_of_an_ensemble_is_the_run_alone():
    starts = np.column_stack([np.linspace(0.1, 3, 21), np.zeros(21)])
    runs = lw.ensemble(PENDULUM, starts, until=5, method="gauss", dt=0.05)
    assert np.array_equal(runs.final[7], lw.simulate(PENDULUM, starts[7], until=5, method="gauss", dt=0.05).final)


def test_events_are_found_between_its_steps():
    run = lw.simulate(PENDULUM, [2, 0], until=1, method="gauss8", dt=0.05, events=lw.Event("theta1", stop=True))
    assert exact_swing(2, run.t_end)[0] == pytest.approx(0, abs=1e-7)


def test_an_iteration_that_does_not_converge_ends_the_run():
    with pytest.warns(lw.LinkworkWarning, match="converge"):
        run = lw.simulate(PENDULUM, [2, 0], until=40, method="gauss", dt=2)
    assert run.outcome.failed


def test_it_needs_a_step():
    with pytest.raises(lw.InputError, match="dt"):
        lw.simulate(PENDULUM, [2, 0], until=1, method="gauss")

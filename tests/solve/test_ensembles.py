import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import LEVEL, double_pendulum, oscillator

import linkwork as lw
from linkwork.solve.backends import progress

STARTS = np.random.default_rng(0).uniform(-3, 3, (75, 4))
MASSES = np.linspace(0.2, 2, 75)


@pytest.mark.parametrize(
    "options",
    [{"method": "euler", "dt": 1e-4}, {"dt": 2e-3}, {"method": "rk45"}, {"method": "dop853"}, {"method": "taylor"}],
)
def test_a_member_has_the_same_bits_alone_at_any_width_and_on_any_threads(options, monkeypatch):
    system, options = double_pendulum(), options | {"until": 6, "every": 0.7}
    alone = [lw.simulate(system, x0, params={"link2.mass": m}, **options) for x0, m in zip(STARTS, MASSES, strict=True)]
    for lanes, threads in [(1, 2), (2, 1), (4, 3), (8, 2), (16, 1)]:
        monkeypatch.setenv("LINKWORK_LANES", str(lanes))
        runs = lw.ensemble(system, STARTS, params={"link2.mass": MASSES}, threads=threads, **options)
        assert np.array_equal(runs.x, [run.x for run in alone])
        assert np.array_equal(runs.final, [run.final for run in alone])
        assert np.array_equal(runs.steps, [run.steps for run in alone])
    assert np.array_equal(runs["energy"][40], alone[40]["energy"])
    assert np.array_equal(runs.member(40).x, alone[40].x)


def test_a_long_chain_has_the_same_bits_in_a_batch():
    system = lw.chain([lw.Link.rod(0.3, 1)] * 11)
    starts = np.random.default_rng(1).uniform(-1, 1, (40, 22))
    assert np.array_equal(
        lw.ensemble(system, starts, until=2).final[17], lw.simulate(system, starts[17], until=2).final
    )


def test_one_fast_member_keeps_its_own_accuracy_and_nan_harms_no_neighbour():
    stiffness = np.zeros(10_000)
    stiffness[[4321, 4322]] = 100, np.nan
    with pytest.warns(lw.LinkworkWarning, match="1 UNDEFINED. Member 4322: the derivative of v1 is not a number"):
        runs = lw.ensemble(oscillator(), [1, 0], until=5, params={"link1.stiffness": stiffness})
    assert runs.final[4321, 0] == pytest.approx(0.964966028492, abs=1e-8)
    assert np.array_equal(runs.final[4321], lw.simulate(oscillator(100), [1, 0], until=5).final)
    assert np.flatnonzero(runs.outcome != lw.Outcome.REACHED_END).tolist() == [4322]
    assert runs.t_end[4322] == 0
    assert (runs.final[stiffness == 0] == [1, 0]).all()


def test_starts_by_name_and_inputs_for_each_member():
    pushes = np.arange(5.0)
    runs = lw.ensemble(oscillator(0, motor=True), {"v1": -pushes}, until=3, inputs={"link1.force": pushes})
    np.testing.assert_allclose(runs["x1"], pushes * 1.5, atol=1e-12)
    assert np.array_equal(runs["link1.force"], pushes)


def test_the_callers_arrays_are_not_changed_and_do_not_change_the_result():
    starts, masses = STARTS.copy(), MASSES.copy()
    runs = lw.ensemble(double_pendulum(), starts, until=1, params={"link2.mass": masses})
    assert np.array_equal(starts, STARTS)
    starts[:], masses[:] = 0, 1
    assert np.array_equal(runs.member(3).final, runs.final[3])


def test_systems_and_results_can_be_pickled():
    run = lw.simulate(double_pendulum(), LEVEL, until=1)
    copy = pickle.loads(pickle.dumps(run))
    assert np.array_equal(copy["energy"], run["energy"])
    assert np.array_equal(lw.simulate(copy.system, LEVEL, until=1).x, run.x)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"starts": np.zeros((3, 5))}, "each row of starts has 5 values but the model has 4"),
        ({"starts": np.zeros((0, 4))}, "one entry for each member"),
        ({"params": {"link2.mass": [1, 2]}}, "link2.mass is given for 2 members, but starts for 75"),
        ({"params": {"link2.mass": -MASSES}}, "link2.mass must be zero or more"),
        ({"threads": 0}, "threads must be a whole number"),
        ({"starts": np.broadcast_to(0.0, (10**11, 4))}, r"100,000,000,000 members would take [\d,.]+ GB"),
        ({"starts": np.zeros((10**5, 4)), "every": 1e-6}, "1,000,001 times each would take"),
    ],
)
def test_bad_ensembles_are_refused_by_name(options, words):
    with pytest.raises(lw.InputError, match=words):
        lw.ensemble(double_pendulum(), **{"starts": STARTS, "until": 1} | options)


@pytest.mark.parametrize("shown", [True, None])
def test_long_work_shows_a_bar_if_asked_but_not_in_a_log(shown, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    lw.ensemble(double_pendulum(), STARTS, until=40, dt=1e-4, threads=1, progress=shown)
    assert ("Simulating" in capsys.readouterr().err) == bool(shown)


@pytest.mark.parametrize(
    "work",
    [
        "lw.simulate(arm, [1, 2, 0, 0], times=[1e7], dt=1e-3)",
        "lw.ensemble(arm, [[1, 2, 0, 0]] * 100, until=1e7, dt=1e-3, threads=2)",
    ],
)
def test_ctrl_c_stops_work_that_would_take_hours(work):
    script = f"import linkwork as lw; arm = lw.load('double-rod'); lw.simulate; print(flush=True); {work}"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(2)
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            child.kill()

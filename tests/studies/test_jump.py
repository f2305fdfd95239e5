"""The expected values were worked out apart from linkwork, from the paper's program as printed."""

import json
import math

import numpy as np
import pytest
from support import command, shared_file

import linkwork as lw
from linkwork.studies.jump import human, kimura, trial
from linkwork.studies.jump.original import exact, learner
from linkwork.studies.jump.plate import Plate

GAINS = {
    "A": "300/150 300/0 250/0",
    "B": "250/150 300/0 250/100",
    "C": "400/0 300/0 250/150",
    "D": "500/0 250/0 250/0",
    "E": "400/150 300/0 300/150",
    "F": "400/0 600/0 250/50",
    "G": "400/0 500/0 250/100",
    "H": "450/0 300/0 250/100",
    "I": "350/100 350/0 300/50",
    "J": "350/100 250/0 400/0",
    "K": "450/0 300/0 300/150",
}
# t, vx, vy, the three angles and the three peak torques; then the ground's force, or the time and vy of lift-off.
FAITHFUL = """
0.14 -0.6020565 1.6413903 1.3139420 2.1242616 0.8133634 217.7025 261.6667 179.7655 1419.0
0.15 -0.4144091 1.7587395 1.3117012 2.0719236 0.8577476 179.6525 261.6667 209.0909 1448.0
0.14 -0.6559052 1.7580426 1.3968853 2.0666283 0.7816421 279.1111 261.6667 281.8628 1243.9
0.13 -0.9389930 1.4265552 1.3566461 2.1832365 0.7427837 348.8889 218.0556 194.4662 1209.3
0.14 -0.6841686 1.9325801 1.3865466 2.0463631 0.8302018 288.9995 261.6667 307.7341 1448.6
0.10 -0.7432278 2.0217191 1.3039189 2.1527386 0.7675900 279.1111 523.3333 217.2404 2000.2
0.11 -0.7171439 1.9427259 1.3350581 2.1247877 0.7626083 279.1111 436.1111 252.4084 1743.2
0.13 -0.7732761 1.6792870 1.3600365 2.1336156 0.7680753 314.0000 261.6667 262.1371 1448.8
0.13 -0.5636520 1.9037278 1.3083307 2.1031050 0.8444516 246.6481 305.2778 233.1482 1643.0
0.16 -0.3437245 2.0851547 1.2818206 1.9759266 1.0632580 245.3220 218.0556 209.3333 1366.4
0.14 -0.6684848 1.9008866 1.4169959 2.0279031 0.8138220 314.0000 261.6667 314.3033 1116.4
"""
CONVERGED = """
0.130035 -0.747959 2.076608 1.409720 2.016642 0.801346 221.1 261.8 192.4 0.132999 2.063336
0.141472 -0.526995 2.204107 1.401264 1.952551 0.877091 181.5 261.8 226.1 0.144275 2.191563
0.127872 -0.648426 2.291026 1.420927 1.982677 0.845632 279.3 261.8 278.6 0.130533 2.279028
0.121470 -0.914693 1.862276 1.426286 2.080572 0.746595 349.1 218.2 206.1 0.125392 1.844893
0.125708 -0.762307 2.539856 1.422928 1.961030 0.885438 291.9 261.8 320.0 0.127609 2.531171
0.089730 -0.790368 2.693663 1.387994 2.036138 0.767450 279.3 523.6 240.4 0.091404 2.685909
0.098936 -0.737391 2.588499 1.398490 2.018650 0.785816 279.3 436.3 270.0 0.100818 2.579833
0.121525 -0.764632 2.215398 1.425961 2.016342 0.804371 314.2 261.8 268.1 0.124296 2.202902
0.121325 -0.670086 2.412470 1.402152 1.980732 0.855835 248.8 305.4 248.0 0.123671 2.401830
0.149229 -0.442773 2.404851 1.344269 1.891058 1.090393 246.7 218.2 209.4 0.152263 2.391388
0.125664 -0.656671 2.465450 1.416447 1.964253 0.890656 314.2 261.8 302.5 0.128014 2.454796
"""
# The final gains, the counter and the trials run.
LEARNED = [
    ("400/0 400/0 600/0", 23, 37),
    ("400/0 350/0 600/0", 23, 36),
    ("300/0 300/0 500/350", 23, 47),
    ("400/0 300/0 600/0", 16, 29),
    ("400/0 400/0 600/0", 23, 37),
    ("600/0 350/0 650/0", 23, 37),
    ("350/0 400/0 600/0", 23, 36),
    ("400/0 450/0 700/0", 24, 34),
    ("300/0 300/0 500/0", 16, 29),
    ("300/0 300/0 500/0", 15, 26),
    ("300/0 300/0 500/350", 23, 44),
    ("300/0 300/0 500/0", 10, 20),
    ("300/0 300/0 550/200", 22, 30),
    ("300/0 250/0 500/200", 18, 29),
    ("350/0 400/0 550/200", 23, 36),
    ("300/0 300/0 600/200", 15, 21),
]


def figures(jump, *keys):
    return np.hstack([jump.figures[key] for key in ("t", "vx", "vy", "phi", "peak_torques", *keys)])


@pytest.mark.parametrize("row", range(11))
def test_both_trials_give_the_reference_to_its_printed_digits(row):
    gains = kimura.parse_gains(list(GAINS.values())[row])
    faithful, converged = trial.faithful(gains), trial.converged(gains)
    found = (
        figures(faithful, "ground_force"),
        np.append(figures(converged), list(converged.figures["lift_off"].values())),
    )
    for values, table in zip(found, (FAITHFUL, CONVERGED), strict=True):
        printed = table.strip().splitlines()[row].split()
        assert [f"{x:.{len(text.partition('.')[2])}f}" for x, text in zip(values, printed, strict=True)] == printed
    assert faithful.figures["flags"] == converged.figures["flags"] == ["drift"]


@pytest.mark.parametrize("model", ["paper", "exact"])
@pytest.mark.parametrize(
    ("gains", "reason", "t"), [("100/0 100/0 100/0", "time limit", 0.3), ("3000/0 300/0 300/0", "torque limit", 0)]
)
def test_a_trial_that_does_not_jump_is_a_result(model, gains, reason, t, tmp_path):
    done = command("jump", "--model", model, "--gains", gains, "--json", "--no-pictures", "--out", tmp_path)
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["jumped"], summary["reason"], summary["t"]) == (0, False, reason, t)


def test_the_study_gives_every_reference_cell(tmp_path):
    summary = json.loads(command("jump", "--study", "--json", "--out", tmp_path).stdout)
    assert [(cell["gains"], cell["counter"], cell["trials"]) for cell in summary["cells"]] == LEARNED
    again = summary["statistics"]["published_gains"]
    assert np.hstack(list(again.values())) == pytest.approx(
        [0.134, 0.015, -0.66, 0.183, 1.763, 0.211, 0, 0, 2, 1], abs=5e-4
    )
    assert set(summary["files"]) == {"study.csv", "overlay.png"}


def test_one_learner_takes_its_weights_and_draws(tmp_path):
    summary = json.loads(
        command("jump", "--weights", "1,2,1", "--step-weights", "1 1 2", "--json", "--out", tmp_path).stdout
    )
    assert (summary["gains"], summary["learning"]["counter"], summary["learning"]["trials"]) == LEARNED[11]
    assert set(summary["files"]) == {"trajectory.csv", "jump.png", "learning.png", "animation.gif"}


def test_tuning_meets_the_papers_three_goals_within_its_torques(tmp_path):
    values = json.loads(command("tune", "jump", "--json", "--out", tmp_path).stdout)["values"]
    assert {name: lw.load(tmp_path / "tuned.toml").params[name] for name in values} == values
    gains = tuple(values[name] for name in kimura.GAINS)
    assert all(learner.Judged.of(gains, exact.trials(np.array([gains])), 0, (1, 1, 1), math.pi).goals_met)
    assert max(trial.converged(gains).figures["peak_torques"]) < 500


def test_tuned_kanto_gains_beat_the_examples_on_unseen_winds(tmp_path):
    unseen = json.loads(
        command("tune", "kanto", "--generations", 9, "--set", "tune.trials=32", "--json", "--out", tmp_path).stdout
    )["unseen"]
    assert unseen["cost"] < 0.9 * unseen["initial_cost"]


@pytest.mark.parametrize("start", ["squat", "countermovement"])
def test_the_human_jumps_from_its_toes_lands_and_keeps_its_momentum_books(start):
    run = lw.simulate(lw.studies.jumper("human", start=start), until=4, dt=1e-4)
    force, plate = run["ground_force"], Plate.of(run.t, run["ground_force"])
    off = np.searchsorted(run.t, plate.lift_off)
    assert (run.outcome, force.min()) == (lw.Outcome.REACHED_END, 0)
    assert plate.weight == pytest.approx(67.5 * 9.81, rel=0.01)
    assert np.trapezoid(force[: off + 1] / 67.5 - 9.81, dx=1e-4) == pytest.approx(run["vy"][off], rel=1e-4)
    assert run["com_y"].max() == pytest.approx(run["com_y"][off] + run["vy"][off] ** 2 / 19.62, abs=2e-3)
    assert run["heel.y"][off] > 0.1
    assert abs(run[["vx", "vy"]][-1]).max() < 0.05


@pytest.mark.parametrize(("height", "toe"), [(0.8, True), (1.6, True), (1.87, True), (1.5, False), (2.5, False)])
def test_a_human_of_any_height_starts_at_rest_on_the_ground(height, toe):
    run = lw.simulate(human.posed("squat", 80, height, toe), until=0.05)
    assert run["ground_force"] == pytest.approx(80 * 9.81)


@pytest.mark.parametrize("strength", [0.9, 1.1])
def test_the_plate_gives_the_speed_of_a_jumper_that_does_not_start_still(strength):
    done = trial.human_jump(human.system(), {"strength": strength}, 0.8)
    plate, recording = done.figures["plate"], done.recording
    assert plate["speed"] == pytest.approx(np.interp(plate["lift_off"], recording["t"], recording["vy"]), rel=1e-3)


@pytest.mark.parametrize("record", ["Single-SJ-Fz.txt", "Dual-SJ-Fz.txt"])
def test_the_human_is_within_a_fifth_of_a_real_jump(record, tmp_path):
    """Gidiel-Machado, Silveira, Saccol and Lanferdini's squat jump."""
    plate = shared_file(f"jump/force_plate/{record}")
    done = command("jump", "--model", "human", "--budget", 0, "--force-plate", plate, "--json", "--out", tmp_path)
    summary = json.loads(done.stdout)
    for key, real in {"speed": 2.24, "peak_force": 1779, "push_time": 0.30}.items():
        assert summary["measured"][key] == pytest.approx(real, rel=0.04)
        assert summary["plate"][key] == pytest.approx(summary["measured"][key], rel=0.2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--gains", "300/150 300 250/0"], "gains must be P/D"),
        (["--gains", "1/nan 1/1 1/1"], "gains must be P/D"),
        (["--weights", "1,1"], "--weights must be three numbers"),
        (["--step-weights", "0 0 0"], "--step-weights must be"),
        (["--model", "exakt"], 'Did you mean "exact"'),
        (["--mass", "70"], "--mass does not go with --model paper"),
        (["--model", "human", "--height", "175"], "height must be from 0.8 to 2.5"),
    ],
)
def test_a_bad_jump_is_refused_by_name(arguments, words, tmp_path):
    done = command("jump", *arguments, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert words in done.stderr

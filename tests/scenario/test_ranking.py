"""A comparison's intervals, scores and verdict."""

import numpy as np
import pytest
import scipy.stats

from linkwork.scenario.commands.compare import compare_scenario, table_of
from linkwork.scenario.commands.ranking import common_trials, wilson
from linkwork.scenario.loading import open_scenario

# The error is that of the start, which no controller moves. A trial is lost if the error is more than the
# controller's command, so one that commands little keeps only the trials with a small error.
TOLERANT = """[equations]\nx = "0"\nclock = "1"\n[inputs]\nu = 0\n[start]\nx = 0.2
[[event]]\nname = "lost"\nwhen = "clock - 0.5 - 10 * (x < u)"\nstop = true
[loop]\nperiod = 0.1\n[run]\nuntil = 1\n[animation]\nformat = "none"
[compare]\nerror = "x"\ntrials = 60\n"""
COMMANDS = {"wide": 1, "nearly": 0.97, "middling": 0.7, "narrow": 0.25}


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (1, 1), (0, 100), (3, 7), (95, 100), (100, 100), (1, 10**6)])
def test_the_interval_is_wilsons(successes, trials):
    expected = scipy.stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson(successes / trials, trials) == pytest.approx(list(expected), rel=1e-9)


def test_one_that_fails_most_trials_does_not_narrow_the_others_scores():
    successes = {"rare": np.arange(10) < 2, "best": np.arange(10) < 9, "good": np.arange(10) > 2}
    scored, common = common_trials(successes)
    assert (scored, np.flatnonzero(common).tolist()) == (["best", "good"], [3, 4, 5, 6, 7, 8])


@pytest.fixture
def compared(tmp_path, monkeypatch):
    def compare(more):
        sections = (
            f'[[controller]]\nname = "{n}"\nkind = "custom"\nupdate = "k"\nparams.k = {k}\n'
            for n, k in COMMANDS.items()
        )
        (path := tmp_path / "tolerant.toml").write_text(TOLERANT + more + "".join(sections))
        return compare_scenario(open_scenario(path), tmp_path / "out", progress=False)

    monkeypatch.setattr("linkwork.draw.plots.plot", lambda result, path, **options: path.touch())
    return compare


def test_failing_the_hard_trials_does_not_improve_a_score(compared):
    summary = compared("vary = { x = [0, 1] }\n")
    wide, nearly, middling, narrow = summary["controllers"]
    assert 1 == wide["held"] > nearly["held"] > middling["held"] > 0.5 > narrow["held"] > 0
    assert wide["rms"] == pytest.approx(middling["rms"]) == pytest.approx(0.35, abs=0.07)
    assert summary["scored_trials"] == round(60 * middling["held"])
    assert table_of(summary)[1][3][3:7] == ["-"] * 4
    first, behind, close, *_ = summary["verdict"]
    assert first == "wide succeeded in 60 of 60 trials."
    assert [name in behind for name in COMMANDS] == [False, False, True, True]
    assert "too few to be sure: nearly" in close


def test_trials_that_are_all_alike_count_as_one(compared):
    summary = compared("")
    assert summary["controllers"][0]["held_interval"] == wilson(1, 1)
    assert "All trials are the same run" in summary["verdict"][-1]


def test_when_all_fail_none_has_a_score(compared):
    summary = compared("vary = { x = [2, 3] }\n")
    assert [each["rms"] for each in (*summary["controllers"], summary["uncontrolled"])] == [None] * 5
    assert summary["verdict"][0].startswith("No controller succeeded in any trial.")

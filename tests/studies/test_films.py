"""What the lab shows and says of the studies."""

import shutil
from pkgutil import resolve_name

import numpy as np
import pytest

from linkwork.scenario.loading import open_scenario
from linkwork.solve.requests import with_signals
from linkwork.studies.jump import kimura, trial
from linkwork.studies.jump import view as jump_view
from linkwork.studies.jump.flight import flight
from linkwork.studies.mouse import judge
from linkwork.studies.mouse import view as mouse_view

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="firmware needs a C compiler")


def momenta(columns, rows):
    """Along x, along y and about the mass centre, from the drawn links' places at two times."""
    lengths, masses, coms, inertias = np.transpose(kimura.LINKS)
    joints, tips = (
        np.array([columns[f"{link}.{end}_x"][rows] + 1j * columns[f"{link}.{end}_y"][rows] for link in kimura.SEGMENTS])
        for end in ("joint", "tip")
    )
    [step], links = np.diff(columns["t"][rows]), tips - joints
    before, after = (joints + links * (coms / lengths)[:, None]).T
    velocities, arms = (after - before) / step, before - masses @ before / masses.sum()
    spin = inertias @ np.angle(links[:, 1] / links[:, 0]) / step + masses @ (arms.conj() * velocities).imag
    return [(masses @ velocities).real, (masses @ velocities).imag, spin]


def test_the_flight_keeps_the_momenta_of_the_lift_off_and_ends_on_the_ground():
    push = trial.converged((200, 0, 200, 0, 200, 0)).recording
    flown = flight(push)
    assert momenta(flown, [0, 1]) == pytest.approx(momenta(push, [-2, -1]), rel=0.02)  # Differences over 2 ms.
    assert np.ptp(flown["com_y"][: flown["com_y"].argmax()]) == pytest.approx(push["vy"][-1] ** 2 / 19.6, abs=0.004)
    assert 0 <= flown["trunk.tip_y"][-1] < 0.01  # This first jump spins so much that it lands on its head.


def test_each_adopted_jump_is_listed_against_the_goals_and_stays_long_enough_to_read():
    film = jump_view.film()
    first, *_, last = film.chapters
    assert (first.met[2:], last.met[2:]) == ((False,) * 3, (True,) * 3)
    assert last.result == ("20", "250/0 250/0 450/0", "49.6°", "0.019", "2.14 m/s")
    assert {len(film.columns)} == {len(cells) for each in film.chapters for cells in (each.result, each.met)}
    assert np.diff([each.begins for each in film.chapters]).min() / film.speed > 5
    assert (np.diff(film.recording["t"]) >= 0).all()
    assert "20 trials the jump meets 3 of the 3 goals" in film.ending["en"]


@pytest.mark.parametrize("example", ["jump", "jump-human", "kanto", "kanto-rigid", "kanto-residual"])
def test_the_guide_has_words_for_every_event_that_stops_a_run(example):
    scenario = open_scenario(example)
    guide, system = resolve_name(scenario.document.study.guide), with_signals(scenario.system)
    stopping = {each.name for each in system.equations.triggers if each.stop_after}
    assert stopping
    assert stopping <= guide.endings.keys()
    assert 3 <= len(set(guide.sliders) & set(system.names)) <= 4


@needs_cc
def test_the_mouses_phases_have_the_referees_times_with_a_compiler_or_without(monkeypatch):
    scenario = open_scenario("mouse")
    driven, verdict = mouse_view.film(scenario), judge.verdict(mouse_view._driven(scenario))
    assert [each.result[0]["en"] for each in driven.chapters] == ["Search", "Return", "Speed run"]
    assert [each.result[1] for each in driven.chapters[::2]] == [f"{time:.3f} s" for time in verdict["run_times"]]
    assert "finished" in driven.ending["en"]
    monkeypatch.setenv("CC", "no-such-compiler")
    played = mouse_view.film(scenario)
    assert [each.result for each in played.chapters] == [each.result for each in driven.chapters]
    assert played.ending == driven.ending
    assert all("recorded run" in each.note["en"] for each in played.chapters)


@needs_cc
@pytest.mark.parametrize(
    ("changes", "phase", "met"),
    [({"firmware.cornering": 30}, "speed run", [True, True, False]), ({"tyre.friction": 0.02}, "search", [False])],
)
def test_a_crash_is_told_with_its_time_and_place(changes, phase, met):
    film = mouse_view.film(open_scenario("mouse", changes))
    t, x, y = (film.recording[name][-1] for name in "txy")
    assert (
        f"crashed into a wall at {t:.3f} s, during the {phase}, in cell ({x // 0.18:.0f}, {y // 0.18:.0f})"
        in film.ending["en"]
    )
    assert [each.met[-1] for each in film.chapters] == met
    assert film.chapters[-1].result[-1]["en"] == "crashed"

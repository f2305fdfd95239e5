"""The lab keeps a linkage's loop shut, whatever is done to it."""

import tomllib

import numpy as np
import pytest

import linkwork as lw
from linkwork.lab.live import Live
from linkwork.lab.orders import ORDER
from linkwork.scenario.loading import open_scenario
from linkwork.scenario.source import examples, write_scenario

pytestmark = pytest.mark.xdist_group("lab linkages")
CRANK, COUPLER, ROCKER, GROUND = 0.1, 0.35, 0.25, 0.3


def tell(live, do, **keys):
    """The frame, with the last row of each member by name."""
    frame = live.answer(ORDER.validate_python({"do": do, **keys}))
    return frame | dict(zip(live.names, np.array([frame["rows"][-1], *frame["twins"]]).T, strict=True))


def tip(frame, link):
    return frame[f"{link}.tip_x"] + 1j * frame[f"{link}.tip_y"]


def knee(frame, rocker=ROCKER):
    """Where two circles meet, on the upper branch."""
    between = GROUND - tip(frame, "crank")
    cosine = (COUPLER**2 + abs(between) ** 2 - rocker**2) / (2 * COUPLER * abs(between))
    return tip(frame, "crank") + COUPLER * between / abs(between) * np.exp(1j * np.arccos(cosine))


def assert_shut(frame, rocker=ROCKER):
    for link in ("coupler", "rocker"):
        assert tip(frame, link) == pytest.approx(knee(frame, rocker), abs=1e-6)


def drag(live, link, goal):
    handle = live.description()["handles"].index((f"{link}.tip_x", f"{link}.tip_y"))
    return tell(live, "drag", handle=handle, x=goal.real, y=goal.imag)


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    tables, path = tomllib.loads(examples()["four-bar"].read_text()), tmp_path_factory.mktemp("lab") / "free.toml"
    write_scenario(path, {key: tables[key] for key in tables.keys() - {"motion", "plot"}} | {"start": {"theta1": 1.0}})
    return {"driven": open_scenario("four-bar"), "free": open_scenario(path)}


@pytest.mark.parametrize("which", ["driven", "free"])
def test_a_dragged_crank_goes_all_round_on_one_branch(scenarios, which):
    live = Live(scenarios[which])
    for way in np.exp(1j * np.arange(0, 7.0, 1.4)):
        assert_shut(frame := drag(live, "crank", 1.5 * CRANK * way))
        assert tip(frame, "crank")[0] == pytest.approx(CRANK * way, abs=2e-3)
        assert frame["omega1"][0] == pytest.approx(2 * np.pi * (which == "driven"), abs=1e-6)
    assert_shut(frame := drag(live, "rocker", 5 + 0j))  # It stops where the crank and the coupler are in line.
    assert abs(tip(frame, "rocker")[0]) == pytest.approx(CRANK + COUPLER, abs=1e-3)
    assert_shut(tell(live, "advance", ticks=10))


def test_twins_are_apart_and_shut_and_a_driven_linkage_has_none(scenarios):
    frame = tell(Live(scenarios["free"]), "advance", ticks=10)
    assert len(set(frame["theta1"])) == 16
    assert_shut(frame)
    assert not tell(Live(scenarios["driven"]), "reset")["twins"]


def test_a_push_moves_all_the_twins_along_their_loops(scenarios):
    live = Live(scenarios["free"])
    assert abs(tell(live, "push", way=1)["omega1"]).min() > 0.01
    assert_shut(tell(live, "advance", ticks=10))


def test_a_push_does_not_act_through_a_slack_rope(tmp_path):
    weight = {"name": "weight", "shape": "slider", "mass": 1, "axis": 0, "parent": "base", "at": [1, 0]}
    rope = {"name": "rope", "link": "link1", "other": "weight", "length": 2}
    links, start = [{"shape": "rod", "length": 0.5, "mass": 1}, weight], {"theta1": 0, "x2": 1}
    write_scenario(tmp_path / "a.toml", {"format": 1, "link": links, "rope": [rope], "start": start})
    frame = tell(Live(open_scenario(tmp_path / "a.toml")), "push", way=-1)
    assert (frame["omega1"] < 0).all() and not frame["v2"].any()


@pytest.mark.parametrize("which", ["driven", "free"])
def test_a_new_length_is_assembled_kept_by_reset_and_saved_but_an_impossible_one_changes_nothing(
    scenarios, which, tmp_path
):
    live = Live(scenarios[which])
    tell(live, "advance", ticks=10)
    assert_shut(before := tell(live, "set", name="rocker.length", value=0.3), 0.3)
    with pytest.raises(lw.InputError, match=r'rocker.length stays at 0.3\. With 2, .*"knee"'):
        tell(live, "set", name="rocker.length", value=2.0)
    assert tell(live, "advance", ticks=0)["rows"] == before["rows"]
    assert_shut(later := tell(live, "advance", ticks=10), 0.3)
    (tmp_path / "saved.toml").write_bytes(live.answer(ORDER.validate_python({"do": "save", "kind": "toml"})))
    again = tell(Live(open_scenario(tmp_path / "saved.toml")), "reset")
    assert tip(again, "rocker")[0] == pytest.approx(tip(later, "rocker")[0])
    assert_shut(tell(Live(open_scenario(tmp_path / "saved.toml", {"rocker.length": 0.28})), "reset"), 0.28)
    assert_shut(tell(live, "reset"), 0.3)


def test_a_crank_too_long_to_go_round_jams_and_says_so(scenarios):
    live = Live(scenarios["driven"])
    tell(live, "set", name="crank.length", value=0.24)
    assert "jammed" in [tell(live, "advance", ticks=20) for _ in range(6)][-1]["ended"]
    tell(live, "set", name="crank.length", value=CRANK)
    assert_shut(frame := tell(live, "reset"))
    assert frame["ended"] is None


def test_a_stone_starts_on_a_slack_rope_and_is_dragged_no_further_than_it_reaches(tmp_path):
    links = [{"shape": "slider", "mass": 0}, {"name": "stone", "shape": "slider", "mass": 1, "axis": np.pi}]
    rope = {"name": "rope", "link": "stone", "length": 1}
    write_scenario(tmp_path / "a.toml", {"format": 1, "link": links, "rope": [rope], "start": {"x1": 0.5, "x2": -0.3}})
    live = Live(open_scenario(tmp_path / "a.toml"))
    frames = [tell(live, "reset"), *(tell(live, "drag", handle=0, x=x, y=y) for x, y in [(3, -4), (-0.2, 0.1)])]
    places = [frame["x1"][0] + 1j * frame["x2"][0] for frame in frames]
    assert places == pytest.approx([0.5 - 0.3j, 0.6 - 0.8j, -0.2 + 0.1j], abs=0.02)

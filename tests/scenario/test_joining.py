"""Scenarios that are made of other scenarios."""

import json

import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork.scenario.loading import open_scenario

LAG = """
equations = { x = "(u - x) / tau" }
params = { tau = "1 s" }
inputs = { u = { signal = "table", file = "u.csv" } }
"""
PAIR = """
system = [{ name = "a", scenario = "parts/lag.toml" }, { name = "b", scenario = "parts/lag.toml", set = { tau = 0.5 } }]
wires = { b.u = "a.x" }
run = { until = 1, every = 0.5 }
"""


@pytest.fixture
def pair(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/lag.toml").write_text(LAG)
    (tmp_path / "parts/u.csv").write_text("t,u\n0,1\n9,1\n")
    (tmp_path / "pair.toml").write_text(PAIR)
    return tmp_path / "pair.toml"


def test_two_lags_in_a_row_follow_their_closed_form_and_repeat_without_their_files(pair, tmp_path):
    out = tmp_path / "out"
    first = command("run", pair, "--set", "a.tau=250 ms", "--out", out, "--json")
    assert (first.returncode, first.stderr) == (0, "")
    pair.unlink()
    (tmp_path / "parts/lag.toml").unlink()
    again = open_scenario(out / "summary.json")
    assert lw.simulate(again.system, until=1).final == pytest.approx([1 - np.exp(-4), (1 - np.exp(-2)) ** 2])
    assert again.document.given()["system"] == json.loads(first.stdout)["scenario"]["system"]


def test_the_outer_file_and_changes_give_values_through_two_levels(pair):
    outer = pair.with_name("outer.toml")
    outer.write_text("""
        system = [{ name = "pair", scenario = "pair.toml" }, { name = "ball", scenario = "bouncing-ball" }]
        params = { pair.a.tau = 7 }
        start = { "pair.?.x" = 2 }
        inputs = { pair.a.u = 3 }
    """)
    system = open_scenario(outer, {"pair.a.tau": "5 ms", "pair.b.tau": 4, "pair.b.x": 1}).system
    names = ("pair.a.tau", "pair.b.tau", "pair.a.x", "pair.b.x")
    assert [system.defaults[name] for name in names] == [0.005, 4, 2, 1]
    assert lw.simulate(system, until=0.2)["pair.a.x"][-1] == pytest.approx(3)


def test_the_outer_seed_reaches_a_part_and_is_not_added_twice(pair):
    noisy = {"a.u": {"signal": "noise", "period": 0.1}, "a.seed": 5}
    scenarios = [open_scenario(pair, noisy).changed({"seed": seed}) for seed in (0, 1)]
    one, other, again = (lw.simulate(x.system, until=1).final[0] for x in (*scenarios, scenarios[1].changed({})))
    assert one != other == again


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("b.u", "a wire gives"),
        ("a.until", r"a part's \[run\] is not read"),
        ("a.inverse.cutoff", r"a part's \[inverse"),
    ],
)
def test_a_change_that_a_part_cannot_use_says_so(pair, name, reason):
    with pytest.warns(lw.LinkworkWarning, match=f"setting {name} has no effect: {reason}"):
        open_scenario(pair, {name: 2})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"a.tua": 1}, 'pair.toml: a: parts/lag.toml: --set: unknown name "tua". Did you mean "tau"'),
        ({"a.scenario": "parts/log.toml"}, "is neither a file nor an example. Did you mean"),
        ({"a.scenario": "parts/../pair.toml"}, "cannot contain itself: pair.toml -> pair.toml"),
        ({"b.name": "a"}, 'system2: two systems are named "a"'),
        ({"wires.b.u": "a.y"}, 'wires.b.u: unknown source "a.y"'),
        ({"equations.x": "1"}, r"either \[equations\] or \[\[system\]\]"),
        ({"a.wires.u": "x"}, r"there is no \[\[system\]\]"),
    ],
)
def test_a_mistake_is_placed(pair, changes, message):
    with pytest.raises(lw.InputError, match=message):
        open_scenario(pair, changes)


def test_nesting_has_a_limit(tmp_path):
    for level in range(5):
        (tmp_path / f"{level}.toml").write_text(f'system = [{{ name = "a", scenario = "{level + 1}.toml" }}]')
    (tmp_path / "5.toml").write_text('equations = { x = "1" }')
    assert open_scenario(tmp_path / "1.toml").changed({}).system.states == ("a.a.a.a.x",)
    with pytest.raises(lw.InputError, match="nested more than 4 deep"):
        lw.load(tmp_path / "0.toml")

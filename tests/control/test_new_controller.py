"""A controller that is one file works in Python, in a scenario and with --set."""

import copy
import importlib
import sys
from pathlib import Path

import pytest

import linkwork as lw
from linkwork.control import close
from linkwork.control.loop.law import KINDS
from linkwork.scenario.build.loops import Loops
from linkwork.scenario.loading import open_scenario
from linkwork.scenario.overrides import parse
from linkwork.scenario.schema.validation import validated

TANK = lw.ode({"level": "flow"}, inputs=["flow"], units={"level": "m", "flow": "m/s"})
SCENARIO = """
equations = { level = "flow" }
units = { level = "m", flow = "m/s" }
inputs = { flow = 0 }
loop = { period = 0.1 }
run = { until = 4 }

[[controller]]
name = "relay"
measure = "level"
target = "100 cm"
push = "50 cm/s"
band = "22 cm"
"""


@pytest.fixture
def relay(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    yield importlib.import_module("relay").Relay
    del KINDS["relay"], sys.modules["relay"]


@pytest.fixture
def file(tmp_path, relay):
    (path := tmp_path / "tank.toml").write_text(SCENARIO)
    return path


def final_level(loop):
    return lw.simulate(loop, until=4).final[0]


def test_in_python(relay):
    loop = close(TANK, relay(measure="level", target=1, push=0.5, band=0.22), period=0.1)
    assert final_level(loop) == pytest.approx(0.8)  # The first multiple of 0.05 within the band.
    assert (loop.units["relay.push"], loop.units["relay.band"]) == ("m/s", "m")
    with pytest.raises(lw.InputError, match=r"relay\.push must be above zero"):
        lw.simulate(loop, until=1, params={"relay.push": -1})


@pytest.mark.parametrize(("changes", "band", "level"), [([], 0.22, 0.8), (["relay.band=420 mm"], 0.42, 0.6)])
def test_in_a_scenario_and_with_set(file, changes, band, level):
    scenario = open_scenario(file, parse(changes))
    assert scenario.document.given()["controller"][0]["band"] == pytest.approx(band)
    assert final_level(scenario.system) == pytest.approx(level)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"22 cm"', '"2 s"', 'relay.band is "2 s", but needs m'),
        ('"22 cm"', "-1", "relay.band must be zero or more"),
        ("band", "bnad", 'controller1.bnad: unknown key. Did you mean "band"'),
        ("band", "kp", "tank.toml: relay.kp is not for a controller of the kind Relay"),
        ('push = "50 cm/s"', "", "relay.push is missing"),
        ('"relay"', '"relay"\nkind = "rely"', 'relay.kind: unknown kind "rely". Did you mean "relay"'),
    ],
)
def test_its_mistakes_are_named(file, old, new, message):
    file.write_text(SCENARIO.replace(old, new))
    with pytest.raises(lw.InputError, match=message):
        open_scenario(file)


def test_building_a_loop_leaves_its_document_as_it_was(relay):
    step = {"signal": "step", "size": "50 cm"}
    tables = {
        "sensor": [{"name": "level", "bias": "1 cm"}],
        "controller": [{"name": "relay", "measure": "level", "target": step, "push": "1 cm/s"}],
    }
    document = validated(copy.deepcopy(tables))
    converted = Loops(document, TANK, None).document
    assert document.only(*tables) == tables
    assert (converted.sensor[0].bias, converted.controller[0].target["size"]) == pytest.approx((0.01, 0.5))

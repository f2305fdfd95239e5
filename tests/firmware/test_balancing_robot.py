"""The balancing robot under its exported controller, as a user would build it."""

import math

import numpy as np
import pandas as pd
import pytest
from chips import needs_chip, needs_compiler
from support import command

from linkwork.scenario.commands.export import export_scenario
from linkwork.scenario.commands.firmware import run_firmware
from linkwork.scenario.loading import open_scenario

# At the body's top, once the robot has driven its half metre.
PUSHED = {
    "force.shove": {"link": "body"},
    "inputs.shove.x": {"signal": "pulse", "size": "0.5 N", "at": "6 s", "duration": "0.1 s"},
    "until": 9,
    "animation.format": "none",
}


@pytest.mark.parametrize(
    ("starter", "precision"),
    [pytest.param("balance.c", "double", marks=needs_compiler), pytest.param("balance.ino", "float", marks=needs_chip)],
)
def test_it_stands_drives_and_recovers_from_a_push_the_same_each_time(starter, precision, tmp_path):
    assert command("new", starter, starter, cwd=tmp_path).returncode == 0
    export_scenario(open_scenario("balancing-robot"), tmp_path / "lqr", precision, None)

    def run(name, **changes):
        files = [tmp_path / starter, tmp_path / "lqr" / "lqr.c"]
        summary = run_firmware(open_scenario("balancing-robot", PUSHED | changes), files, tmp_path / name)
        assert summary["outcome"] == "reached_end"
        return pd.read_csv(tmp_path / name / "trajectory.csv", index_col="t")

    first = run("first")
    lean = np.degrees(abs(first["theta1"] - math.pi))
    assert max(lean[5.5:6.0].max(), lean[8.0:].max()) < 0.5
    assert lean[6.0:7.0].max() > 3
    assert (first["base.x"].iloc[-1], first["firmware.target"].iloc[-1]) == pytest.approx((0.5, 0.5), abs=0.03)
    assert first.equals(run("again"))
    assert not first[:0.9].equals(run("other", seed=1, until=1)[:0.9])

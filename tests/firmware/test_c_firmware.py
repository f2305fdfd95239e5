"""C firmware against any System."""

import json
import math

import numpy as np
import pytest
from chips import needs_compiler, written
from support import command

import linkwork as lw
from linkwork import control, firmware

pytestmark = needs_compiler
LAG = lw.ode({"x": "u - x"}, inputs=["u"])
HEAD = '#include <stdio.h>\n#include "plant.h"\n'
PROPORTIONAL = """
static void tick(void) { plant_set_u(3 * (1 - plant_x())); firmware_log_variable("error", 1 - plant_x()); }
int main(void) { tick(); firmware_start_timer(10, tick); }
"""
SCENARIO = """format = 1
[equations]
x = "u - x"
[inputs]
u = 0
[[event]]
name = "never"
when = "x > 2"
stop = true
[[event]]
name = "high"
when = "x > 0.5"
stop = true
[run]
until = 2
[plot]
show = ["x", "firmware.error"]
"""


def run(folder, source, system=LAG, **options):
    return firmware.run(system, written(folder, "f.c", HEAD + source), [0], **{"until": 1} | options)


def test_a_sampled_loop_follows_its_difference_equation(tmp_path):
    done = run(tmp_path, PROPORTIONAL, every=0.1, rtol=1e-11, atol=1e-12)
    pole = math.exp(-0.1) - 3 * (1 - math.exp(-0.1))
    exact = 0.75 * (1 - pole ** np.arange(11))
    np.testing.assert_allclose(done["x"], exact, atol=1e-9)
    # A row is logged just before the interrupt of its time.
    np.testing.assert_allclose(done["firmware.error"], [np.nan, *(1 - exact[:-1])], atol=1e-9)
    assert (done.message, done.failed) == ("Reached t = 1.", False)


def test_printed_lines_have_their_times_even_before_a_fault(tmp_path):
    source = 'int main(void) { puts("a"); firmware_delay_us(123000); printf("b"); firmware_delay_us(100000);'
    with pytest.warns(lw.LinkworkWarning, match="t = 2.223: fault: plant_set_u was given no finite number"):
        done = run(tmp_path, source + 'puts("c"); plant_set_u(1 / plant_u()); }', t0=2, until=3, every=0.1)
    assert done.failed
    assert done.lines == [(2, "a"), (pytest.approx(2.223), "bc")]


def test_noise_has_its_size_and_repeats_from_a_seed(tmp_path):
    source = 'static void tick(void) { firmware_log_variable("x", plant_x()); }\n'
    source += "int main(void) { firmware_start_timer(1000, tick); }"
    flawed = {"x": control.Sensor(noise=0.1, bias=1)}
    first, again, other = (run(tmp_path, source, sensors=flawed, seed=seed)["firmware.x"][2:] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert (first.mean(), first.std()) == pytest.approx((1, 0.1), abs=0.01)  # Three standard errors.


def test_names_stay_text_in_the_header(tmp_path):
    odd = lw.chain([lw.Link.point(1, 1, name='*/ "$é', motor=True)])
    source = HEAD + "int main(void) { plant_set_torque(2); firmware_delay_us(1000); }"
    done = firmware.run(odd, written(tmp_path, "f.c", source), until=1)
    assert done[odd.inputs[0]][-1] == 2
    assert firmware.header(odd).isascii()


def test_the_command_names_the_event_and_writes_the_variables(tmp_path):
    written(tmp_path, "lag.toml", SCENARIO)
    written(tmp_path, "f.c", HEAD + PROPORTIONAL)
    done = command("run", "lag.toml", "--firmware", "f.c", "--json", "--set", "wiring.clock=8e6", cwd=tmp_path)
    again = command("run", "out/lag/summary.json", "--out", "again", cwd=tmp_path)
    assert "To repeat it, add --firmware" in again.stderr
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["ending"], summary["final"]) == (0, "event: high", {"x": pytest.approx(0.5)})
    assert "setting wiring.clock has no effect" in done.stderr
    assert (tmp_path / "out/lag/trajectory.csv").read_text().startswith("t,x,u,firmware.error\n")
    assert "void plant_set_u(double value);" in (tmp_path / "out/lag/plant.h").read_text()


def test_firmware_that_fails_keeps_its_log_and_is_no_success(tmp_path):
    written(tmp_path, "lag.toml", SCENARIO)
    written(tmp_path, "f.c", HEAD + "int main(void) { firmware_delay_us(250000); *(volatile int *)0 = 1; }")
    done = command("run", "lag.toml", "--firmware", "f.c", cwd=tmp_path)
    assert done.returncode == 1
    assert "t = 0.25: fault: killed by SIGSEGV" in done.stderr
    assert "the plot leaves out firmware.error" in done.stderr
    assert (tmp_path / "out/lag/trajectory.csv").read_text().splitlines()[-1].startswith("0.25,")

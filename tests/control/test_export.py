import ctypes
import json
import subprocess

import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork.control import LQG, LQR, PID, Actuator, Adaptive, Custom, Policy, SlidingMode, close
from linkwork.control.export import as_c

PLANT = lw.chain([lw.Link.slider(1, motor=True, damping=0.3), lw.Link.rod(1, 0.1)])
HARDWARE = {"period": 0.01, "actuators": {"link1.force": Actuator(limits=4, rate=200)}}
STRICT = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Wshadow", "-Werror", "-O2"]
CONTROLLERS = {
    "pid": PID(measure="x1", target=1, kp=9, ki=4, kd=3, filter=0.02),
    "cascade": PID(measure="v1", target=PID(name="outer", measure="x1", target=1, kp=2, ki=1, period=0.03), kp=5, ki=1),
    "lqr": LQR(track="x1", target=1, integral_cost=3),
    "lqg": LQG(track="x1", target=1, measure=["x1", "tip_x"], process_noise=1, measurement_noise=1e-4),
    "adaptive": Adaptive(track="x1", target=1, disturbance=1),
    "policy": [
        LQR(track="x1", target=1),
        Policy(scales={"v1": 1, "omega2": 2}, size=1, hidden=2, weights=np.arange(9) / 9 - 0.4),
    ],
    "sliding": SlidingMode(track="x1", target=1, bandwidth=2, reaching=3, layer=0.3),
    "custom": Custom("tanh(3*(target - x1)) - sign(v1)*v1^2 + 0.1*sin(t) * (x1 > 0.2 and not v1 > 5)", target=1),
}


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-12), ("float", 2e-4)])
@pytest.mark.parametrize("name", CONTROLLERS)
def test_exported_code_in_the_loop_gives_the_built_in_run(name, precision, tolerance, tmp_path):
    source, real = as_c(PLANT, CONTROLLERS[name], name="c", precision=precision, **HARDWARE), np.dtype(precision[0])
    (tmp_path / "c.h").write_text(source.header)
    (tmp_path / "c.c").write_text(source.code)
    subprocess.run([*STRICT, "-shared", "-fPIC", "c.c", "-o", "c.so", "-lm"], cwd=tmp_path, check=True)
    library, state, out = ctypes.CDLL(str(tmp_path / "c.so")), np.zeros(1000), np.zeros(1, real)
    stepper, states = lw.Stepper(PLANT, 0.01, [0, 0.3, 0, 0], dt=0.01), []
    for _ in range(400):
        inputs = np.array([1 if key.endswith("target") else stepper[key][0] for key in source.fields["inputs"]], real)
        library.c_step(
            state.ctypes, ctypes.byref(ctypes.c_char.in_dll(library, "c_defaults")), inputs.ctypes, out.ctypes
        )
        stepper.step(out)
        states.append(stepper.x[0])
    run = lw.simulate(close(PLANT, CONTROLLERS[name], **HARDWARE), [0, 0.3, 0, 0], until=4, dt=0.01)
    assert abs(run.x[1:] - states).max() < tolerance < 0.1 < run.final[0]


def test_names_stay_identifiers_and_comments(tmp_path):
    (tmp_path / "s.toml").write_text(
        """
        title = "*/ #error /* \\\\\\n ??/ \u68d2"
        equations = { int = "u - int", "a*/b" = "u", "A b" = "u" }
        inputs = { u = 0 }
        loop = { period = 0.1 }
        controller = [{ name = "9 */ while", kind = "state_feedback", gain = [1, 2, 3] }]
        """,
        encoding="utf-8",
    )
    summary = json.loads(
        command("export", "s.toml", "--set", "9 */ while.gain.int=7", "--json", "--out", "c", cwd=tmp_path).stdout
    )
    assert summary["inputs"] == {"int": "int_2", "a*/b": "a_b", "A b": "a_b_2"}
    subprocess.run([*STRICT, "-c", "n9_while.c"], cwd=tmp_path / "c", check=True)
    subprocess.run(["c++", "-Werror", "-fsyntax-only", "-x", "c++", "n9_while.h"], cwd=tmp_path / "c", check=True)
    assert "gain_int = 7.0" in (tmp_path / "c" / "n9_while.c").read_text()

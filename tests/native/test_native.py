import re
import subprocess
import sys

import casadi as ca
import llvmlite.binding as llvm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import double_pendulum

import linkwork as lw
from linkwork.native.ir.builder import Builder, Module
from linkwork.native.ir.storage import Buffer
from linkwork.native.maths.libm import libm
from linkwork.native.rowwise import RowWise
from linkwork.native.targets import jit
from linkwork.native.targets.target import Target
from linkwork.solve.kernel.driver import Driver, Variant

OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a * b - b,
    lambda a, b: a - b * b,
    lambda a, b: a / (2 + b**2),
    lambda a, b: ca.sin(a) * ca.cos(b),
    lambda a, b: ca.fmin(a, b) + ca.fabs(b),
    lambda a, b: ca.if_else(a < 0.1234, b, -a),
    lambda a, b: ca.sqrt(1 + ca.fmax(a, b) ** 2),
    lambda a, b: ca.erf(a) + ca.tanh(b),
]


@given(
    st.lists(st.tuples(st.sampled_from(OPERATIONS), st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=12)
)
def test_compiled_graphs_agree_with_casadis_interpreter(recipe):
    x = ca.SX.sym("x", 3)
    values = [x[0], x[1], x[2], ca.SX(0.75)]
    for operation, a, b in recipe:
        values.append(operation(values[a % len(values)], values[b % len(values)]))
    function, rows = ca.Function("f", [x], [ca.vertcat(*values)]), np.random.default_rng(0).uniform(-1, 1, (11, 3))
    np.testing.assert_allclose(RowWise(function)(11, [rows]), np.array(function(rows.T)).T, rtol=1e-11, atol=1e-13)


WINDOWS = Target("x86_64-pc-windows-msvc", "haswell", "+avx2,+fma")
LINUX = Target("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma")
OTHER_MACHINES = [
    (Target("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f"), 8, r"vfmadd\d+pd\s.*%zmm"),
    (WINDOWS, 4, r"vfmadd\d+pd\s.*%ymm"),
    (Target("arm64-apple-darwin", "apple-m1", ""), 2, r"fmla(\.2d|\s+v\d+\.2d)"),
    (Target("x86_64-unknown-linux-gnu", "x86-64", ""), 1, r"movabsq\s+\$fma,"),
]


def assembly(text, target):
    machine = jit._machine(target)
    return machine.emit_assembly(jit._optimised(text, target, machine))


@pytest.fixture
def all_targets():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


@pytest.mark.parametrize(("target", "lanes", "multiply_add"), OTHER_MACHINES)
def test_other_processors_multiply_and_add_in_their_widest_registers(target, lanes, multiply_add, all_targets):
    text = Driver(double_pendulum().equations, Variant("rk45", True, lanes, samples=True), target).write().text
    code = assembly(text, target)
    assert target.lanes == lanes
    assert [pattern for *_, pattern in OTHER_MACHINES if re.search(pattern, code)] == [multiply_add]


def test_a_large_frame_is_probed_in_each_systems_own_way(all_targets):
    code = Builder(Module(1))
    code.line(f"store volatile ptr {code.alloca('[100000 x double]')}, ptr %workspace")
    windows, linux = (assembly(code.module.listing(code).text, target) for target in (WINDOWS, LINUX))
    assert ("__chkstk" in windows, "inline-asm" in windows) == (True, False)
    assert re.search(r"subq\s+\$4096, %rsp", linux)


def loaded(code):
    return jit.Source(code.text(), lambda target: code.module.listing(code)).loaded()


def test_a_function_that_the_system_lacks_is_an_error_at_loading():
    code = Builder(Module(1))
    Buffer(code, "x")[0] = libm("sin", libm("no_such_function", Buffer(code, "x")[0]))
    with pytest.raises(lw.LinkworkError, match=r"this system lacks no_such_function\. "):
        loaded(code)


def test_so_is_one_that_only_llvm_knows_of():
    code = Builder(Module(1))
    code.module.declare("unlisted", "void", [])
    code.line("call void @unlisted()")
    with pytest.raises(lw.LinkworkError, match="lacks a function that LLVM calls"):
        loaded(code)


def test_other_numbers_compile_nothing_again(monkeypatch):
    lw.simulate(lw.chain([lw.Link.rod(1, 1)]), [1, 0], until=1, method="dop853")
    monkeypatch.setattr(jit.Kernel, "__init__", None)
    run = lw.simulate(lw.chain([lw.Link.rod(2, 3, name="other")], gravity=0), [0, 2], until=4, rtol=1e-5)
    assert run.final == pytest.approx([8, 2])


def test_importing_loads_nothing_heavy():
    script = "import sys, linkwork; linkwork.simulate, linkwork.chain; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "casadi" in modules
    assert not {"scipy", "matplotlib", "pydantic", "pint", "rich", "typer"} & set(modules)

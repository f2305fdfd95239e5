"""Compiled kernels on disk: when one is found again, and when it must not be."""

import ast
import copy
import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

import linkwork as lw
from linkwork.model.system import Constraints, Lock, Sampler, Trigger
from linkwork.native.ir.builder import Builder, Module
from linkwork.native.ir.storage import Buffer
from linkwork.native.targets import cache, jit
from linkwork.native.targets.target import host
from linkwork.solve.backends import kernels
from linkwork.solve.kernel.driver import Variant

NO_WRITING = """
from linkwork.native.ir.builder import Builder
from linkwork.native.targets import jit
Builder.__init__ = jit.object_code = None
"""
SCRIPT = """
import numpy as np, linkwork as lw
starts = np.linspace(-3, 3, 160).reshape(40, 4)
print(lw.ensemble(lw.chain([lw.Link.rod(1, 1)] * 2), starts, until=10, dt=0.005).final.tobytes().hex())
"""


def start(folder, prelude="", script=SCRIPT):
    environment = os.environ | {"LINKWORK_CACHE": str(folder)}
    return subprocess.Popen(
        [sys.executable, "-c", prelude + script], env=environment, stdout=subprocess.PIPE, text=True
    )


def result(child):
    printed = child.communicate(timeout=100)[0]
    assert child.returncode == 0
    return printed


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return result(start(tmp_path_factory.mktemp("reference")))


@pytest.mark.skipif(host().lanes < 4, reason="needs an x86 processor with AVX2")
@pytest.mark.parametrize("machine", ["'haswell', '+avx2,+fma'", "'x86-64', ''"])
def test_older_processors_get_the_same_bits(machine, expected, tmp_path):
    prelude = (
        f"import linkwork.native.targets.target as t; old = t.Target(t.host().triple, {machine}); t.host = lambda: old"
    )
    assert result(start(tmp_path, prelude)) == expected


def test_a_shared_or_damaged_cache_changes_no_result(expected, tmp_path):
    assert [result(child) for child in [start(tmp_path), start(tmp_path)]] == [expected] * 2
    [entry] = tmp_path.iterdir()
    sound = entry.read_bytes()
    assert result(start(tmp_path, NO_WRITING)) == expected
    for damaged in (sound[:200], sound[:-500] + bytes(500)):
        entry.write_bytes(damaged)
        assert result(start(tmp_path)) == expected
        assert entry.read_bytes() == sound


def test_an_unwritable_cache_changes_no_result(expected, tmp_path):
    (tmp_path / "file").touch()
    assert result(start(tmp_path / "file" / "cache")) == expected


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("LINKWORK_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "SIZE_LIMIT", 2500)
    (tmp_path / "notes.txt").write_bytes(bytes(5000))
    for age, key in enumerate(["old", "used"]):
        cache.write(key, bytes(1000))
        os.utime(tmp_path / f"{key}.lwcode", (0, 100 - age))
    assert cache.read("used") == bytes(1000)
    cache.write("new", bytes(1000))
    assert {path.stem for path in tmp_path.iterdir()} == {"used", "new", "notes"}


EVERY_KIND = """
import pickle, numpy as np, linkwork as lw
ball = lw.ode(lambda t, x: [x[1], np.sin(t) - 9.8 + 100 * max(-x[0], 0)], ["z", "v"], outputs={"energy": "z + v^2"})
run = lw.simulate(ball, [1, 0], until=3, method="rk45", events="v > 1")
dense = lw.solve_ivp(lambda t, y: -y, (0, 1), [1.0], dense_output=True).sol(0.3)
stepper = lw.Stepper(lw.chain([lw.Link.rod(1, 1)]), 0.1, [1, 0], dt=0.1, watch=["energy"])
stepper.step()
twin = pickle.loads(pickle.dumps(stepper))
twin.step()
[log] = run.events.values()
assert len(log.t)
for each in (run.t, run["energy"], log.x, dense, twin["energy"], twin.x):
    print(each.tobytes().hex())
print(stepper._storage.linkable().object_code("plant")().hex())
"""


def test_a_warm_start_writes_no_text_and_gives_the_same_bits(tmp_path):
    cold = result(start(tmp_path, script=EVERY_KIND))
    assert result(start(tmp_path, NO_WRITING, EVERY_KIND)) == cold
    unable = start(tmp_path / "empty", NO_WRITING, EVERY_KIND)
    assert (unable.communicate(timeout=100)[0], unable.returncode) == ("", 1)


@pytest.fixture
def writes(tmp_path, monkeypatch):
    """Says whether a small kernel has to be written, for a generator whose source is tmp_path/writer/part.py."""
    monkeypatch.setenv("LINKWORK_CACHE", str(tmp_path / "cache"))
    (tmp_path / "writer").mkdir()
    (tmp_path / "writer" / "part.py").write_text("FACTOR = 2")

    def attempt(subject="doubling", target=None, generator=None, linked_as=None):
        asked = []

        def write(target):
            asked.append(target)
            code = Builder(Module(1))
            Buffer(code, "x")[0] = Buffer(code, "x")[0] * 2.0
            return code.module.listing(code)

        source = jit.Source(subject, write, generator or cache.Generator(tmp_path / "writer"))
        assert source.compiled(target or host(), linked_as)[0].buffers == ["x"]
        return asked == [target or host()]

    assert (attempt(), attempt()) == (True, False)
    return attempt


def test_another_subject_target_or_use_misses(writes):
    other = dataclasses.replace(host(), cpu="generic")
    for change in ({"subject": "tripling"}, {"target": other}, {"linked_as": "plant"}):
        assert (writes(**change), writes(**change)) == (True, False)


@pytest.mark.parametrize("tool", [jit, np, ca])
def test_another_version_of_a_tool_misses(tool, writes, monkeypatch):
    monkeypatch.setattr(tool, "__version__", "99.0")
    assert writes()


def test_a_changed_generator_misses_and_one_that_changed_while_it_ran_keeps_nothing(writes, tmp_path):
    running = cache.Generator(tmp_path / "writer")
    (tmp_path / "writer" / "part.py").write_text("FACTOR = 3")
    assert (writes(), writes()) == (True, False)
    assert (writes("new", generator=running), writes("new", generator=running)) == (True, True)


def test_an_entry_with_a_damaged_layout_misses(writes, tmp_path):
    [entry] = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes().replace(b'["x"]', b'["y"]'))
    assert (writes(), writes()) == (True, False)


def test_the_generators_hash_covers_every_package_that_the_writers_import():
    library = Path(lw.__file__).parent
    harmless = {"arrays", "errors", "interrupts", "markup", "store", "units", "version"}
    for generator in (jit.NATIVE, kernels.GENERATOR):
        trees = [ast.parse(path.read_bytes()) for folder in generator._folders for path in folder.rglob("*.py")]
        modules = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
        used = {library / name.split(".")[1] for name in modules if name.startswith("linkwork.")}
        assert used - {library / name for name in harmless} == set(generator._folders)


def test_the_key_covers_every_part_of_the_equations_that_a_kernel_may_read():
    x = ca.SX.sym("x")
    one, other = ca.Function("f", [x], [x + 1]), ca.Function("f", [x], [x + np.nextafter(1, 2)])
    parts = {"triggers": (Trigger("a", reset=one),), "samplers": (Sampler(one, (0,)),), "locks": (Lock(2, False),)}
    functions = ["derivative", "outputs", "conditions", "guards", "switches", "settle", "memory"]
    base = dataclasses.replace(lw.ode(lambda t, x: -x, 1).equations, **dict.fromkeys(functions, one), **parts)
    flags = {field.name for field in dataclasses.fields(Trigger)} - {"name", "written_as", "reset"}
    changes = [(name, other) for name in functions] + [("sticks", True), ("derived", True), ("locks", (Lock(2, True),))]
    changes += [("samplers", (each,)) for each in (Sampler(other, (0,)), Sampler(one, (1,)))]
    changes += [("triggers", (Trigger("a", reset=other),))]
    changes += [("constraints", Constraints((), *pair)) for pair in ((one, one), (one, other), (other, one))]
    changes += [("triggers", (Trigger("a", reset=one, **{flag: True}),)) for flag in flags]
    only_for_python = {"pivots", "complaints", "periods"}
    assert {name for name, _ in changes} | only_for_python == {field.name for field in dataclasses.fields(base)}
    all_equations = [base, *(dataclasses.replace(base, **{name: value}) for name, value in changes)]
    subjects = {repr(kernels.source_for(each, Variant("rk4", False, 1)).subject) for each in all_equations}
    assert len(subjects) == len(all_equations)


def test_the_kernel_that_firmware_links_is_written_for_the_layout_that_was_loaded():
    stepper = copy.copy(lw.Stepper(lw.chain([lw.Link.rod(1, 1)]), 0.1, [1, 0], dt=0.1, watch=["energy"]))
    source = stepper._storage.linkable().source
    assert source.write(host()).layout == source.loaded().layout

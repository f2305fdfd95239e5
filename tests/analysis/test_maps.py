import json
import math
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import sympy as sp
from PIL import Image
from scipy.integrate import solve_ivp
from support import SAMPLES, command

import linkwork as lw
from linkwork.analysis import map_plan

RODS = lw.load("double-rod")


@pytest.fixture(scope="module")
def unskipped():
    return lw.flip_map(RODS, 96, 100, skip=False)


def test_nothing_flips_inside_the_curve_and_skipping_changes_nothing(unskipped, monkeypatch):
    theta1, theta2 = np.meshgrid(*unskipped.axes.values())
    inside = 3 * np.cos(theta1) + np.cos(theta2) > 2
    assert np.isinf(unskipped.values[inside]).all()
    assert np.isfinite(unskipped.values[~inside]).mean() > 0.9
    members, launch = [], map_plan.launch
    monkeypatch.setattr(
        map_plan, "launch", lambda job, **options: members.append(job.members) or launch(job, **options)
    )
    assert np.array_equal(lw.flip_map(RODS, 96, 100).values, unskipped.values)
    assert sum(members) == (~inside).sum()


def test_early_flips_are_symmetric(unskipped):
    early = unskipped.values < 20
    np.testing.assert_allclose(unskipped.values[::-1, ::-1][early], unskipped.values[early], rtol=1e-9)


def test_early_flips_agree_with_scipy_on_sympys_equations(unskipped):
    q, v = sp.Matrix(sp.symbols("a b")), sp.Matrix(sp.symbols("u v"))
    first, second = (sp.Matrix([sp.sin(angle), -sp.cos(angle)]) for angle in q)
    centres = [first / 2, first + second / 2]
    lagrangian = sp.Matrix(
        [sum((c.jacobian(q) * v).dot(c.jacobian(q) * v) / 2 - c[1] for c in centres) + v.dot(v) / 24]
    )
    momenta = lagrangian.jacobian(v).T
    equations = sp.lambdify(
        [[*q, *v]],
        [*v, *momenta.jacobian(v).LUsolve(lagrangian.jacobian(q).T - momenta.jacobian(q) * v)],
        "math",
        cse=True,
    )
    events = [lambda t, y, link=link: math.pi - abs(y[link]) for link in (0, 1)]
    for event in events:
        event.terminal = True
    quick = np.argwhere(unskipped.values < 8)
    assert len(quick) >= 25
    for row, column in np.random.default_rng(0).permutation(quick)[:25]:
        start = [unskipped.axes["theta1"][column], unskipped.axes["theta2"][row], 0, 0]
        theirs = solve_ivp(lambda t, y: equations(y), (0, 9), start, "DOP853", events=events, rtol=1e-12, atol=1e-12)
        assert unskipped.values[row, column] == pytest.approx(theirs.t[-1], abs=1e-6)


def test_times_are_in_natural_units():
    small = lw.chain([lw.Link.rod(0.2, 7)] * 2, gravity=1.6)
    np.testing.assert_allclose(lw.flip_map(small, 12, 5, t0=100).values, lw.flip_map(RODS, 12, 5).values, atol=1e-6)


@pytest.mark.parametrize(
    ("links", "options", "skips"),
    [
        ([lw.Link.point(0.6, 3), lw.Link.plate(1.5, 0.2), lw.Link.rod(1, 1)], {}, True),
        ([lw.Link(1, 1, (0.2, 0.4), 0.1), lw.Link(1, 2, (0.5, -0.3), 0.1, at=(0.5, 0.2), damping=0.01)], {}, True),
        ([lw.Link.rod(1, 1), lw.Link.rod(1, 1, stiffness=2, rest=2)], {}, True),
        ([lw.Link.slider(1), lw.Link.rod(1, 1), lw.Link.rod(1, 1, friction=0.05)], {}, True),
        ([lw.Link.slider(1, axis=0.3), lw.Link.rod(1, 1), lw.Link.rod(1, 1)], {}, False),
        ([lw.Link.rod(1, 1), lw.Link.rod(1, 1, motor=True)], {"inputs": {"link2.torque": 6}}, False),
        (
            [lw.Link.rod(1, 1, motor=True), lw.Link.rod(1, 1)],
            {"inputs": {"link1.torque": lw.signals.sine(8, frequency=0.4)}},
            False,
        ),
    ],
)
def test_skipping_is_safe_for_any_chain(links, options, skips):
    skipped, full = (lw.flip_map(lw.chain(links), 30, 40, skip=skip, **options) for skip in (True, False))
    assert np.array_equal(skipped.values, full.values)
    margins = skipped._margins()
    assert (margins is not None and margins[2].min() < 0) == skips


def test_any_two_values_and_any_measure():
    ball, heights, g = lw.load("bouncing-ball"), np.linspace(1, 3, 7), np.array([0.1, 2, 5, 10])
    falls = np.sqrt(2 * heights / g[:, None])
    np.testing.assert_allclose(
        lw.sweep(ball, {"z": heights, "g": g}, "bounce", 3).values, np.where(falls < 3, falls, np.inf)
    )
    np.testing.assert_allclose(lw.sweep(ball, {"g": g, "z": heights}, "v", 0.3).values, np.tile(-0.3 * g, (7, 1)))
    spring = lw.second_order(mass=1, stiffness=1)
    damping, stiffness = np.array([5.0, 6, 7]), np.array([-1.0, 1, 4])
    growth = lw.sweep(spring, {"damping": damping, "stiffness": stiffness}, "lyapunov", 60)
    np.testing.assert_allclose(growth.values, (np.sqrt(damping**2 - 4 * stiffness[:, None]) - damping) / 2, atol=1e-6)


def test_pixels_that_break_down_are_nan():
    with pytest.warns(lw.LinkworkWarning, match="2 pixels are NaN"):
        result = lw.sweep(lw.ode({"y": "k*y^2"}, params={"k": 1}), {"y": [0.1, 2], "k": [1, 2]}, "y", 1)
    np.testing.assert_allclose(result.values, [[1 / 9, np.nan], [1 / 8, np.nan]], rtol=1e-8)


def test_the_check_marks_late_flips_and_not_early_ones():
    loose, exact = lw.flip_map(RODS, 64, 300, rtol=1e-5, atol=1e-5, check=True), lw.flip_map(RODS, 64, 300, rtol=1e-13)
    wrong = ~np.isclose(loose.values, exact.values, rtol=0.02)
    assert wrong.sum() > 30
    # A late flip that both passes happen to miss cannot be marked, so the share is taken of the flips that are shown.
    assert loose.doubtful[wrong & np.isfinite(loose.values)].mean() > 0.95
    tighter = lw.flip_map(RODS, 64, 300, rtol=1e-5 / 100, atol=1e-5 / 100)
    assert np.array_equal(loose.doubtful, ~np.isclose(loose.values, tighter.values, rtol=0.01))
    assert not loose.doubtful[exact.values < 5].any()


def test_the_classic_bands_and_the_curve(tmp_path):
    result = lw.flip_map(RODS, 40, 2000)
    axes = lw.plot(result, tmp_path / "a.png", palette="bands").axes[0]
    classic = np.array([[0, 0, 0], [255, 0, 0], [0, 128, 0], [0, 0, 255], [128, 0, 128], [255, 255, 255]])
    bands = np.digitize(result.values, [1, 10, 100, 1000, 10_000])
    assert {0, 1, 2, 3, 5} <= set(bands.ravel())
    assert np.array_equal(axes.images[0].get_array()[..., :3], classic[bands])
    x, y = axes.collections[0].get_paths()[0].vertices.T
    np.testing.assert_allclose(3 * np.cos(x) + np.cos(y), 2, atol=1e-3)
    assert axes.get_legend().get_texts()[-1].get_text().strip() == "3 cos theta1 + cos theta2 = 2"


def test_tiles_are_reused_but_never_when_damaged_or_from_other_settings(tmp_path):
    def mapped(horizon=10, **options):
        return lw.flip_map(RODS, 128, horizon, tiles=tmp_path, **options)

    first = mapped()
    files = sorted(tmp_path.iterdir())
    assert (first._resumed, mapped()._resumed) == (0, len(files))
    content = bytearray(files[0].read_bytes())
    content[len(content) // 2] ^= 1
    files[0].write_bytes(content)
    files[1].write_bytes(content[:100])
    files[2].write_bytes(files[3].read_bytes())
    again = mapped()
    assert (again._resumed, np.array_equal(again.values, first.values)) == (len(files) - 3, True)
    others = [
        mapped(9),
        mapped(rtol=1e-8),
        mapped(params={"link2.mass": 2}),
        mapped(window=(0, 1, 0, 1)),
        mapped(check=True),
    ]
    assert [other._resumed for other in others] == [0] * 5


def test_the_command(tmp_path):
    done = command(
        "map",
        "double-rod",
        "--size",
        20,
        "--horizon",
        10,
        "--window",
        -3,
        "-pi/2",
        0,
        "90 deg",
        "--check",
        "--out",
        tmp_path,
        "--json",
    )
    summary, saved = json.loads(done.stdout), np.load(tmp_path / "map.npz")
    expected = lw.flip_map(RODS, 20, 10, window=(-3, -math.pi / 2, 0, math.pi / 2), rtol=1e-11)
    assert set(saved) == {"format", "theta1", "theta2", "flip_time", "doubtful"}
    assert np.array_equal(saved["flip_time"], expected.values)
    assert saved["theta2"][[0, -1]] == pytest.approx([math.pi / 80, 39 * math.pi / 80])
    assert (summary["never"], summary["least"]) == (np.isinf(expected.values).sum(), expected.values.min())
    with Image.open(tmp_path / "map.png") as picture:
        assert picture.width > 800
    assert (
        json.loads(command("map", tmp_path / "summary.json", "--out", tmp_path, "--json").stdout)["tiles_reused"] == 1
    )


def test_an_interrupted_map_resumes_to_the_same_bits(tmp_path):
    arguments = ["map", "double-rod", "--size", "400", "--horizon", "300", "--json", "--out", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "linkwork", *arguments], stdout=subprocess.PIPE) as child:
        while child.poll() is None and len(list(tmp_path.glob("tiles/[!.]*"))) < 3:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
    assert (child.returncode, [path.name for path in tmp_path.iterdir()]) == (130, ["tiles"])
    assert 3 <= json.loads(command(*arguments).stdout)["tiles_reused"] < 41
    assert np.array_equal(np.load(tmp_path / "map.npz")["flip_time"], lw.flip_map(RODS, 400, 300, rtol=1e-11).values)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["double-rod", "--window", 1, 1, 0, 1], "map.window runs from 1 to 1 for theta1"),
        (["double-rod", "--window", 0, 1, 2, -2], "from 2 to -2 for theta2"),
        (["double-rod", "--size", 0], "map.size must be a whole number"),
        (["double-rod", "--size", 10**6], "1,000,000 by 1,000,000 would take 9,000.0 GB"),
        (["double-rod", "--horizon", -1], "horizon must be above zero"),
        (["double-rod", "--axes", "theta1", "teta2"], 'unknown axis "teta2". Did you mean "theta2"'),
        (["double-rod", "--axes", "theta1", "link2.mass"], "window is missing"),
        (["double-rod", "--axes", "theta1", "link2.mass", "--window", 0, 1, -1, 1], "link2.mass must be zero or more"),
        (["double-rod", "--measure", "lyapunow"], 'Did you mean "lyapunov"'),
        (["lorenz"], "axes is missing"),
    ],
)
def test_bad_maps_are_refused_at_once(arguments, words, tmp_path):
    done = command("map", *arguments, cwd=tmp_path)
    assert (done.returncode, words in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_window_beyond_a_turn_repeats_the_map():
    near, far = (lw.flip_map(RODS, 10, 5, window=(1 + shift, 4 + shift, -9, -6)) for shift in (0, 4 * math.pi))
    assert np.isfinite(near.values).sum() > 30
    np.testing.assert_allclose(near.values, far.values, atol=1e-6)


def test_a_format_1_map_is_repeated_from_its_summary(tmp_path):
    sample = SAMPLES / "format1-map"
    assert command("map", sample / "summary.json", "--out", tmp_path).returncode == 0
    old, new = np.load(sample / "map.npz"), np.load(tmp_path / "map.npz")
    assert set(old) <= set(new)
    for name in old:
        np.testing.assert_allclose(new[name], old[name], rtol=1e-6)


def test_a_run_that_an_event_stops_has_no_exponent():
    system = lw.ode({"x": "a*x"}, params={"a": 1}, events=lw.Event("x - 2", stop=True))
    with pytest.warns(lw.LinkworkWarning, match="ended early"):
        result = lw.sweep(system, {"x": [0.1], "a": [0.01, 1]}, "lyapunov", 100)
    np.testing.assert_allclose(result.values, [[0.01], [np.nan]])

import json
import math

import numpy as np
import pytest
from support import command, shared_file

import linkwork as lw
from linkwork import Column, Link, Marker
from linkwork.scenario.loading import open_scenario
from linkwork.units import to_si

SPRING = lw.ode({"x": "v", "v": "u - k*x - c*v"}, inputs=["u"], params={"k": 10, "c": 0.2})
T = np.linspace(0, 10, 201)


def ringing(t, k=25):
    w = math.sqrt(k - 0.01)
    return np.exp(-0.1 * t) * (np.cos(w * t) + 0.1 / w * np.sin(w * t))


def test_a_sampled_loop_keeps_its_memory_for_the_prediction():
    loop = lw.control.close(SPRING, lw.control.PID(measure="x", target=1, kp=2, ki=6, kd=2), period=0.1)
    data = {"t": T, "x": lw.simulate(loop, times=T, params={"k": 12})["x"]}
    with pytest.warns(lw.LinkworkWarning, match="horizon has no effect"):
        found = lw.fit(loop, data, "k", horizon=1)
    assert (found.values["k"], found.validation_rms, found.horizon) == pytest.approx((12, 0, 2), abs=1e-5)


def test_a_poor_guess_finds_the_true_stiffness_and_start():
    found = lw.fit(SPRING, {"t": T, "x": ringing(T)}, "k")
    assert (found.values["k"], *found.start.values()) == pytest.approx((25, 1, 0), abs=1e-6)
    assert found.success
    assert found.validation_rms < 1e-6


def test_the_intervals_cover_the_truth_as_often_as_they_say():
    random, scores = np.random.default_rng(0), []
    for _ in range(150):
        found = lw.fit(SPRING, {"t": T, "x": random.normal(ringing(T), 0.05)}, ["k", "c"], kept_out=0, threads=1)
        scores += [(found.values[name] - true) / found.errors[name] for name, true in {"k": 25, "c": 0.2}.items()]
    assert 0.92 < np.mean(np.abs(scores) < 1.96) < 0.98


def test_a_driven_record_with_uneven_times_blanks_and_outliers():
    random = np.random.default_rng(1)
    t = np.sort(random.uniform(100, 130, 900))
    u = np.sin(t) + np.sin(3.7 * t)
    true = lw.simulate(
        SPRING, [1, 0], t0=t[0], times=t, params={"k": 17, "c": 0.5}, inputs={"u": lw.signals.table(t, u)}
    )
    x = random.normal(true["x"], 0.002)
    x[::17], x[5::29] = np.nan, 2
    found = lw.fit(SPRING, {"time (ms)": 1000 * t, "x": x, "u": u}, ["k", "c"], robust=True)
    assert found.values == pytest.approx({"k": 17, "c": 0.5}, rel=0.005)
    assert found.success


def test_dry_friction_is_fitted_by_differences_and_bounds_hold():
    def rig(friction):
        return lw.chain([Link.rod(0.5, 1, friction=friction)])

    data = {"t": T, "theta1": lw.simulate(rig(0.05), [2, 0], times=T)["theta1"]}
    assert lw.fit(rig(0.02), data, "link1.friction").values["link1.friction"] == pytest.approx(0.05, rel=1e-4)
    assert "At a bound" in lw.fit(rig(0.02), data, {"link1.friction": (0, 0.049)}).message


def test_markers_give_the_angle_and_the_pivot():
    angle = lw.simulate(lw.chain([Link.point(0.8, 1)]), [0.6, 0], times=T)["theta1"]
    pixels = {"across": 300 + 200 * np.sin(angle), "down": 50 + 200 * np.cos(angle)}
    found = lw.fit(
        lw.chain([Link.point(0.5, 1)]), pixels, "link1.length", rate=20, columns={"theta1": Marker(0, 1, down=True)}
    )
    assert (found.values["link1.length"], found.start["theta1"]) == pytest.approx((0.8, 0.6))


def test_the_fitted_scenario_starts_at_the_time_of_its_fitted_start(tmp_path):
    text = 'format = 1\n[equations]\nx = "v"\nv = "10*sin(t) - k*x - v"\n[params]\nk = 10\n[run]\nuntil = 4'
    (tmp_path / "forced.toml").write_text(text)
    steady = np.imag(10 * np.exp(1j * T) / (12 - 1 + 1j))
    np.savetxt(tmp_path / "x.csv", np.column_stack([T, steady]), delimiter=",", header="t,x", comments="")
    command("fit", "forced.toml", "x.csv", "--free=k", "--set=fit.between=[2,10]", "--out=out", cwd=tmp_path)
    fitted = open_scenario(tmp_path / "out" / "fitted.toml")
    run = lw.simulate(fitted.system, every=0.05, **fitted.document.run.given())
    assert run["x"] == pytest.approx(steady[40:121], abs=1e-4)


def test_a_results_frame_is_data_and_a_bare_array_is_refused():
    frame = lw.simulate(SPRING, [1, 0], times=T, params={"k": 12}).to_frame()
    assert lw.fit(SPRING, frame[["x"]], "k").values["k"] == pytest.approx(12)
    with pytest.raises(lw.InputError, match="must have named columns"):
        lw.fit(SPRING, frame.to_numpy(), "k")


def test_the_example_recovers_a_chaotic_pendulum_and_names_what_cannot_be_known(tmp_path):
    summary = json.loads(command("fit", "measured-pendulum", "--json", "--out", tmp_path).stdout)
    truth = summary["scenario"]["fit"]["truth"]
    assert truth.keys() == summary["parameters"].keys() >= {"link1.length"}
    for name, true in truth.items():
        found = summary["parameters"][name]
        assert abs(found["value"] - lw.load("measured-pendulum").params[name]) > 5 * found["error"]
        assert abs(found["value"] - to_si(name, true, found["unit"])) < 3 * found["error"]
    assert lw.load(tmp_path / "fitted.toml").params["link1.length"] == summary["parameters"]["link1.length"]["value"]
    free = ["--free=link*.mass", "--free=link*.damping", "--free=link*.length", "--json", "--out", tmp_path / "again"]
    summary = json.loads(command("fit", "measured-pendulum", tmp_path / "data.csv", *free).stdout)
    assert summary["undetermined"] == [dict.fromkeys(["link1.mass", "link2.mass", "link1.damping", "link2.damping"], 1)]
    assert summary["parameters"]["link1.mass"]["error"] is None


def test_a_model_that_cannot_explain_the_data_is_no_success(tmp_path):
    np.savetxt(tmp_path / "d.txt", np.column_stack([T, 40 * np.sign(np.sin(T**1.7))]))
    mapping = "--time", 1, "--column", 'theta1={column=2, unit="deg"}', "--free", "link1.damping", "--json"
    done = command("fit", "measured-pendulum", "d.txt", *mapping, cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["success"]) == (1, False)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": T, "theta1": np.sin(T)}, {}, "time is missing"),
        ({"t": T, "theta1": 30 * np.sin(T)}, {}, "may be degrees or radians"),
        ({"t": T, "angle": T}, {}, "no column is named like"),
        ({"t": T % 7, "theta1": np.sin(T)}, {}, "row 141: the time runs backward"),
        ({"t": T, "theta1": np.sin(T)}, {"between": (3, 3.2)}, "at least 10 samples"),
        ({"t": T, "a": T}, {"columns": {"theta1": Column("a", unit="kg")}}, "needs rad"),
        ({"t": T, "a": T}, {"columns": {"theta1": Marker("t", "a")}}, "no clear circle"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_the_cure(data, options, message):
    with pytest.raises(lw.InputError, match=message):
        lw.fit(lw.chain([Link.rod(1, 1)]), data, "link1.length", **options)


def errors_over_pieces(system, table, first, length):
    """The authors' procedure: each piece is run from its first sample."""
    links, samples = len(system.states) // 2, round(1000 * length)
    states = np.column_stack([table[name] + math.pi * name.startswith("theta") for name in system.states])
    rows = np.arange(round(1000 * first), len(table) - samples + 1, samples)[:, None] + np.arange(samples)
    runs = lw.ensemble(system, states[rows[:, 0]], times=np.arange(samples) / 1000)
    return np.sqrt(np.mean((runs.x - states[rows])[..., :links] ** 2, axis=(0, 1)))


FROM_UPRIGHT = {name: Column(name, unit="rad", offset=math.pi) for name in ("theta1", "theta2")}


def test_kahemans_double_pendulum_is_predicted_better_than_by_its_authors():
    """Kaheman, Fasel, Bramburger, Strom, Kutz and Brunton's record and parameters."""

    def rig(up, down):
        upper = Link(0.172719 * up, 0.093844, 0.108565 * down, 4.37529e-4 * up, 2.37143e-4 * down)
        return lw.chain([upper, Link(0.2, 0.137596, 0.116779 * up, 1.268829e-3 * down, 1e-5 * up)], gravity=9.80858)

    table = lw.files.read_table(shared_file("pendulum/kaheman/double_free_swing.csv"))
    free = ["link1.length", "*.com", "*.inertia", "*.damping"]
    found = lw.fit(rig(1.3, 0.7), table, free, columns=FROM_UPRIGHT, between=(40, 69.34), kept_out=0)
    ours, theirs = (errors_over_pieces(each, table, 69.342, 2.667) for each in (found.system, rig(1, 1)))
    assert (ours < theirs).all()


def test_kahemans_single_pendulum_is_predicted_better_than_by_its_authors():
    table = lw.files.read_table(shared_file("pendulum/kaheman/single_free_swing.csv"))
    authors = lw.chain([Link(0.2, 0.147585, 0.147755, 1.09119e-4, 2.2394e-4)], gravity=9.81001)
    link = Link(0.2, 0.147585, 0.147755 * 1.3, 1.09119e-4, 2.2394e-4 * 0.7, friction=1e-4)
    guess, free = (
        lw.chain([link], gravity=9.81001, forces=[lw.Drag("link1", 0.005)]),
        ["*.com", "*.damping", "*.drag_area", "*.friction"],
    )
    found = lw.fit(guess, table, free, columns={"theta1": FROM_UPRIGHT["theta1"]}, between=(0, 36.66), kept_out=0)
    ours, theirs = (errors_over_pieces(each, table, 36.668, 9.167) for each in (found.system, authors))
    assert ours < theirs


def test_the_phone_pendulum_gives_its_authors_damped_cosine():
    """Tyler Tian's record. One cosine misses it, since the period changes with the amplitude, and the fit says so."""
    cosine = lw.ode(
        {"x": "v", "v": "-((2*pi/period)^2 + rate^2)*(x - rest) - 2*rate*v"},
        params={"period": 1.2, "rate": 0.02, "rest": 0},
    )
    with pytest.warns(lw.LinkworkWarning, match="explains the data badly"):
        found = lw.fit(
            cosine, shared_file("pendulum/phone/lab1_data.txt"), "*", columns={"x": 1}, time=0, kept_out=0, segment=200
        )
    assert (found.values["period"], 1 / found.values["rate"]) == pytest.approx((1.649911, 80.47), rel=1e-3)


def test_ibms_tumbling_pendulum_is_fitted_from_pixels():
    guess = lw.chain([Link(0.091, 1, 0.06, 1e-3, 1e-4), Link(0.07, 0.5, 0.04, 3e-4, 1e-5)])
    markers = {"theta1": Marker(3, 2, down=True), "theta2": Marker(5, 4, origin=(3, 2), down=True)}
    free = ["link1.length", "*.com", "*.inertia", "*.damping"]
    found = lw.fit(guess, shared_file("pendulum/ibm/0.csv"), free, columns=markers, rate=400, horizon=0.5)
    assert found.validation_rms < 0.06


def test_dfkis_driven_rig_is_fitted():
    """Wiebe and others' record, from their own model on."""
    upper, lower = (
        Link(0.3, 0.5594, 0.3, 0.0041, 0.001, motor=True, friction=0.093),
        Link(0.2, 0.6043, 0.1838, 0.0035, 0.001, motor=True, friction=0.078),
    )
    columns = {"theta1": "pos1", "theta2": Column(["pos1", "pos2"]), "link1.torque": "tau1", "link2.torque": "tau2"}
    free = ["*.com", "*.inertia", "*.damping", "*.friction"]
    found = lw.fit(
        lw.chain([upper, lower]), shared_file("pendulum/dfki/sysid_A0_060245.csv"), free, columns=columns, horizon=0.5
    )
    assert found.validation_rms < 0.03


@pytest.mark.parametrize(("offset", "free"), [(0, ["c"]), (0.3, ["k", "c"])])
def test_a_wrong_model_is_no_success_for_fitting_short_segments(offset, free):
    t = np.linspace(0, 10, 1001)
    x = np.random.default_rng(0).normal(ringing(t) + offset, 0.005)
    with pytest.warns(lw.LinkworkWarning, match="badly"):
        assert not lw.fit(SPRING, {"t": t, "x": x}, free).success


def test_blanks_validate_nothing():
    assert math.isnan(lw.fit(SPRING, {"t": T, "x": np.where(T > 7.9, np.nan, ringing(T))}, "k").validation_rms)


def test_an_unknown_option_is_refused_in_words():
    with pytest.raises(lw.InputError, match='Did you mean "rtol"'):
        lw.fit(SPRING, {"t": T, "x": ringing(T)}, "k", rtoll=1e-6)

"""Pins and slots, against published benchmarks, geometry and SymPy."""

import functools

import numpy as np
import pytest
from linkages import ELBOW_UP, crank_rocker, four_bar, four_bar_places, place
from oracles import GRAVITY, lagrange_accelerations, random_case

import linkwork as lw
from linkwork.errors import unwarned

UP, LEVEL, rod = np.pi, np.pi / 2, lw.Link.rod


def test_andrews_squeezer_ends_at_the_published_angles():
    def body(name, parent, at, mass, com, inertia, **joint):
        return lw.Link(0.02, mass, com, inertia, name=name, parent=parent, at=at, **joint)

    a, b = (-0.06934, -0.00227), (-0.03635, 0.03273)
    links = [
        body("b1", "base", (0, 0), 0.04325, (0.00092, 0), 2.194e-6, motor=True),
        body("b2", "b1", (0.007, 0), 0.00365, (-0.0115, 0), 4.410e-7),
        body("b3", "base", b, 0.02373, (0.01043, -0.01874), 5.255e-6),
        body("b5", "base", a, 0.07050, (0.02308, 0.00916), 1.169e-5),
        body("b4", "b5", (0.04, 0), 0.00706, (0, -0.00579), 5.667e-7),
        body("b7", "base", a, 0.05498, (-0.00449, -0.01228), 1.912e-5),
        body("b6", "b7", (0, -0.04), 0.00706, (0.00579, 0), 5.667e-7),
    ]
    ends = {"b3": (0, -0.035), "b4": (0, -0.02), "b6": (0.02, 0)}
    pins = [lw.Pin(f"to {name}", "b2", name, at=(-0.028, 0), other_at=at) for name, at in ends.items()]
    spring = lw.Spring(
        "spring", "b3", "base", at=(0.02, -0.018), other_at=(0.014, 0.072), stiffness=4530, length=0.07785
    )
    squeezer = lw.chain(links, gravity=0, constraints=pins, forces=[spring])
    first, last = LEVEL + np.transpose([
        (-0.0617138900142764, 15.81077119630),
        (-0.0617138900142764, 0.05440013646),
        (0.4552798191630704, 0.04082224013),
        (0.4873649795438426, 0.52440996588),
        (0.7100333697097284, -0.01032015044),
        (1.2305474445498212, 1.04808074104),
        (1.0078790543839353, 1.58281085736),
    ])  # fmt: skip
    run = lw.simulate(squeezer, [*first, *[0] * 7], 0.03, inputs={"b1.torque": 0.033})
    np.testing.assert_allclose(run.final[:7], last, rtol=0, atol=1e-7)


@functools.cache
def double_four_bar():
    """With 200 starts, of which the first is the benchmark's; and the uprights' angles after 10 s, by one equation."""
    uprights = [rod(1, 1, name=name, parent="base", at=(x, 0)) for x, name in enumerate("abc")]
    links = [uprights[0], rod(1, 1, name="ab"), uprights[1], rod(1, 1, name="bc"), uprights[2]]
    system = lw.chain(links, constraints=[lw.Pin("p", "ab", "b"), lw.Pin("q", "bc", "c")])
    speeds = np.append(-1, np.random.default_rng(0).uniform(0.2, 6, 199) * np.resize([1, -1], 199))
    starts = np.array([[UP, LEVEL, UP, LEVEL, UP, w, 0, w, 0, w] for w in speeds])
    reduced = lw.ode({"q": "w", "w": "-3.5 * 9.81 * cos(q) / 3"})
    angles = lw.ensemble(reduced, {"q": LEVEL, "w": speeds}, 10, rtol=1e-13, atol=1e-13).final[:, 0]
    assert angles[0] == pytest.approx(-30.17980086, abs=1e-8)
    return system, starts, angles + LEVEL


def test_the_double_four_bar_passes_its_singular_poses_as_a_parallelogram():
    system, starts, angles = double_four_bar()
    runs = lw.ensemble(system, starts, 10)
    assert abs(runs.final[:, [0, 2, 4]] - angles[:, None]).max() < 1e-5
    assert abs(runs.final[:, [1, 3]] - LEVEL).max() < 1e-9
    assert np.array_equal(runs.member(7).final, runs.final[7])


@pytest.mark.parametrize("solver", [*({"rtol": x, "atol": x} for x in (1e-1, 1e-2, 1e-3, 1e-5)), {"dt": 0.05}])
def test_at_a_loose_tolerance_it_is_on_the_right_branch_or_says_so(solver):
    system, starts, _ = double_four_bar()
    with unwarned():
        runs = lw.ensemble(system, starts, 10, **solver)
    succeeded = runs.outcome == lw.Outcome.REACHED_END
    assert succeeded.sum() > 100 and abs(runs.final[succeeded][:, [1, 3]] - LEVEL).max() < 0.01


def test_a_short_fixed_step_is_not_called_unstable_at_a_singular_pose():
    system, starts, angles = double_four_bar()
    assert np.median(abs(lw.ensemble(system, starts[:60], 10, dt=0.002).final[:, 0] - angles[:60])) < 1e-7


def test_a_crank_rocker_stays_shut_for_ten_thousand_turns():
    start = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 30}, guess=ELBOW_UP)
    run = lw.simulate(crank_rocker(), start, 2900, every=0.1)
    assert run.final[0] > 10_000 * 2 * np.pi and run["knee.gap"].max() < 1e-9
    assert abs(place(run, "rocker.tip_") - four_bar_places(run["theta1"])[1]).max() < 1e-9
    assert np.ptp(run["energy"]) < 1e-5 * run["energy"][0]


@pytest.mark.parametrize(
    "solver", [{"method": "taylor"}, {"method": "stiff", "rtol": 1e-8}, {"method": "rk45"}, {"dt": 5e-4}]
)
def test_every_method_solves_a_linkage(solver):
    start = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 10}, guess=ELBOW_UP)
    run = lw.simulate(crank_rocker(), start, 1, every=0.0137, **solver)
    np.testing.assert_allclose(run.final, lw.simulate(crank_rocker(), start, 1).final, atol=1e-5)
    assert run["knee.gap"].max() < 1e-12
    np.testing.assert_allclose(lw.simulate(crank_rocker(), run.final, 0, t0=1).final, start, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_random_loops_have_sympys_accelerations_and_forces(seed):
    case, random = random_case(seed, 5), np.random.default_rng(seed)
    free = lw.chain(case.links, points=[lw.Point(f"p{n}", f"n{n}", at=(0.3, -0.2)) for n in range(5)])
    pose = lw.simulate(free, case.state, times=[0, 1e-9])

    def meeting(number, other):
        """Where a point of one link is now, in the axes of another."""
        point = place(pose, f"p{number}.")[0]
        if other != "base":
            joint, tip = (place(pose, f"{other}.{end}_")[0] for end in ("joint", "tip"))
            point = (point - joint) * abs(tip - joint) / (tip - joint)
        return (f"n{number}", (0.3, -0.2)), (other, (point.real, point.imag))

    joined = [(*meeting(4, ["base", "n1", "base"][seed]), None), (*meeting(3, "n2"), random.uniform(-3, 3))]
    (_, at), (other, other_at), _ = joined[0]
    constraints = [
        lw.Pin("pin", "n4", other, at=at, other_at=other_at),
        lw.Slot("slot", "n3", "n2", at=at, other_at=joined[1][1][1], axis=joined[1][2]),
    ]
    system = lw.chain(case.links, gravity=GRAVITY, forces=case.forces, constraints=constraints)
    case.state = lw.assemble(system, dict(zip(system.states[:5], case.state, strict=False)), guess=case.state)
    run = lw.simulate(system, case.state, times=[0, 1e-9], inputs=case.inputs)
    expected = lagrange_accelerations(case, joined)
    assert abs(case.state[5:]).max() > 0.1
    np.testing.assert_allclose(run.derivatives()[0, 5:], expected[:5], rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(run[["pin.force_x", "pin.force_y", "slot.force"]][0], expected[5:], rtol=1e-8, atol=1e-8)


def test_a_redundant_third_crank_changes_only_the_inertia():
    cranks = [rod(1, 1, name=name, parent="base", at=(x, 0)) for x, name in enumerate("abc")]
    pins = [lw.Pin("middle", "bar", "b", at=1), lw.Pin("end", "bar", "c")]
    system = lw.chain([cranks[0], rod(2, 2, name="bar"), *cranks[1:]], constraints=pins)
    run = lw.simulate(system, [1, LEVEL, 1, 1, 8, 0, 8, 8], 3)
    reduced = lw.simulate(lw.ode({"q": "w", "w": "-3.5 * 9.81 * sin(q) / 3"}), [1, 8], 3, rtol=1e-12)
    assert run.final[0] == pytest.approx(reduced.final[0], abs=1e-6) and run.final[0] > 10


def test_a_crank_at_constant_speed_needs_the_torque_that_changes_the_energy():
    system, speed = four_bar(lw.Motion("drive", "crank", lw.signals.ramp(7.0))), 7.0
    run = lw.simulate(system, lw.assemble(system, guess=ELBOW_UP), 1, every=1e-4)
    pen = four_bar_places(speed * run.t)[2]
    assert abs(place(run, "pen.") - pen).max() < 1e-10
    for found, integral in (("pen.v", pen), ("pen.a", place(run, "pen.v"))):
        np.testing.assert_allclose(place(run, found)[1:-1], np.gradient(integral, run.t)[1:-1], atol=1e-4)
    np.testing.assert_allclose(run["drive.torque"][1:-1], np.gradient(run["energy"], run.t)[1:-1] / speed, atol=1e-5)
    np.testing.assert_allclose(run["drive.power"], speed * run["drive.torque"])


def test_a_slider_crank_has_its_geometry_and_the_slot_bears_the_side_load():
    links = [rod(0.1, 1, name="crank"), lw.Link.point(0.3, 2, name="rod")]
    parts = [lw.Slot("bore", "rod"), lw.Motion("drive", "crank", "pi/2 + 10*t")]
    system = lw.chain(links, gravity=0, constraints=parts, points=[lw.Point("piston", "rod")])
    run = lw.simulate(system, lw.assemble(system, guess={"theta2": 1.5}), 1, every=0.01)
    slant = np.arcsin(np.sin(10 * run.t) / 3)
    np.testing.assert_allclose(run["bore.travel"], 0.1 * np.cos(10 * run.t) + 0.3 * np.cos(slant), atol=1e-10)
    # The rod is light, so its push is along it.
    np.testing.assert_allclose(run["bore.force"], 2 * run["piston.ax"] * np.tan(slant), atol=1e-7)
    np.testing.assert_allclose(run["rod.reaction_x"], 2 * run["piston.ax"], atol=1e-7)


def test_a_pin_lets_go_once_and_leaves_an_open_chain():
    links = [rod(1, 1), rod(1, 1)]
    system = lw.chain(links, constraints=[lw.Pin("catch", "link2", other_at=(1, 0), release="sin(5*t) > 0.5")])
    run = lw.simulate(system, until=2)
    [moment] = run.events["catch.release"].t
    assert moment == pytest.approx(np.pi / 30) and run["catch.force_x"][-1] == 0
    np.testing.assert_allclose(run.final, lw.simulate(lw.chain(links), run.x[0], 2, t0=moment).final, atol=1e-6)


def test_a_reset_of_one_rate_takes_the_tied_rates_along():
    start = lw.assemble(crank_rocker(), {"theta1": 2, "omega1": 20}, guess=ELBOW_UP)
    run = lw.simulate(crank_rocker(), start, 1, events=lw.Event("theta1 > 3", reset={"omega1": "-omega1"}))
    assert run.final[0] < 0 and np.ptp(run["energy"]) < 1e-7
    with pytest.raises(lw.InputError, match='moves a part of the pin "knee", so it must set theta2, theta3'):
        lw.simulate(crank_rocker(), start, 1, events=lw.Event("theta1 > 3", reset={"theta1": 0}))


def test_dry_friction_in_every_joint_takes_its_work_and_then_holds():
    links = [rod(1, 1, friction=0.3), rod(1, 2, friction=0.1), rod(1, 1, parent="base", at=(1, 0), friction=0.2)]
    system = lw.chain(links, constraints=[lw.Pin("knee", "link2", "link3")])
    # Each joint of a parallelogram turns as fast as the others, so it is one pendulum with all the friction.
    pendulum = lw.chain([lw.Link(1, 4, com=0.75, inertia=8 / 3 - 4 * 0.75**2, friction=0.6)])
    for angle in (0.3, 0.019, 0.022):
        run, alone = lw.simulate(system, [angle, LEVEL, angle, 0, 0, 0], 10), lw.simulate(pendulum, [angle, 0], 10)
        np.testing.assert_allclose(run.final[[0, 3]], alone.final, atol=1e-7)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: four_bar(lw.Pin("p", "crank", "roker")), 'pin "p" acts on "roker".*Did you mean "rocker"'),
        (lambda: four_bar(lw.Pin("p", "crank", "crank")), 'joins "crank" to itself'),
        (lambda: four_bar(lw.Force("p", "crank")), "constraints must hold"),
        (
            lambda: lw.chain([lw.Link.rod(1, 1)], constraints=[lw.Pin("p", "link1", at=(1, 2, 3))]),
            "a distance or a pair",
        ),
        (lambda: lw.Pin("p", 1, 2), "link of a Pin must be text"),
        (lambda: four_bar(lw.Pin("p", "crank", release="thta1 > 2")), "p.release.*theta1"),
        (lambda: four_bar(*(lw.Pin(f"p{n}", "crank") for n in range(30))), "62 equations, and the limit is 60"),
        (
            lambda: lw.chain(
                [rod(1, 1), rod(1, 1e-9), rod(1, 1, parent="base")], constraints=[lw.Pin("p", "link2", "link3")]
            ),
            'pin "p" joins parts whose inertias differ',
        ),
    ],
)
def test_a_mistake_is_named(make, words):
    with pytest.raises(lw.InputError, match=words):
        make()

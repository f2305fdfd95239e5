"""Inverse dynamics, against closed forms, forward simulations and a running step whose moments are known."""

import pickle

import numpy as np
import pytest
from support import shared_file

import linkwork as lw
from linkwork import signals

T = np.linspace(0, 2, 401)
SWING = 0.8 * np.sin(3 * T + 0.4)
ROD = lw.chain([lw.Link.rod(0.5, 2.0)])
ARM = lw.chain([lw.Link.rod(0.5, 2.0), lw.Link.rod(0.4, 1.0)])
TIGHT = {"rtol": 1e-11, "atol": 1e-12, "method": "dop853"}


def rod_torque(t):
    angle = 0.8 * np.sin(3 * t + 0.4)
    return 2.0 * 0.5**2 / 3 * -9 * angle + 2.0 * 9.81 * 0.25 * np.sin(angle)


def rms(values):
    return np.sqrt(np.mean(np.square(values), axis=0))


def test_a_rod_without_a_motor_has_its_closed_form():
    found = lw.inverse_dynamics(ROD, T, {"theta1": SWING})
    speed = 2.4 * np.cos(3 * T + 0.4)
    np.testing.assert_allclose(found["link1.torque"], rod_torque(T), atol=1e-6)
    np.testing.assert_allclose(found["link1.power"], rod_torque(T) * speed, atol=1e-6)
    lift = 2.0 * (9.81 + 0.25 * (speed**2 * np.cos(SWING) - 9 * SWING * np.sin(SWING)))
    np.testing.assert_allclose(found["link1.reaction_y"], lift, atol=1e-5)
    assert found.filter == "none"
    assert np.array_equal(pickle.loads(pickle.dumps(found)).to_frame()["link1.work"], found["link1.work"])


def test_efforts_come_back_from_a_simulation_with_a_slide_springs_friction_and_a_moving_base():
    links = [
        lw.Link.rod(0.5, 2.0, motor=True, damping=0.1, stiffness=2.0, rest=0.3),
        lw.Link.slider(0.5, motor=True, axis=0.2, stiffness=80.0),
        lw.Link.rod(0.3, 0.4, motor=True, friction=0.01),
    ]
    system = lw.chain(links, base="moving", forces=[lw.Force("push", "link3")])
    pushes = {"link1.torque": 3, "link2.force": 2, "link3.torque": 0.3, "base.ax": 1, "push.x": 0.5}
    inputs = {name: signals.sine(size, frequency=0.5 + 0.2 * n) for n, (name, size) in enumerate(pushes.items())}
    run = lw.simulate(system, {"omega3": 25}, until=0.5, every=0.0005, inputs=inputs, **TIGHT)
    assert np.ptp(run["link3.slip"]) == 0
    motion = {name: run[name] for name in ("base.x", "base.y", "theta1", "x2", "link3.angle", "push.x")}
    found = lw.inverse_dynamics(system, run.t, motion, unit="rad")
    names = ["link1.torque", "link2.force", "link3.torque", "link1.reaction_x", "link2.reaction_torque"]
    np.testing.assert_allclose(found[names][3:-3], run[names][3:-3], atol=1e-4)
    np.testing.assert_allclose(found["base.force_y"][3:-3], run["link1.reaction_y"][3:-3], atol=1e-4)


def test_dry_friction_opposes_the_motion_and_is_left_out_at_rest():
    rough = lw.chain([lw.Link.rod(0.5, 2.0, friction=(0.5, 0.3))])
    found = lw.inverse_dynamics(rough, T, {"theta1": SWING})
    np.testing.assert_allclose(found["link1.torque"], rod_torque(T) + 0.3 * np.sign(np.cos(3 * T + 0.4)), atol=1e-6)
    with pytest.warns(lw.LinkworkWarning, match="at rest"):
        assert lw.inverse_dynamics(rough, T, {"theta1": np.pi / 2})["link1.torque"] == pytest.approx(4.905)


def test_work_is_the_change_of_energy_and_markers_do_as_well_as_angles():
    angles = {"theta1": SWING, "theta2": 2.5 * T**2}
    found = lw.inverse_dynamics(ARM, T, angles, unit="rad")
    change = found["energy"] - found["energy"][0]
    assert np.ptp(change) > 3
    np.testing.assert_allclose(found["link1.work"] + found["link2.work"], change, atol=3e-3)  # The trapezoid's error.
    markers = {name: found[name] for name in ("link1.tip_x", "link1.tip_y", "tip_x", "tip_y")}
    np.testing.assert_allclose(lw.inverse_dynamics(ARM, T, markers)["link1.torque"], found["link1.torque"], atol=1e-6)
    with pytest.warns(lw.LinkworkWarning, match="cannot follow.*lengths"):
        lw.inverse_dynamics(ARM, T, markers, params={"link2.length": 0.43})
    with pytest.raises(lw.InputError, match=r"cannot follow.*unit"):
        lw.inverse_dynamics(ARM, T, {name: 100 * x for name, x in markers.items()})


FOUR_BAR = lw.chain(
    [lw.Link.rod(0.1, 0.2), lw.Link.rod(0.35, 0.5), lw.Link.rod(0.25, 0.4, parent="base", at=(0.3, 0))],
    constraints=[lw.Pin("pin", "link2", "link3")],
)


def test_a_linkage_is_driven_through_the_joint_that_was_measured():
    crank = 6 * T + 0.3 * np.sin(2 * T)
    found = lw.inverse_dynamics(FOUR_BAR, T, {"theta1": crank})
    prescribed = lw.chain(
        FOUR_BAR.structure.blueprint.links,
        constraints=[lw.Pin("pin", "link2", "link3"), lw.Motion("drive", "link1", "6*t + 0.3*sin(2*t)")],
    )
    run = lw.simulate(prescribed, found[FOUR_BAR.states][0], times=T, **TIGHT)
    np.testing.assert_allclose(found[["link1.torque", "pin.force_x"]], run[["drive.torque", "pin.force_x"]], atol=1e-5)
    assert "link3.torque" not in found.names
    backward = {name: found[name][::-1] for name in FOUR_BAR.states[:3]}  # It takes the place of the Motion.
    np.testing.assert_allclose(
        lw.inverse_dynamics(prescribed, T, backward, unit="rad")["link1.torque"][::-1], run["drive.torque"], atol=1e-4
    )

    markers = {name: found[name] for name in ("link1.tip_x", "link1.tip_y", "tip_x", "tip_y")}
    with pytest.raises(lw.InputError, match=r"1 freedom.*Name them in driven"):
        lw.inverse_dynamics(FOUR_BAR, T, markers)
    again = lw.inverse_dynamics(FOUR_BAR, T, markers, driven=["link1"])
    np.testing.assert_allclose(again["link1.torque"], run["drive.torque"], atol=1e-4)
    with pytest.warns(lw.LinkworkWarning, match="link3 passes a dead point"):
        lw.inverse_dynamics(FOUR_BAR, T, {"theta1": crank}, driven=["link3"])
    with pytest.raises(lw.InputError, match="theta3 comes to a dead point"):
        lw.inverse_dynamics(FOUR_BAR, T, {"theta3": found["theta3"]})


@pytest.mark.parametrize("guess", [{"theta2": 2.3, "theta3": 3.3}, {"theta2": 0.8, "theta3": -0.2}])
def test_a_linkage_keeps_to_the_branch_of_its_guess_across_a_gap(guess):
    poses = lw.assemble(FOUR_BAR, {"theta1": 6 * T}, guess=guess)
    with pytest.warns(lw.LinkworkWarning, match="not known"):
        found = lw.inverse_dynamics(FOUR_BAR, T, {"theta1": np.where(abs(T - 1) < 0.25, np.nan, 6 * T)}, guess=guess)
    np.testing.assert_allclose(found["theta3"][found.reliable], poses[found.reliable, 2], atol=1e-8)


def test_a_rope_may_pull_but_not_push():
    weights = [lw.Link.slider(1, axis=0), lw.Link.slider(2, axis=0, parent="base", at=(1, 0))]
    eyes = [lw.Pulley("base", at=(x, 2)) for x in (0, 1)]
    atwood = lw.chain(weights, constraints=[lw.Rope("rope", "link1", "link2", over=eyes, length=5)])
    found = lw.inverse_dynamics(atwood, T, {"x1": SWING / 10})
    np.testing.assert_allclose(found["link1.force"], 9.81 - 3 * 0.9 * SWING, atol=1e-5)
    with pytest.raises(lw.InputError, match="would have to push"):
        lw.inverse_dynamics(atwood, T, {"x1": 0.5 * np.sin(8 * T)})


def test_a_robots_own_joint_angle_can_be_measured(tmp_path):
    inertia = '<inertia ixx="0" ixy="0" ixz="0" iyy="0.0416666666667" iyz="0" izz="0"/>'
    (tmp_path / "rod.urdf").write_text(
        f"""<robot name="rod"><link name="stand"/>
        <link name="rod"><inertial><origin xyz="0 0 -0.25"/><mass value="2"/>{inertia}</inertial></link>
        <joint name="hip" type="continuous"><parent link="stand"/><child link="rod"/><axis xyz="0 1 0"/></joint>
        </robot>"""
    )
    found = lw.inverse_dynamics(lw.load(tmp_path / "rod.urdf"), T, {"hip": SWING})
    np.testing.assert_allclose(found["rod.torque"] * np.sign(found["theta1"][0]), rod_torque(T), atol=1e-5)


def test_a_whole_turn_that_winds_a_spring_is_questioned():
    sprung = lw.chain([lw.Link.rod(0.5, 2.0, stiffness=3)])
    with pytest.warns(lw.LinkworkWarning, match="winds a spring"):
        lw.inverse_dynamics(sprung, T, {"theta1": -SWING % (2 * np.pi)})


def test_a_lagrangian_gives_its_generalised_forces_with_and_without_constraints():
    rod = lw.lagrangian("0.5/3*q_rate^2/2 + 4.905*cos(q)", ["q"], angles="q", dissipation="0.1*q_rate^2/2")
    damping = 0.24 * np.cos(3 * T + 0.4)
    np.testing.assert_allclose(
        lw.inverse_dynamics(rod, T, {"q": SWING})["q.torque"], rod_torque(T) + damping, atol=1e-6
    )
    bead = lw.lagrangian("(x_rate^2 + y_rate^2)/2 - 9.81*y", ["x", "y"], constraints={"wire": "y = x^2"})
    speed, acceleration = 2.4 * np.cos(3 * T + 0.4), -9 * SWING
    expected = acceleration + 2 * SWING * (2 * speed**2 + 2 * SWING * acceleration + 9.81)
    np.testing.assert_allclose(lw.inverse_dynamics(bead, T, {"x": SWING})["x.force"], expected, atol=1e-4)


def test_a_function_that_has_changed_since_the_chain_was_made_is_refused():
    size = [0.1]
    shaken = lw.chain([lw.Link.rod(1, 1)], constraints=[lw.Motion("shake", "base", lambda t: size[0] * t**2, axis="x")])
    size[0] = 5
    with pytest.raises(lw.InputError, match="Call chain again"):
        lw.inverse_dynamics(shaken, T, {"theta1": SWING})


def test_a_free_body_has_no_residual_in_flight_and_its_weight_when_held():
    flyer = lw.chain([lw.Link.rod(0.5, 2.0), lw.Link.rod(0.4, 1.0, motor=True)], base="free")
    run = lw.simulate(flyer, {"base.vy": 3}, until=1, every=0.002, inputs={"link2.torque": 0.05}, **TIGHT)
    found = lw.inverse_dynamics(flyer, run.t, {name: run[name] for name in flyer.states[:4]})
    names = ["base.force_x", "base.force_y", "link1.torque", "link2.torque"]
    np.testing.assert_allclose(found[names][3:-3] - [0, 0, 0, 0.05], 0, atol=1e-5)
    held = lw.inverse_dynamics(flyer, T, dict.fromkeys(flyer.states[:4], 0))
    np.testing.assert_allclose(held[names] - [0, 3 * 9.81, 0, 0], 0, atol=1e-9)


def test_the_filter_has_no_lag_and_halves_the_power_at_its_cutoff():
    found = lw.inverse_dynamics(ROD, T, {"theta1": 0.1 * np.sin(2 * np.pi * 10 * T)}, cutoff=10)
    np.testing.assert_allclose(found["theta1"][100:-100], 0.1 * np.sin(20 * np.pi * T)[100:-100] / 2**0.5, atol=1e-6)
    assert "-3 dB at 10 Hz" in found.message
    assert found.t[found.reliable][[0, -1]] == pytest.approx([0.1, 1.9], abs=0.006)


def test_the_ends_keep_their_acceleration():
    misses = lw.inverse_dynamics(ROD, T, {"theta1": SWING}, cutoff=6)["link1.torque"] - rod_torque(T)
    assert np.abs(misses).max() < 0.05  # A plain reflection would miss by 0.47, the whole inertial torque.


UNEVEN = np.sort(np.random.default_rng(1).uniform(-0.002, 0.002, len(T)) + T)
AT_150_HZ = np.arange(300) / 150


@pytest.mark.parametrize("cutoff", [None, 8])
@pytest.mark.parametrize(
    ("true", "written", "change", "unit"),
    [
        (T, T, lambda x: x % (2 * np.pi), None),
        (T, T, lambda x: np.degrees(x) % 360, "deg"),
        (UNEVEN, UNEVEN, lambda x: x, None),
        (AT_150_HZ, AT_150_HZ.round(3), lambda x: x, None),
    ],
    ids=["wrapped", "degrees", "uneven", "rounded times"],
)
def test_records_as_they_come(true, written, change, unit, cutoff):
    found = lw.inverse_dynamics(
        ROD, written, {"theta1": change(0.8 * np.sin(3 * true + 0.4))}, cutoff=cutoff, unit=unit
    )
    np.testing.assert_allclose(found["link1.torque"][found.reliable], rod_torque(true)[found.reliable], atol=3e-3)


def test_short_gaps_are_bridged_and_long_ones_are_blank():
    angles = SWING.copy()
    angles[[50, 51, *range(200, 240)]] = np.nan
    with pytest.warns(lw.LinkworkWarning) as caught:
        found = lw.inverse_dynamics(ROD, T, {"theta1": angles}, cutoff=8)
    assert ["0.25 to 0.255 s" in str(caught[0].message), "1 to 1.195 s" in str(caught[1].message)] == [True, True]
    assert np.flatnonzero(np.isnan(found["link1.torque"])).tolist() == list(range(200, 240))
    assert np.isnan(found["link1.work"][200:]).all()
    assert not found.reliable[180:260].any()
    np.testing.assert_allclose(found["link1.torque"][found.reliable], rod_torque(T)[found.reliable], atol=2e-3)


def test_missing_rows_leave_the_work_unknown():
    rows = np.r_[:200, 260:401]
    with pytest.warns(lw.LinkworkWarning, match="no sample between t = 0.995 and 1.3"):
        found = lw.inverse_dynamics(ROD, T[rows], {"theta1": SWING[rows]})
    assert np.isnan(found["link1.work"]).tolist() == (rows > 200).tolist()


def test_noise_asks_for_a_filter():
    noisy = SWING + np.random.default_rng(0).normal(0, 1e-3, len(T))
    with pytest.warns(lw.LinkworkWarning, match="Give a cutoff"):
        lw.inverse_dynamics(ROD, T, {"theta1": noisy})
    found = lw.inverse_dynamics(ROD, T, {"theta1": noisy}, cutoff=3)
    assert rms((found["link1.torque"] - rod_torque(T))[found.reliable]) < 0.03


def test_a_plate_at_its_own_rate_whose_centre_of_pressure_is_lost_in_flight():
    t = np.linspace(0, 2, 2001)
    push = 100 * np.clip(np.sin(2 * np.pi * (t - 0.7) / 1.2), 0, 1) ** 2 * (t > 0.5) * (t < 1.5)
    centre = np.where(push > 1, 0.1, np.where(t < 1, np.nan, 1e6))
    noise = np.random.default_rng(0).normal(0, 0.1, len(t)) * (push == 0)
    plate = lw.ForcePlate("link1", 0.2 * push, push + noise, centre, y=-0.5, t=t)
    found = lw.inverse_dynamics(ROD, T, {"theta1": SWING}, plates=[plate], cutoff=20)
    np.testing.assert_allclose(found["link1.torque"], rod_torque(T) - 0.2 * push[::5], atol=0.03)
    change = found["energy"] - found["energy"][0]
    np.testing.assert_allclose(found["link1.work"] + found["link1.plate_work"], change, atol=1e-3)
    with pytest.warns(lw.LinkworkWarning, match="share their origin, unit and clock"):
        lw.inverse_dynamics(ROD, T, {"theta1": SWING}, plates=[lw.ForcePlate("link1", 0, push, 100, t=t)])
    with pytest.warns(lw.LinkworkWarning, match="pulls down"):
        lw.inverse_dynamics(ROD, T, {"theta1": SWING}, plates=[lw.ForcePlate("link1", 0, -push, 0.1, t=t)])


def test_a_spike_does_not_silently_make_noise_of_the_real_force():
    push = np.where(np.arange(len(T)) == 50, 1e4, 100.0)
    with pytest.warns(lw.LinkworkWarning, match="spike of 1e.04 N at t = 0.25, beside which forces under 200 N"):
        lw.inverse_dynamics(ROD, T, {"theta1": SWING}, plates=[lw.ForcePlate("link1", 0, push, 0.1)])
    found = lw.inverse_dynamics(ROD, T, {"theta1": SWING}, plates=[lw.ForcePlate("link1", 0, push, 0.1, threshold=5)])
    np.testing.assert_allclose(found["link1.torque"], rod_torque(T) - 0.1 * push, atol=1e-6)
    with pytest.raises(lw.InputError, match="the name of one link"):
        lw.ForcePlate(["link1"], 0, push, 0.1)


def test_the_options_for_runs_say_that_they_leave_its_plot_as_it_is(tmp_path):
    found = lw.inverse_dynamics(ROD, T, {"theta1": SWING})
    with pytest.warns(lw.LinkworkWarning, match="takes only a path and a title, so it ignores show"):
        lw.plot(found, tmp_path / "torque.svg", show=["link1.torque"])


def test_slow_degrees_are_questioned():
    with pytest.warns(lw.LinkworkWarning, match='unit="deg"'):
        lw.inverse_dynamics(ROD, T, {"theta1": np.degrees(SWING)})


@pytest.mark.parametrize(
    ("system", "t", "motion", "options", "words"),
    [
        (ROD, T, {"theta1": SWING}, {"cutoff": 100}, "200 samples a second, so it must be below 100 Hz"),
        (ROD, T, {"theta1": SWING}, {"cutoff": 0.5}, "longer record, or a higher cutoff"),
        (
            ROD,
            T[::4],
            {"theta1": np.degrees(SWING[::4])},
            {},
            'too fast to follow. If it is in degrees, add unit="deg"',
        ),
        (ROD, T[::-1], {"theta1": SWING}, {}, "t must rise"),
        (ROD, T, {"theta1": SWING[1:]}, {}, "each of the 401 times"),
        (ROD, T, {"theta": SWING}, {}, 'Did you mean "theta1"'),
        (ROD, T, {"theta1": SWING, "omega1": SWING}, {}, "omega1 is worked out from the positions"),
        (ROD, T, {"theta1": SWING}, {"plates": [lw.ForcePlate("foot", 0, 1, 0)]}, '"foot", which is not a link'),
        (ROD, T, {"theta1": SWING}, {"plates": [lw.ForcePlate("link1", 0, 1, 0, t=T + 5)]}, "one clock"),
        (ARM, T, {"theta1": SWING}, {}, "leave theta2 undecided"),
        (lw.ode({"x": "-x"}), T, {"x": SWING}, {}, "chain or lagrangian"),
    ],
)
def test_bad_input_is_refused(system, t, motion, options, words):
    with pytest.raises(lw.InputError, match=words):
        lw.inverse_dynamics(system, t, motion, **options)


@pytest.mark.parametrize(("thinning", "noise", "cutoff", "most"), [(1, 0, None, 0.5), (50, 5e-4, 15, 10)])
def test_the_moments_of_a_running_step(thinning, noise, cutoff, most):
    """Simulated by Ton van den Bogert; from Duarte and Watanabe's BMClab."""
    markers, forces, true = (np.loadtxt(shared_file(f"gait/all.{kind}"))[::thinning] for kind in ("kin", "frc", "mom"))
    t = np.arange(len(true)) * thinning / 10_000
    markers += np.random.default_rng(0).normal(0, noise, markers.shape)
    links = [
        lw.Link(0.451, 6.85, 0.4323725 * 0.451, 0.145361267, name="thigh"),
        lw.Link(0.406, 2.86, 0.4334975 * 0.406, 0.042996389, name="shank"),
        lw.Link(0.16194, 1.0, 0.0, 0.02, name="foot"),
    ]
    names = [f"{point}_{axis}" for point in ("thigh.joint", "shank.joint", "foot.joint", "foot.tip") for axis in "xy"]
    motion, plate = dict(zip(names, markers.T, strict=True)), lw.ForcePlate("foot", *forces.T)
    found = lw.inverse_dynamics(lw.chain(links, base="moving"), t, motion, plates=[plate], cutoff=cutoff)
    misses = rms((found[["thigh.torque", "shank.torque", "foot.torque"]] - true)[(t >= 0.275) & (t <= 0.55)])
    assert misses.max() < most


def test_a_law_that_has_changed_is_refused_though_a_motion_hides_it():
    stiffness, t = [1.0], np.linspace(0, 1, 101)
    law = lw.ForceLaw("law", "link1", torque=lambda angle: -stiffness[0] * angle)
    system = lw.chain([lw.Link.rod(1, 1)], forces=[law], constraints=[lw.Motion("m", "link1", "sin(t)")])
    stiffness[0] = 5.0
    with pytest.raises(lw.InputError, match="no longer gives"):
        lw.inverse_dynamics(system, t, {"theta1": np.sin(t)})

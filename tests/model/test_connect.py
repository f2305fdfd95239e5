"""A joined System is held against the same model written as one, or against its parts run alone."""

import dataclasses
import pickle

import numpy as np
import pytest

import linkwork as lw
from linkwork import control, signals
from linkwork.model.driving import driven
from linkwork.model.scene import names_in
from linkwork.model.structure import JointStates, Structure
from linkwork.model.system import Equations

TIMES = np.linspace(0, 2, 21)
TIGHT = {"times": TIMES, "rtol": 1e-11, "atol": 1e-12}
MOTOR = lw.ode(
    {"current": "(volts - R*current - K*speed) / L"},
    inputs=["volts", "speed"],
    params={"R": 2.0, "K": 0.5, "L": 0.1},
    outputs={"torque": "K * current"},
    units={"speed": "rad/s", "torque": "N*m", "volts": "V"},
)
ARM = lw.chain([lw.Link.point(0.5, 1.0, motor=True)])
WIRES = {"arm.link1.torque": "motor.torque", "motor.speed": "arm.omega1"}
RIG = lw.connect({"motor": MOTOR, "arm": ARM}, WIRES)
LAG = lw.ode({"x": "u - x"}, inputs=["u"], outputs={"y": "2 * u"})


def assert_same(joined, part, alone, tolerance=1e-9):
    for name in alone.system.tabled:
        assert joined[f"{part}.{name}"] == pytest.approx(alone[name], abs=tolerance), name


def test_a_motor_and_an_arm_equal_their_equations():
    mass, length = ARM.params["link1.mass"], ARM.params["link1.length"]
    swing = f"0.5*i / {mass * length**2} - 9.81 / {length} * sin(q)"
    one = lw.ode({"i": "(6 - 2*i - 0.5*w) / 0.1", "q": "w", "w": swing})
    run = lw.simulate(RIG, inputs={"motor.volts": 6}, **TIGHT)
    assert (RIG.states, RIG.inputs) == (("motor.current", "arm.theta1", "arm.omega1"), ("motor.volts",))
    assert run.x == pytest.approx(lw.simulate(one, **TIGHT).x, abs=1e-10)
    assert run["arm.link1.torque"] == pytest.approx(0.5 * run["motor.current"])


def test_it_is_linearised_closed_fitted_and_drawn(tmp_path):
    inertia = ARM.params["link1.mass"] * ARM.params["link1.length"] ** 2
    matrix = [[-20, 0, -5], [0, 0, 1], [0.5 / inertia, -9.81 / ARM.params["link1.length"], 0]]
    poles = control.linearise(RIG, control.trim(RIG, {"arm.theta1": 0})).poles
    assert np.sort_complex(poles) == pytest.approx(np.sort_complex(np.linalg.eigvals(matrix)))

    loop = control.close(RIG, control.PID(measure="arm.theta1", target=0.5, kp=30, ki=60, kd=8), period=0.01)
    run = lw.simulate(loop, until=15)
    assert run["arm.theta1"][-1] == pytest.approx(0.5, abs=1e-3)
    assert set(names_in(loop.scene)) <= set(loop.names) and len(loop.scene) == len(ARM.scene)
    lw.plot(run, tmp_path / "rig.png")

    truth = lw.simulate(RIG, {"arm.theta1": 1}, params={"motor.R": 1.3}, **TIGHT)
    found = lw.fit(RIG, {"t": TIMES, **{name: truth[name] for name in RIG.states}}, "motor.R")
    assert found.values["motor.R"] == pytest.approx(1.3, rel=1e-4)


@pytest.mark.parametrize("height", [1.0, 0.4])
def test_two_balls_bounce_as_each_does_alone_even_at_one_moment(height):
    events = [
        lw.Event("z", direction=-1, reset={"v": "-e * v"}, name="bounce"),
        lw.Event("v == 0 and z > 0.3", name="high"),
    ]
    ball = lw.ode({"z": "v", "v": "-9.81"}, {"z": 1.0, "v": 0.0}, params={"e": 0.9}, events=events)
    run = lw.simulate(lw.connect({"a": ball, "b": ball}), {"b.z": height}, params={"b.e": 0.8}, **TIGHT)
    for part, z, e in (("a", 1.0, 0.9), ("b", height, 0.8)):
        alone = lw.simulate(ball, {"z": z}, params={"e": e}, **TIGHT)
        assert_same(run, part, alone)
        for name in ball.events:
            assert run.events[f"{part}.{name}"].t == pytest.approx(alone.events[name].t, abs=1e-9)


def test_friction_and_switches_answer_to_a_wired_input():
    block = lw.ode({"x": "v", "v": "max(u, -1)"}, inputs=["u"], friction={"v": 0.5})
    source = lw.ode({"s": "1 - 2*abs(s - 0.1)"}, outputs={"y": "2*(t > 0.3) - 5*(t > 1) + s"})
    one = lw.ode(
        {"x": "v", "v": "max(2*(t > 0.3) - 5*(t > 1) + s, -1)", "s": "1 - 2*abs(s - 0.1)"}, friction={"v": 0.5}
    )
    run = lw.simulate(lw.connect({"block": block, "source": source}, {"block.u": "source.y"}), **TIGHT)
    assert run.x == pytest.approx(lw.simulate(one, **TIGHT).x, abs=1e-10)
    assert not run["block.x"][TIMES < 0.3].any() and run["block.x"][-1] > 1


def test_two_sampled_loops_keep_their_own_periods_and_delays():
    timings = {"a": {"period": 0.03, "delay": 0.1}, "b": {"period": 0.07, "delay": 0.25}}
    loops = {
        name: control.close(LAG, control.PID(measure="x", target=1.0, kp=2, ki=1), **each)
        for name, each in timings.items()
    }
    run = lw.simulate(lw.connect(loops), params={"a.loop.delay": 0.31}, **TIGHT)
    assert_same(run, "a", lw.simulate(loops["a"], params={"loop.delay": 0.31}, **TIGHT))
    assert_same(run, "b", lw.simulate(loops["b"], **TIGHT))


def test_a_sample_sees_the_command_that_another_part_gives_at_that_moment():
    first, second = (control.close(LAG, control.PID(measure="x", target=1.0, kp=kp), period=0.1) for kp in (2, 3))
    run = lw.simulate(lw.connect({"second": second, "first": first}, {"second.pid.target": "first.u"}), until=0.1)
    assert run["second.x"][-1] == pytest.approx(3 * 2 * (1 - np.exp(-0.1)))


def test_in_a_ring_of_samples_the_first_part_goes_first():
    loop = control.close(LAG, control.PID(measure="x", kp=2), period=0.1)
    ring = lw.connect({"a": loop, "b": loop}, {"a.pid.target": "1 + b.u", "b.pid.target": "a.u"})
    assert lw.simulate(ring, until=0.1).final == pytest.approx(np.array([2, 4]) * (1 - np.exp(-0.1)))


def test_it_is_swept_and_tuned():
    pair = lw.connect(
        {"a": lw.ode({"x": "k"}, params={"k": 1.0}), "b": lw.ode({"x": "u"}, inputs=["u"])}, {"b.u": "a.x"}
    )
    swept = lw.sweep(pair, {"a.k": [1, 2], "b.x": [0, 5]}, "b.x", until=2).values
    assert sorted(swept.ravel()) == pytest.approx([2, 4, 7, 9])
    found = lw.tune(pair, {"a.k": (0, 5)}, running="(b.x - 1.5 * t^2)^2", until=1, generations=10)
    assert found.values["a.k"] == pytest.approx(3, abs=1e-2)


def called(gain):
    def rate(t, x, u, p):
        return [gain * float(f"{u[0]:.17g}") - x[0]]

    with pytest.warns(lw.LinkworkWarning, match="called at every step"):
        return lw.ode(rate, ["x"], inputs=["u"])


def test_tables_and_called_functions_stay_with_their_parts_through_two_joinings():
    tables = {"a": signals.table([0, 1, 2], [0, 2, 1]), "b": signals.table([0, 0.5, 0.7, 3], [5, -1, 0, 2])}
    parts = {name: driven(called(gain), {}, {"u": tables[name]}, None)[0] for name, gain in (("a", 2), ("b", -3))}
    run = lw.simulate(lw.connect({"c": parts["b"], "pair": lw.connect(parts)}), **TIGHT)
    for name, part in (("pair.a", "a"), ("pair.b", "b"), ("c", "b")):
        assert_same(run, name, lw.simulate(parts[part], **TIGHT))


def test_copies_have_their_own_noise_whatever_their_order():
    noisy = control.close(LAG, control.PID(measure="x", kp=1), period=0.002, sensors={"x": control.Sensor(noise=1)})
    one, other = (lw.simulate(lw.connect(dict.fromkeys(names, noisy)), until=2, every=0.002) for names in ("ab", "ba"))
    assert abs(np.corrcoef(one["a.u"], one["b.u"])[0, 1]) < 0.1
    assert one["b.u"].std() == pytest.approx(1, abs=0.1)
    assert one["a.u"] == pytest.approx(other["a.u"])


def test_a_part_keeps_its_signal_unless_a_wire_takes_its_place():
    fed = dataclasses.replace(LAG, signals={"u": signals.step(2, at=1)})
    joined = pickle.loads(pickle.dumps(lw.connect({"a": fed, "b": fed}, {"b.u": "-a.u"})))
    final = lw.simulate(joined, until=2, params={"a.u.size": 3}).final
    assert final == pytest.approx(3 * (1 - np.exp(-1)) * np.array([1, -1]))


def test_four_bars_stay_shut_and_are_assembled_by_their_new_names():
    rods = [lw.Link.rod(0.1, 1, motor=True), lw.Link.rod(0.35, 1), lw.Link.rod(0.25, 1, parent="base", at=(0.3, 0))]
    bar = lw.chain(rods, constraints=[lw.Pin("knee", "link2", "link3")])
    joined = lw.connect({"a": bar, "b": bar}, {"b.link1.torque": "-0.02 * b.omega1"})
    starts = [lw.assemble(bar, {"theta1": x}, guess={"theta2": 2.0, "theta3": 3.0}) for x in (2.0, 1.0)]
    run = lw.simulate(joined, np.concatenate(starts), **TIGHT)
    damped = lw.chain(
        [dataclasses.replace(rods[0], damping=0.02), *rods[1:]], constraints=[lw.Pin("knee", "link2", "link3")]
    )
    assert run.x == pytest.approx(
        np.hstack([lw.simulate(*each, **TIGHT).x for each in zip((bar, damped), starts, strict=True)]), abs=1e-6
    )
    named = lw.simulate(joined, {"a.theta1": 2.0, "b.theta1": 1.0}, **TIGHT)
    assert max(named["a.knee.gap"].max(), named["b.knee.gap"].max()) < 1e-9
    with pytest.raises(lw.InputError, match='the pin "knee" of "b" has a gap'):
        lw.simulate(joined, [*starts[0], *np.zeros(6)], until=1)


def test_there_is_a_joint_energy_only_without_wires():
    apart = lw.connect({"a": ARM, "b": ARM})
    run = lw.simulate(apart, {"a.theta1": 1, "b.omega1": 2}, **TIGHT)
    assert run["energy"] == pytest.approx(run["a.energy"][0] + run["b.energy"][0])
    assert run["energy"] == pytest.approx(run["kinetic_energy"] + run["potential_energy"])
    assert apart.structure.passive and apart.structure.joints[1] == JointStates("b.link1", "b.theta1", "b.omega1")
    sprung = lw.connect({"a": ARM, "b": ARM}, {"a.link1.torque": "b.theta1 - a.theta1"})
    for system in (sprung, lw.connect({"a": ARM, "b": LAG})):
        assert not (system.structure.energy or system.structure.energy_parts or system.structure.passive)
        assert "energy" not in system.outputs


def test_a_flip_map_needs_no_potential_of_every_part():
    charge = lw.hamiltonian("(p - x)^2 / 2", "x", momenta="p")
    joined = lw.connect({"arm": lw.chain([lw.Link.rod(1, 1)]), "charge": charge})
    found = lw.sweep(joined, {"arm.omega1": [7, 8], "arm.theta1": [0, 0.1]}, measure="flip", until=5)
    assert np.isfinite(found.values).tolist() == [[False, True]] * 2  # It takes sqrt(6 g / l) = 7.7 rad/s.


def test_every_field_is_carried():
    """A new field of System or Equations needs a place in `Draft.include` and `as_part`, and then in these counts."""
    assert Structure().renamed(str.upper) == Structure()
    declared = Structure(geometry={"a": "cure"}, limits={"a": "b", "c": 1.0}).renamed(str.upper)
    assert (declared.geometry, declared.limits) == ({"A": "cure"}, {"A": "B", "C": 1.0})
    assert [len(dataclasses.fields(each)) for each in (lw.System, Equations)] == [19, 16]


@pytest.mark.parametrize(
    ("wires", "message"),
    [
        ({"a.u": "b.y", "b.u": "1 + a.y"}, r"algebraic loop: a.u -> 1 \+ a.y -> b.u -> b.y -> a.u,"),
        ({"a.u": "a.u"}, "algebraic loop: a.u -> a.u,"),
        ({"motor.sped": "arm.omega1"}, 'unknown input "motor.sped". Did you mean "motor.speed"'),
        ({"motor.speed": "omega1"}, 'unknown source "omega1". Did you mean "arm.omega1"'),
        ({"motor.speed": "2 * arm.omga1"}, 'wires.motor.speed .*Did you mean "arm.omega1"'),
        ({"motor.torque": "arm.link1.torque"}, "is an output, but only an input can be wired"),
        ({"motor.speed": "-arm.theta1"}, 'motor.speed is in rad/s, but its source "arm.theta1" is in rad'),
        ({"motor.speed": "dial.rpm"}, r'write "0.10471975512 \* dial.rpm"'),
        ({"motor.speed": "dial.hertz"}, r'write "6.28318530718 \* dial.hertz"'),
        ({"motor.speed": signals.step()}, "Give a signal or a function of time to the run"),
        ([("a.u", "b.x")], "wires must map inputs to sources"),
    ],
)
def test_a_bad_wire_is_named(wires, message):
    dial = lw.ode({"rpm": "0", "hertz": "0"}, units={"rpm": "rpm", "hertz": "Hz"})
    with pytest.raises(lw.InputError, match=message):
        lw.connect({"a": LAG, "b": LAG, "motor": MOTOR, "arm": ARM, "dial": dial}, wires)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "parts must map names to Systems"),
        ({"left arm": ARM}, "must be one word"),
        ({"arm": "pendulum"}, "parts.arm must be a System"),
        ({f"a{n}": LAG for n in range(201)}, "the limit is 200"),
    ],
)
def test_bad_parts_are_named(parts, message):
    with pytest.raises(lw.InputError, match=message):
        lw.connect(parts)

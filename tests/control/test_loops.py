"""Closing the loop: samples, delays, sensors and actuators, against exact discretisations."""

import math
import pickle

import numpy as np
import pytest
import scipy.linalg

import linkwork as lw
from linkwork.control import LQR, PID, Actuator, Compensator, Custom, LeadLag, Linear, Sensor, close

METHODS = [{}, {"method": "rk45"}, {"method": "taylor"}, {"method": "stiff", "rtol": 1e-11}, {"dt": 0.003}]


def lag():
    return lw.ode({"x": "-x + u"}, inputs=["u"])


def integrator():
    return lw.ode({"x": "u"}, inputs=["u"])


def spring():
    return lw.ode({"x": "v", "v": "-3*x - 0.4*v + u"}, inputs=["u"], outputs={"a": "-3*x - 0.4*v + u"})


def carried(x, u, time):
    """The spring's state after a time with u held."""
    return (scipy.linalg.expm(np.array([[0, 1, 0], [-3, -0.4, 1], [0, 0, 0]]) * time) @ [*x, u])[:2]


def commands(controller, readings, period=0.01, **inputs):
    """What a controller makes of a list of readings."""
    times = period * np.arange(len(readings))
    loop = close(lw.ode({"x": "u"}, inputs=["u", "y"]), controller, period=period)
    inputs["y"] = lw.signals.table(times, readings, hold=True)
    return lw.simulate(loop, until=period * len(readings), times=times, inputs=inputs)["u"]


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("times", [[0, 0.05, 1], np.linspace(0, 1, 21)])
def test_a_sampled_loop_is_the_same_for_every_method_and_grid(options, times):
    loop = close(lag(), PID(kp=2.0, ki=3.0, kd=0.0, measure="x", target=1.0), period=0.1)
    run = lw.simulate(loop, [0.0], times=times, **options)
    assert run["u"][0] == pytest.approx(2.3, abs=1e-14)
    assert run.x[[1, -1], 0] == pytest.approx([0.112172323648, 0.986661960679], abs=2e-10)


@pytest.mark.parametrize("delay", [0, 0.03, 0.1, 0.3, 0.37, 2.5])
def test_a_delayed_loop_agrees_with_its_exact_discretisation(delay):
    states, held, total, before = [np.array([0.5, -0.2])], [], 0.0, 0.5
    for sample in range(60):
        whole, part = divmod(round(100 * (0.1 * sample - delay)), 10)
        y = 0.5 if whole < 0 else carried(states[whole], held[whole], part / 100)[0] if part else states[whole][0]
        total += 0.1 * (1 - y)
        held.append(1.5 * (1 - y) + 0.7 * total - 0.3 * (y - before) / 0.1)
        states.append(carried(states[-1], held[-1], 0.1))
        before = y
    loop = close(spring(), PID(kp=1.5, ki=0.7, kd=0.3, measure="x", target=1), period=0.1, delay=delay)
    for t0 in (0, -3.33):
        run = lw.simulate(loop, states[0], t0=t0, until=t0 + 6, every=0.1)
        assert abs(run.x - states).max() < 1e-9


def test_a_long_delay_tends_to_the_delay_equation():
    errors = []
    for period in (0.003, 0.0003):  # Neither goes into the delay.
        loop = close(integrator(), PID(kp=1, measure="x", target=1), period=period, delay=1)
        errors.append(abs(lw.simulate(loop, times=[1, 2, 3, 4]).x[:, 0] - [1, 3 / 2, 7 / 6, 19 / 24]).max())
    assert errors[1] < 3e-4
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.05)


def test_members_differ_in_delay_period_and_gain_with_the_bits_that_they_have_alone():
    sensors = {"x": Sensor(noise=0.01, resolution=0.001)}
    loop = close(spring(), PID(kp=1, ki=1, kd=0.2, measure="x", target=1), period=0.1, delay=0.1, sensors=sensors)
    rng = np.random.default_rng(0)
    params = {"loop.delay": rng.uniform(0, 1, 70), "loop.period": rng.uniform(0.01, 0.2, 70), "pid.kp": rng.random(70)}
    params["loop.delay"][[0, 9]] = 0, np.nan
    with pytest.warns(lw.LinkworkWarning, match="1 STALLED"):
        runs = lw.ensemble(pickle.loads(pickle.dumps(loop)), until=5, params=params)
    for member in (0, 8, 10, 69):
        assert np.array_equal(runs.member(member).final, runs.final[member])
    alone = lw.simulate(loop, until=5, params={name: values[0] for name, values in params.items()})
    assert np.array_equal(alone.final, runs.final[0])


def test_a_map_sweeps_a_closed_loop():
    loop = close(integrator(), PID(kp=1, measure="x", target=1), period=0.1)
    gains, starts = np.array([0.5, 1, 2]), np.array([0.0, 3.0])
    values = lw.sweep(loop, {"pid.kp": gains, "x": starts}, "x", 1.0).values
    assert values == pytest.approx(1 + np.outer(starts - 1, (1 - 0.1 * gains) ** 10), abs=1e-12)


def test_a_cascade_at_two_rates_runs_the_outer_controller_first():
    x, states = np.zeros(2), []
    for sample in range(300):
        states.append(x)
        if sample % 10 == 0:
            wanted = np.clip(2 * (1 - x[0]), -0.8, 0.8)
        x = carried(x, 9 * (wanted - x[1]), 0.01)
    outer = PID(kp=2, measure="x", target=1, period=0.1, limits=0.8)
    nested = close(spring(), PID(kp=9, measure="v", target=outer), period=0.01)
    inner = close(spring(), PID(kp=9, measure="v"), period=0.01)
    for loop in (nested, close(inner, outer)):
        assert abs(lw.simulate(loop, until=2.99, every=0.01).x - states).max() < 1e-10


def test_a_step_at_a_sample_is_seen_by_that_sample():
    assert 11 * 0.03 < 0.33
    loop = close(integrator(), PID(kp=1, measure="x", target=lw.signals.step(at=0.33)), period=0.03)
    run = lw.simulate(loop, until=0.36, dt=0.03)
    assert run.final[0] == pytest.approx(0.03)
    assert run.steps == 12


@pytest.mark.parametrize("limit", ["controller", "actuator"])
def test_conditional_integration_stops_wind_up(limit):
    def peak(**options):
        pid = PID(kp=2, ki=1, measure="x", target=5, limits=1 if limit == "controller" else None, **options)
        actuators = {"u": Actuator(limits=(-1, 1))} if limit == "actuator" else None
        run = lw.simulate(close(integrator(), pid, period=0.01, actuators=actuators), until=20, every=0.01)
        assert abs(run["u"]).max() == 1
        return run["x"].max()

    assert peak() == pytest.approx(5.066538253526, abs=1e-10)
    assert peak(anti_windup=False) == pytest.approx(8.31, abs=0.005)


def test_the_derivative_does_not_kick_unless_the_textbook_form_is_chosen():
    gains = {"kp": 20, "ki": 1.5, "kd": 5, "measure": "y", "drives": "u"}
    jump = {"pid.target": lw.signals.step(1.0, at=0.01)}
    assert commands(PID(**gains), [0.08, 0.08], **jump) == pytest.approx([-1.6012, 18.4 + 0.015 * 0.84])
    assert commands(PID(**gains, textbook=True), [0.08])[0] == pytest.approx(-41.6012)


def test_the_derivative_filter_decays_geometrically():
    found = commands(PID(kd=1, filter=0.03, measure="y", drives="u"), [0, 1, 1, 1])
    assert found == pytest.approx([0, -25, -25 * 0.75, -25 * 0.75**2])


def test_circular_errors_go_the_short_way():
    options, readings = {"measure": "y", "drives": "u", "circular": True}, np.radians([179, -179])
    assert commands(PID(kp=1, target=readings[1], **options), readings)[0] == pytest.approx(0.034906585040, abs=1e-11)
    assert commands(PID(kd=1, **options), readings)[1] == pytest.approx(-3.490658503989, abs=1e-10)


def test_lead_and_compensator_agree_with_python_control():
    import control

    lead, readings = control.tf([3 / 2, 3], [1 / 20, 1]), np.random.default_rng(0).normal(size=40)
    options = {"measure": "y", "drives": "u"}
    expected = control.forced_response(control.c2d(lead, 0.01, "tustin"), U=-readings).outputs
    assert commands(LeadLag(gain=3, zero=2, pole=20, **options), readings) == pytest.approx(expected, abs=1e-11)
    notch = control.tf([1, 0.2, 90], [1, 9, 90])
    expected = control.forced_response(sampled := control.c2d(notch, 0.01, "tustin"), U=-readings).outputs
    for model in (notch, sampled, Linear.from_transfer([1, 0.2, 90], [1, 9, 90])):
        assert commands(Compensator(model, **options), readings) == pytest.approx(expected, abs=1e-10)


def test_an_actuator_limits_the_rate_and_then_lags():
    actuators = {"u": Actuator(limits=(-1, 0.5), rate=2.0, lag=0.07)}
    run = lw.simulate(close(integrator(), Custom("9"), period=0.1, actuators=actuators), until=1, every=0.05)
    assert run["u.command"][:8:2] == pytest.approx([0.2, 0.4, 0.5, 0.5])
    steps = lw.signals.table([0, 0.1, 0.2], [0.2, 0.4, 0.5], hold=True)
    explicit = lw.ode({"x": "u", "u": "(c - u) / 0.07"}, inputs=["c"])
    expected = lw.simulate(explicit, until=1, every=0.05, inputs={"c": steps})
    assert run[["x", "u"]] == pytest.approx(expected.x, abs=1e-9)


def test_a_sensor_adds_bias_and_noise_and_rounds_and_all_controllers_meet_the_same():
    plant, sensors = lw.ode({"x": "0 * u"}, inputs=["u"]), {"x": Sensor(noise=0.2, bias=1.0, resolution=0.01)}

    def readings(controller, seed=0):
        loop = close(plant, controller, period=0.01, sensors=sensors, seed=seed)
        return lw.ensemble(loop, np.full((2, 1), 2.0), until=50, every=0.01)["u"]

    first = readings(Custom("x"))
    assert (first.mean(), first.std()) == pytest.approx((3, 0.2), abs=0.006)
    assert first * 100 == pytest.approx(np.round(first * 100), abs=1e-9)
    assert np.array_equal(readings(PID(kp=-1, measure="x")), first)
    for other in (first[1], readings(Custom("x"), seed=1)[0], np.roll(first[0], 1)):
        assert abs(np.corrcoef(first[0], other)[0, 1]) < 0.05


def test_a_controller_is_a_plain_function_or_text():
    def pi(total, x, target, p):
        total = total + p["period"] * (target - x)
        return total, p["kp"] * (target - x) + 3 * total

    function = Custom(pi, measure="x", target=1, memory=0.0, params={"kp": 2.0})
    text = Custom("2*(target - x) + 3*total", target=1, memory={"total": "total + period*(target - x)"})
    for controller in (function, text):
        assert lw.simulate(close(lag(), controller, period=0.1), until=1).final == pytest.approx(0.986661960679)


def test_a_function_that_cannot_be_traced_is_called_once_at_each_sample():
    calls = []

    def bang(t, x):
        calls.append(t)
        return 1.0 if x[0] < 0.25 else -1.0

    with pytest.warns(lw.LinkworkWarning, match="bang"):
        loop = close(integrator(), bang, period=0.1)
    calls.clear()
    assert lw.simulate(loop, until=0.55).final == pytest.approx(0.25)
    assert calls == pytest.approx(0.1 * np.arange(6))


def test_without_a_period_the_feedback_is_continuous():
    for controller in (PID(kp=2, measure="x"), lambda t, x: -2 * x[0], LQR(state_cost=4)):
        assert lw.simulate(close(integrator(), controller), [1], until=1).final == pytest.approx(math.exp(-2))
    cascade = close(spring(), PID(kp=3.6, measure="v", target=PID(kp=1 / 3.6, measure="x")))
    assert lw.modes(cascade).frequencies == pytest.approx(2, abs=1e-6)


def test_commands_to_one_input_add_up_and_share_its_limit():
    parts = [PID(kp=2, measure="x", target=5), PID(ki=1, measure="x", target=5)]
    loop = close(integrator(), parts, period=0.01, actuators={"u": Actuator(limits=1)})
    assert lw.simulate(loop, until=20, every=0.01)["x"].max() == pytest.approx(5.066538253526, abs=1e-10)


def test_a_command_breaks_dry_friction_loose_at_once():
    block = lw.chain([lw.Link.slider(1.0, friction=1.0, motor=True)])
    run = lw.simulate(close(block, Custom("3 if t > 0.45 else 0.5"), period=0.1), until=1.5)
    assert run.final == pytest.approx([1, 2], abs=1e-9)


def test_a_parameter_can_follow_a_signal():
    plant = lw.ode({"x": "-k * x"}, params={"k": 1.0})
    run = lw.simulate(plant, [1], until=2, params={"k": 1 + lw.signals.step(2, at=1.5)})
    assert run.final == pytest.approx(math.exp(-3))
    assert run["k"][[0, -1]].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("controller", "options", "message"),
    [
        (PID(measure="xx"), {"period": 0.1}, 'unknown signal "xx". Did you mean "x"'),
        (PID(measure="x"), {"period": 0}, "period must be above zero"),
        (PID(measure="x"), {"period": 0.1, "delay": -1}, "delay must be zero or more"),
        (Custom("sum", memory={"sum": "sum + x"}), {}, 'period is missing: "custom" keeps'),
        (PID(measure="x"), {"delay": 1}, "a delay needs a sampled loop"),
        (PID(measure="x", kp=math.nan), {}, "pid.kp must be finite"),
        (PID(measure="x", limits=(1, -1)), {}, "pid.limits must be"),
        (PID(measure="x", drives="w"), {}, 'unknown input "w"'),
        (PID(measure="a"), {"period": 0.1}, "algebraic loop: u -> a -> pid -> u"),
        (PID(measure="x", target=PID(measure="a")), {}, "algebraic loop: .*a -> pid2"),
        (PID(measure="x"), {"sensors": {"y": Sensor()}}, 'unknown signal "y"'),
        (PID(measure="x"), {"sensors": {"x": Sensor(noise=1)}}, "noise on"),
        (PID(measure="x"), {"actuators": {"u": 3}}, "Actuator values"),
        ([PID(measure="x", name="a"), PID(measure="v", name="a")], {}, 'two controllers are named "a"'),
        (Custom("k * x"), {}, 'custom.update at column 1 .* unknown name "k"'),
        (lambda x: x, {}, "must take"),
        (Custom(lambda m, y, r, p: 1.0), {}, r"must return \(memory, command\)"),
        (PID, {}, "give a controller"),
    ],
)
def test_a_bad_loop_is_refused_by_name(controller, options, message):
    with pytest.raises(lw.InputError, match=message):
        close(spring(), controller, **options)


def test_a_delay_or_a_lag_breaks_an_algebraic_loop():
    for options in ({"delay": 0.05}, {"actuators": {"u": Actuator(lag=0.1)}}):
        loop = close(spring(), PID(kp=0.5, measure="a"), period=0.1, **options)
        assert abs(lw.simulate(loop, [1, 0], until=60).final).max() < 0.05


def test_what_a_sampled_loop_cannot_do_is_refused():
    loop = close(spring(), PID(measure="x"), period=0.1)
    for attempt in (lambda: lw.simulate(loop, until=-1), lambda: lw.modes(loop), lambda: lw.lyapunov(loop, until=1)):
        with pytest.raises(lw.InputError, match="sampled loop"):
            attempt()


@pytest.mark.parametrize("hardware", [Actuator(rate=2), Actuator(limits=15)])
def test_an_integral_whose_every_step_would_pass_a_limit_still_gets_there(hardware):
    plant, pid = lw.ode({"x": "u - x"}, inputs=["u"]), PID(measure="x", kp=0.2, ki=1.6, target=10)
    loop = close(plant, pid, period=1 if hardware.limits else 0.01, actuators={"u": hardware})
    assert lw.simulate(loop, until=300).final == pytest.approx([10], abs=1e-3)

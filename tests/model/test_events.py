import math

import numpy as np
import pytest

import linkwork as lw

BALL = lw.ode(lambda t, x: [x[1], -9.81], ["z", "v"], params={"e": 0.8, "floor": 0})
BOUNCE = lw.Event("z - floor", direction=-1, reset={"v": "-e * v"}, name="bounce")
FALL = math.sqrt(2 / 9.81)
METHODS = [
    {"method": "rk4", "dt": 1},
    {"method": "rk45"},
    {"method": "dop853"},
    {"method": "stiff"},
    {"method": "taylor"},
]


def times(run):
    [log] = run.events.values()
    return log.t


@pytest.mark.parametrize("options", METHODS)
def test_two_crossings_inside_one_step(options):
    events = [lw.Event("z - 20", direction=way, name=str(way)) for way in (0, 1, -1)]
    run = lw.simulate(BALL, [0, 20], until=4, events=events, **options | ({"dt": 4} if "dt" in options else {}))
    up, down = 1.757715621772, 2.319756345608
    assert [log.t.tolist() for log in run.events.values()] == [
        pytest.approx(each, abs=2e-12) for each in ([up, down], [up], [down])
    ]


@pytest.mark.parametrize(("margin", "crossings"), [(-1e-10, 2), (1e-10, 0)])
def test_a_graze(margin, crossings):
    assert len(times(lw.simulate(BALL, [0, 20], until=4, events=f"z - {200 / 9.81 + margin!r}"))) == crossings


@pytest.mark.parametrize("options", METHODS)
def test_a_condition_much_faster_than_the_state(options):
    run = lw.simulate(BALL, until=50, events=lambda t, x: np.cos(40 * t) + 0.99, **options)
    centres = (2 * np.arange(318) + 1) * math.pi / 40
    np.testing.assert_allclose(
        times(run), np.add.outer(centres, np.array([-1, 1]) * math.acos(0.99) / 40).ravel(), atol=1e-11
    )


def test_events_that_only_take_note_change_no_step():
    system = lw.load("double-rod")
    run = lw.simulate(system, until=20, events=["theta1", "tip_y"])
    assert np.array_equal(run.x, lw.simulate(system, until=20).x)
    assert (
        len(run.events["event2"].t)
        == np.count_nonzero(np.diff(np.sign(run.at(np.linspace(0, 20, 10**5))["tip_y"])))
        > 5
    )


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize(("floor", "resolution"), [(0, 1e-10), (3, 1e-6)])
def test_a_ball_bounces_to_rest_and_never_enters_the_floor(options, floor, resolution):
    with pytest.warns(lw.LinkworkWarning, match='"bounce" .* accumulates at t = 4.06371'):
        run = lw.simulate(BALL, [floor + 1, 0], until=5, every=1e-3, events=BOUNCE, params={"floor": floor}, **options)
    assert times(run)[:3] == pytest.approx([0.451523640986, 1.173961466563, 1.751911727025], abs=1e-11)
    assert (run.outcome, run.t_end) == (lw.Outcome.ACCUMULATED, pytest.approx(4.063712768872, abs=resolution))
    assert run["z"].min() >= floor


def test_bounces_in_an_ensemble_have_the_bits_of_single_runs():
    restitution = np.linspace(0, 0.99, 50)
    runs = lw.ensemble(BALL, [1, 0], until=100, events=BOUNCE, params={"e": restitution})
    assert (runs.outcome == lw.Outcome.ACCUMULATED).all()
    np.testing.assert_allclose(runs.t_end, FALL * (1 + restitution) / (1 - restitution), rtol=1e-7)
    log = runs.events["bounce"]
    for member in (0, 17, 49):
        assert np.array_equal(log.t[log.member == member], times(runs.member(member)))


def test_a_stop_keeps_its_last_point():
    run = lw.simulate(BALL, [1, 0], until=1, every=0.1, events=lw.Event("z", stop=True, name="floor"))
    assert run.t == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.451523640986], abs=1e-12)
    assert run["v"][-1] == pytest.approx(-4.429446918070, abs=1e-12)
    assert (run.outcome, run.message) == (lw.Outcome.STOPPED, 'stopped by "floor" at t = 0.451523640986.')


def test_a_stop_at_the_third_occurrence_and_a_reset_by_function():
    bounce = lw.Event(lambda t, x: x[0], direction=-1, stop=3, reset=lambda t, x, u, p: [0, -p["e"] * x[1]])
    run = lw.simulate(BALL, [1, 0], until=5, events=bounce)
    assert (run.t_end, run.final[1]) == pytest.approx([1.751911727025, 0.8**3 * 9.81 * FALL])


def test_a_reset_that_passes_through_does_not_fire_again():
    system = lw.ode({"x": "v", "v": "-x", "laps": "0"}, events=lw.Event("x - 0.3", reset={"laps": "laps + 1"}))
    assert lw.simulate(system, [1, 0, 0], until=20 * math.pi).final[2] == 20


def test_a_reset_that_jumps_and_simultaneous_events():
    events = [lw.Event("x - 1", reset={"x": 0}), lw.Event("2*x - 2", reset={"n": "n + 1"}), lw.Event("x - 0.5")]
    run = lw.simulate(lw.ode({"x": "1", "n": "0"}), until=3.2, events=events)
    assert [log.t.round(12).tolist() for log in run.events.values()] == [[1, 2, 3], [1, 2, 3], [0.5, 1.5, 2.5]]
    assert run.final == pytest.approx([0.2, 3])


@pytest.mark.parametrize(
    ("speed", "direction", "expected"), [(9.81, 0, [2]), (9.81, -1, [2]), (9.81, 1, [0]), (-1, -1, [0])]
)
def test_a_start_on_the_surface_counts_only_for_a_direction(speed, direction, expected):
    assert times(lw.simulate(BALL, [0, speed], 3, events=lw.Event("z", direction=direction))) == pytest.approx(expected)


def test_a_condition_that_jumps_across_zero_at_a_breakpoint():
    system, pulse = lw.ode({"x": "1"}, inputs=["u"]), lw.signals.pulse(2, at=1, duration=0.5)
    assert times(lw.simulate(system, until=3, inputs={"u": pulse}, events="u - 1")).tolist() == [1, 1.5]


def test_conditions_that_are_nothing_but_rounding_or_nan_do_not_hang():
    run = lw.simulate(BALL, [1, 0], until=3, events=["v*v/2 + 9.81*(z - 1)", "sqrt(-1 - z^2)", "0"])
    assert (run.outcome, len(run.events["event2"].t), len(run.events["event3"].t)) == (lw.Outcome.REACHED_END, 0, 0)


def test_backward():
    run = lw.simulate(BALL, [1, 0], until=-1, events=lw.Event("z", direction=-1, stop=True))
    assert run.t_end == pytest.approx(-FALL)


def test_take_off():
    body = lw.chain([lw.Link.slider(70, axis=math.pi, motor=True)])
    run = lw.simulate(body, until=1, dt=0.05, inputs={"link1.force": 1600}, events=lw.Event("tip_y - 0.3", stop=True))
    flight = lw.simulate(body, run.final, until=1, events=lw.Event("v1", stop=True))
    expected = [0.214445983456, 2.797907381292, 0.398995194408]
    assert [run.t_end, run.final[1], flight.final[0] - 0.3] == pytest.approx(expected, abs=1e-12)


def test_a_foot_leaves_the_floor_when_it_would_pull():
    leg = lw.chain([lw.Link.point(1, 1)])
    run = lw.simulate(leg, [math.pi, 1], until=1, rtol=1e-13, events=lw.Event("link1.reaction_y", stop=True))
    assert [run.t_end, run.final[0] - math.pi] == pytest.approx([0.527002185637, 0.794494408730], abs=2e-12)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: lw.Event(3), "when must be text"),
        (lambda: lw.Event("z", direction=2), "direction must be -1, 0 or 1"),
        (lambda: lw.Event("zz"), 'event1.when at column 1 .* Did you mean "z"'),
        (lambda: lw.Event("z", reset={"w": 0}), '"w", which is not a state'),
        (lambda: lw.Event(lambda t, x: x), "returned 2 values"),
        (lambda: [BOUNCE, BOUNCE], 'two events are named "bounce"'),
    ],
)
def test_bad_events_are_refused_by_name(build, words):
    with pytest.raises(lw.InputError, match=words):
        lw.simulate(BALL, until=1, events=build())


@pytest.mark.parametrize("options", METHODS)
def test_a_ball_at_rest_on_the_floor_stays_there(options):
    with pytest.warns(lw.LinkworkWarning, match="accumulates"):
        run = lw.simulate(BALL, [0, 0], until=5, events=BOUNCE, **options)
    assert (run.t_end, run.final[0]) == (0, 0)


def test_one_reset_sets_off_the_next_event_at_once():
    cradle = lw.ode({"a": "u", "b": "v", "c": "w", "u": 0, "v": 0, "w": 0})
    impacts = [
        lw.Event("b - a", direction=-1, reset={"u": "v", "v": "u"}),
        lw.Event("c - b", direction=-1, reset={"v": "w", "w": "v"}),
    ]
    assert lw.simulate(cradle, [-1, 0, 0, 1, 0, 0], until=2, events=impacts).final == pytest.approx([0, 0, 1, 0, 0, 1])


def test_a_condition_that_jumps_back_to_zero():
    assert times(lw.simulate(BALL, until=3.5, events="t % 1")).tolist() == [1, 2, 3]


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize(
    "when", ["t % 0.7", "2 * ((t + 700) % 0.7)", "-t % 0.7", "t % 0.7 == 0", "z % 0.7", "-z % 0.7"]
)
def test_a_sawtooth_happens_once_at_each_tooth(when, options):
    run = lw.simulate(lw.ode({"z": "1", "x": "v", "v": "-x"}), [0, 0, 1], until=70.35, events=when, **options)
    assert times(run) == pytest.approx(0.7 * np.arange(1, 101), abs=1e-10)


@pytest.mark.parametrize("direction", [-1, 0, 1])
@pytest.mark.parametrize("when", ["t % 0.7", "-t % 0.7", "z % 0.7", "-z % 0.7", "phase"])
def test_a_sawtooth_resets_once_at_each_tooth(when, direction):
    system = lw.ode({"z": "1", "n": "0"}, outputs={"phase": "t - 0.7 * floor(t / 0.7)"})
    kick = lw.Event(when, direction=direction, reset={"n": "n + 1"})
    assert lw.simulate(system, [0.1, 0], until=70.35, t0=0.1, events=kick).final[1] == 100


DROP = lw.ode({"z": "v", "v": "-10"}, outputs={"under": "z < 0", "late": "t >= 1"})


@pytest.mark.filterwarnings("ignore:.*is called at every step")
@pytest.mark.parametrize(
    "when",
    [
        *["z < 0", "z <= 0", "z == 0", "0 > z", "not z > 0", "t > 1", "t == 1", "under", "late"],
        *["z < 0 and v < 0", "z < 2 and v < -10", "z < 0 or v > 1", "(z < 0) * (v < 0)", "not (z > 0 or t < 0.5)"],
        *["-1e-9 < z < 0", "abs(z + 1e-6) < 1e-6", "z == 0 and v < 0", "z == -1 or v == -10", "z == 0 or t > 2"],
        *["z == 3 and v > 0 or z == 0 and v < 0", "floor(t) == 1", "floor(z) != 4 and t > 0.5 and v < -10"],
        lambda t, x: x[0] < 0,
        lambda t, x: (x[0] <= 0) & (x[1] < 0),
        lambda t, x: x[0] < 0 and x[1] < 0,
    ],
)
def test_a_truth_value_happens_when_it_becomes_true(when):
    run = lw.simulate(DROP, [5, 0], until=3, events=lw.Event(when, stop=True))
    assert (run.outcome, run.t_end) == (lw.Outcome.STOPPED, pytest.approx(1, abs=1e-12))


@pytest.mark.parametrize(
    ("event", "twelfths"),
    [
        (lw.Event("x > 0.5"), [1, 13]),
        (lw.Event("x > 0.5", direction=-1), [5, 17]),
        (lw.Event("x == 0.5"), [1, 5, 13, 17]),
        (lw.Event("x == 0.5 and v < 0"), [5, 17]),
        (lw.Event("x > 0.5 or x < -0.5"), [1, 7, 13, 19]),
        (lw.Event("x > 2 and v == 0"), []),
    ],
)
def test_a_truth_value_happens_each_time(event, twelfths):
    run = lw.simulate(lw.ode({"x": "v", "v": "-x"}), [0, 1], until=12, events=event)
    assert times(run) == pytest.approx(np.array(twelfths) * math.pi / 6, abs=1e-8)


@pytest.mark.parametrize("when", ["z < 0", "z <= 0", "z < 0 and v < 0", "z == 0 and v < 0"])
def test_a_ball_bounces_to_rest_on_a_comparison(when):
    with pytest.warns(lw.LinkworkWarning, match="accumulates at t = 4.06371"):
        run = lw.simulate(BALL, [1, 0], until=5, events=lw.Event(when, reset={"v": "-e * v"}))
    assert run["z"].min() >= 0


@pytest.mark.parametrize("when", ["z < 0", "z <= 0"])
@pytest.mark.parametrize(("speed", "expected"), [(10, 2), (-1, 0)])
def test_a_comparison_that_starts_on_its_edge(when, speed, expected):
    assert times(lw.simulate(DROP, [0, speed], until=3, events=when)) == pytest.approx([expected])


def test_a_comparison_with_a_value_that_rests_on_its_edge():
    pulses = sum(lw.signals.pulse(size, at=at, duration=0.5) for at, size in [(1, 1), (2, -1), (3, 1)])
    run = lw.simulate(lw.ode({"x": "u"}, inputs=["u"]), until=5, inputs={"u": pulses}, events="u > 0")
    assert times(run).tolist() == [1, 3]


def test_a_direction_that_may_be_misread_is_announced():
    with pytest.warns(lw.LinkworkWarning, match="stops being true"):
        run = lw.simulate(DROP, [-3.2, 10], until=3, events=lw.Event("z < 0", direction=-1))
    assert times(run) == pytest.approx([0.4])


def test_a_reset_that_passes_through_a_corner_does_not_fire_again():
    system = lw.ode(
        {"x": "v", "v": "-x", "y": "abs(x - 0.3)", "n": "0"}, events=lw.Event("x - 0.3", reset={"n": "n + 1"})
    )
    assert lw.simulate(system, [1, 0, 0, 0], until=20 * math.pi).final[3] == 20


@pytest.mark.filterwarnings("ignore:.*is called at every step")
@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("z > 0", "was true at the start"),
        ("t > 0", "was true at the start"),
        ("1 if z < 0 else 0", "went from 0 to 1"),
        (lambda t, x: 1 if x[0] < 0 else 0, "went from 0 to 1"),
    ],
)
@pytest.mark.parametrize("solve", [lw.simulate, lw.ensemble])
def test_a_stop_that_could_not_happen_says_why(solve, when, words):
    with pytest.warns(lw.LinkworkWarning) as caught:
        solve(DROP, [5, 0], until=3, events=lw.Event(when, stop=True, name="floor"))
    assert '"floor" never happened' in str(caught[-1].message)
    assert words in str(caught[-1].message)

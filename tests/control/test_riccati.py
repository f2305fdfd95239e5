"""A design is made on the true linear model, and is the optimum whatever rounding did on the way."""

import math

import mpmath
import numpy as np
import pytest
import scipy.linalg

import linkwork as lw
from linkwork.control import Linear, kalman, linearise, lqr, trim

UP = {"theta2": math.pi}
COSTS = {"state_cost": {"x1": 1, "theta2": 10}, "input_cost": 0.1}


def cart_pole(*forces, **options):
    return lw.chain([lw.Link.slider(1, motor=True, **options), lw.Link.rod(1, 0.3, name="pole")], forces=forces)


def iterated_gain(model, q, r):
    """The limit of Riccati's recursion by doubling, in 60 digits."""
    with mpmath.workdps(60):
        a, b, p, r = (mpmath.matrix(np.atleast_2d(each).tolist()) for each in (model.A, model.B, q, r))
        carry, g = a, b * r**-1 * b.T
        for _ in range(45):
            w = (mpmath.eye(len(q)) + g * p) ** -1
            carry, g, p = carry * w * carry, g + carry * w * g * carry.T, p + carry.T * p * w * carry
        return np.array(((r + b.T * p * b) ** -1 * b.T * p * a).tolist(), float)


@pytest.mark.parametrize("dust", [0, 1e-22, -1e-40])
def test_a_contact_in_the_air_adds_nothing_to_the_gain_whatever_dust_the_trim_left(dust):
    about = UP | {"v1": dust, "omega2": -dust, "toe.stretch": dust}
    model = linearise(cart_pole(lw.Contact("toe", "pole")), about, params={"ground.height": -5})
    plain = iterated_gain(linearise(cart_pole(), UP).sampled(0.01), np.diag([1, 10, 0, 0]), 0.1)[0]
    assert plain[2] == pytest.approx(-4.356225, abs=1e-6)
    assert lqr(model.sampled(0.01), **COSTS).gain[0] == pytest.approx([*plain, 0], rel=1e-10)


def test_a_trim_leaves_no_dust():
    found = trim(cart_pole(lw.Contact("toe", "pole")), {"x1": 0} | UP, params={"ground.height": -5})
    assert [*found.state.values(), *found.inputs.values()] == [0, math.pi, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("rate", "slope"),
    [("min(max(x, -max(z - 1, 0)), max(z - 1, 0))", 0), ("sign(x)*abs(x)", 1), ("x*abs(x)", 0)],
)
def test_a_tie_inside_a_smooth_function_does_not_change_its_slope(rate, slope):
    assert linearise(lw.ode({"x": f"u + {rate}", "z": "-z"}, inputs=["u"])).A[0].tolist() == [slope, 0]


def test_a_kink_at_the_operating_point_is_announced():
    with pytest.warns(lw.LinkworkWarning, match="rate of x has a kink .* along u is 0 on one side and 2 on the other"):
        linearise(lw.ode({"x": "2*max(u, 0) - x"}, inputs=["u"]))


def test_the_cosine_of_a_right_angle_moves_nothing():
    lift = lw.ode({"a": "w", "w": "sin(a) + u*cos(tilt)"}, inputs=["u"], params={"tilt": math.pi / 2})
    level = lw.ode({"a": "w", "w": "sin(a) - 1 + u*cos(a)"}, inputs=["u"])
    for model in (linearise(lift), linearise(level, {"a": math.pi / 2})):
        with pytest.raises(lw.InputError, match="cannot be stabilised"):
            lqr(model)


@pytest.mark.parametrize("period", [None, 0.01])
def test_a_marginal_state_that_nothing_reaches_gets_no_gain(period):
    plain = linearise(cart_pole(), UP, outputs=["x1", "theta2"])
    a, b, c = np.pad(plain.A, (0, 1)), np.pad(plain.B, ((0, 1), (0, 0))), np.pad(plain.C, ((0, 0), (0, 1)))
    order = [2, 4, 0, 3, 1]
    names = [(*plain.states, "idle")[each] for each in order]
    more = Linear(a[np.ix_(order, order)], b[order], c[:, order], states=names)
    plain, more = (each.sampled(period) if period else each for each in (plain, more))
    assert lqr(more, **COSTS).gain[0] == pytest.approx(np.append(lqr(plain, **COSTS).gain, 0)[order], rel=1e-10)
    gains = [kalman(each, process_noise={"v1": 1, "omega2": 1}, measurement_noise=1).gain for each in (plain, more)]
    assert gains[1] == pytest.approx(np.vstack([gains[0], [0, 0]])[order], rel=1e-10)
    with pytest.raises(lw.InputError, match=r"cannot be stabilised: the mode at . \(in idle\)"):
        lqr(more)


@pytest.mark.parametrize(("period", "input_cost"), [(1e-6, 1), (1e-4, 1e8), (0.01, 1e-12), (0.5, 1)])
def test_the_gain_is_that_of_sixty_digits_at_extreme_periods_and_weights(period, input_cost):
    model, q = linearise(cart_pole(), UP).sampled(period), np.diag([1, 10, 0, 0])
    assert lqr(model, state_cost=q, input_cost=input_cost).gain == pytest.approx(
        iterated_gain(model, q, input_cost), rel=1e-7
    )


def test_a_wrong_answer_of_the_solver_is_mended_or_refused(monkeypatch):
    model, solve = Linear([[0, 1], [0, 0]], [0, 1]), scipy.linalg.solve_continuous_are
    monkeypatch.setattr(scipy.linalg, "solve_continuous_are", lambda *given, **more: 3 * solve(*given, **more))
    assert lqr(model).gain[0] == pytest.approx([1, math.sqrt(3)], rel=1e-12)
    # This one satisfies the equation, but its poles are the mirror images.
    monkeypatch.setattr(scipy.linalg, "solve_continuous_are", lambda a, *given, **more: -solve(-a, *given, **more))
    with pytest.raises(lw.LinkworkError, match="ill-conditioned"):
        lqr(model)


def test_a_gain_that_double_precision_cannot_pin_down_says_so():
    chain = lw.chain([lw.Link.slider(1, motor=True), *(lw.Link.rod(1 / 12, 0.1) for _ in range(12))])
    model = linearise(chain, {f"theta{number}": math.pi for number in range(2, 14)}).sampled(0.002)
    # The tests raise warnings. Whether any gain that stabilises is found here is up to rounding.
    with pytest.raises((lw.LinkworkWarning, lw.LinkworkError), match="ill-conditioned"):
        lqr(model)

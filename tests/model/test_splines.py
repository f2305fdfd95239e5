"""SciPy's piecewise polynomials as signals."""

import math

import numpy as np
import pytest
from scipy import interpolate

import linkwork as lw
from linkwork import control

KNOTS, VALUES = np.array([0, 0.7, 1.5, 2, 3.2, 4]), np.array([0, 1, -0.5, 0.3, 2, 0])
CURVES = {
    "cubic": interpolate.CubicSpline(KNOTS, VALUES),
    "periodic": interpolate.CubicSpline(KNOTS + 0.3, VALUES, bc_type="periodic"),
    "pchip": interpolate.PchipInterpolator(KNOTS, VALUES),
    "b-spline": interpolate.make_interp_spline(KNOTS, VALUES, k=5),
    "bernstein": interpolate.BPoly.from_derivatives(KNOTS, np.column_stack([VALUES, VALUES[::-1]])),
    "falling knots": interpolate.PPoly([[1.0, -2.0], [0.5, 3.0]], [4, 1, 0]),
    "brief pulse": interpolate.PPoly([[0, 1e6, 0]], [0, 3, 3.000001, 4]),
}
INTEGRATOR = lw.ode({"x": "u"}, inputs=["u"])
MASS = lw.ode({"x": "v", "v": "u - sin(x)"}, inputs=["u"])


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("span", [(-0.5, 9), (4.1, -0.2)])
def test_a_spline_as_an_input_is_integrated_exactly(name, span):
    curve = CURVES[name]
    run = lw.simulate(INTEGRATOR, t0=span[0], times=np.linspace(*span, 38), inputs={"u": curve}, method="dop853")
    np.testing.assert_allclose(run["u"], curve(run.t), rtol=1e-11, atol=1e-12)
    assert run.final[0] == pytest.approx(curve.integrate(*span), rel=1e-9)


def test_a_spline_that_does_not_extrapolate_ends_the_run_at_its_last_knot():
    curve = interpolate.Akima1DInterpolator(KNOTS, VALUES)
    assert lw.simulate(INTEGRATOR, until=4, inputs={"u": curve}).final[0] == pytest.approx(curve.integrate(0, 4))
    with pytest.warns(lw.LinkworkWarning, match="not a number"):
        assert lw.simulate(INTEGRATOR, until=5, inputs={"u": curve}).t_end == pytest.approx(4)


@pytest.mark.parametrize("name", ["cubic", "pchip", "b-spline"])
def test_a_spline_is_tracked_with_its_exact_derivatives(name):
    curve = CURVES[name]
    loop = control.close(MASS, control.FeedbackLinearisation(track="x", target=curve, bandwidth=2))
    run = lw.simulate(loop, [curve(0), curve(0, 1)], times=np.linspace(0.01, 3.9, 30))
    np.testing.assert_allclose(run["x"], curve(run.t), atol=1e-7)
    np.testing.assert_allclose(run["u"], curve(run.t, 2) + np.sin(curve(run.t)), atol=1e-6)


def test_a_target_that_must_be_called_is_refused_by_name():
    def path(t):
        return math.gamma(1 + t)

    with pytest.raises(lw.InputError, match=r"target needs exact derivatives.*line \d+: path passes.*splines"):
        control.close(MASS, control.FeedbackLinearisation(track="x", target=path, bandwidth=2))


def test_a_spline_of_several_values_is_refused():
    curve = interpolate.CubicSpline(KNOTS, np.column_stack([VALUES, VALUES]))
    with pytest.raises(lw.InputError, match="CubicSpline has 2 values at each time"):
        lw.simulate(INTEGRATOR, until=1, inputs={"u": curve})


def followed(signal, until):
    """A run of a slider of 1 kg that follows the signal, so that its force is the signal's acceleration."""
    system = lw.chain([lw.Link.slider(1)], constraints=[lw.Motion("drive", "link1", signal)])
    run = lw.simulate(system, until=until, every=0.03, rtol=1e-10, atol=1e-12)
    assert run.outcome == lw.Outcome.REACHED_END
    return run.t, np.array([run["x1"], run["v1"], run["drive.force"]])


def test_a_move_is_the_quintic_from_rest_to_rest():
    t, found = followed(lw.signals.move(2, at=0.5, duration=1.5, start=-1), 2.5)
    quintic = interpolate.BPoly.from_derivatives([0.5, 2], [[-1, 0, 0], [1, 0, 0]])
    np.testing.assert_allclose(found, [quintic(np.clip(t, 0.5, 2), order) for order in range(3)], atol=1e-8)


@pytest.mark.parametrize("ends", ["rest", "free", "periodic"])
def test_a_joint_can_follow_a_spline_past_its_ends(ends):
    times, values = [0.5, 0.8, 1.4, 1.6, 2.0], [1, 3, -1, 0, 1]
    t, found = followed(lw.signals.spline(times, values, ends=ends, scale=2), 3.7)
    curve = interpolate.CubicSpline(times, values, bc_type={"rest": "clamped", "free": "not-a-knot"}.get(ends, ends))
    near = t if ends == "periodic" else np.clip(t, 0.5, 2)
    expected = [curve(near) + curve(near, 1) * (t - near), curve(near, 1), curve(near, 2) * (t == near)]
    np.testing.assert_allclose(found, 2 * np.array(expected), atol=1e-7)


@pytest.mark.parametrize(
    ("times", "values", "ends", "words"),
    [
        ([0], [1], "rest", "two entries"),
        ([0, 1, 1], [1, 2, 3], "rest", "has 1 twice"),
        ([0, 1, 2], [1, 2, 3], "periodic", "go from 1 to 3"),
        ([0, 1], [1, 2], "natural", "periodic"),
    ],
)
def test_bad_splines_are_refused(times, values, ends, words):
    with pytest.raises(lw.InputError, match=words):
        lw.signals.spline(times, values, ends=ends)

"""heyoka in batch mode, on hand-reduced equations, as its documentation advises."""

import heyoka as hy
import numpy as np

LANES = hy.recommended_simd_size()


def double_rod(number=float):
    """Two equal uniform rods, with time in units of sqrt(l/g), in the fewest products that we could find."""
    a, b, u, v = states = hy.make_vars("a", "b", "u", "v")
    s, c = hy.sin(a - b), hy.cos(a - b)
    # The mass matrix is [[8, 3 c], [3 c, 2]] / 6. All the numbers are exact, in any precision.
    first = number(-3) * (s * v**2) - number(9) * hy.sin(a)
    second = number(3) * (s * u**2 - hy.sin(b))
    alpha = (number(2) * first - number(3) * (c * second)) / (number(16) - number(9) * c**2)
    return list(zip(states, [u, v, alpha, number(0.5) * second - number(1.5) * (c * alpha)], strict=True))


def reference(starts, until):
    solver = hy.taylor_adaptive(double_rod(np.longdouble), np.zeros(4, np.longdouble), fp_type=np.longdouble)
    finals = np.empty_like(starts)
    for start, final in zip(starts, finals, strict=True):
        solver.time, solver.state[:] = np.longdouble(0), start
        solver.propagate_until(np.longdouble(until))
        final[:] = solver.state
    return finals


def batches(starts, lanes):
    """As (batches, states, lanes), with the last one filled up."""
    return np.resize(starts, (-(-len(starts) // lanes), lanes, 4)).transpose(0, 2, 1).copy()


class Ensemble:
    def __init__(self, tolerance, lanes):
        self.solver = hy.taylor_adaptive_batch(double_rod(), np.zeros((4, lanes)), tol=tolerance, fast_math=True)

    def __call__(self, starts, until):
        solver, finals = self.solver, batches(starts, self.solver.batch_size)
        state = solver.state
        for batch in finals:
            solver.set_time(0.0)
            state[:] = batch
            solver.propagate_until(until)
            batch[:] = state
        return finals.transpose(0, 2, 1).reshape(-1, 4)[: len(starts)]


class Flips:
    """A terminal event in one lane stops the batch, so that lane is given the next start, and the batch goes on."""

    def __init__(self, tolerance, lanes):
        equations = double_rod()
        events = [hy.t_event_batch(angle**2 - np.pi**2) for angle, _ in equations[:2]]
        self.solver = hy.taylor_adaptive_batch(
            equations, np.zeros((4, lanes)), tol=tolerance, t_events=events, fast_math=True
        )

    def __call__(self, starts, horizon):
        solver, lanes, state = self.solver, self.solver.batch_size, self.solver.state
        flips, holds, waiting = np.full(len(starts), np.inf), list(range(lanes)), iter(range(lanes, len(starts)))
        state[:], clocks = starts[:lanes].T, [0.0] * lanes
        while any(member is not None for member in holds):
            solver.set_time(clocks)
            solver.reset_cooldowns()
            solver.propagate_until(horizon)
            clocks = solver.time.tolist()
            for lane, (outcome, *_) in enumerate(solver.propagate_res):
                flipped = -3 < int(outcome) < 0
                if holds[lane] is not None and (flipped or clocks[lane] >= horizon):
                    flips[holds[lane]] = clocks[lane] if flipped else np.inf
                    holds[lane] = next(waiting, None)
                    state[:, lane], clocks[lane] = (0, horizon) if holds[lane] is None else (starts[holds[lane]], 0.0)
        return flips

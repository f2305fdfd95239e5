"""Vectorised environments against Gymnasium's, and the time that MPC takes."""

import gymnasium
import numpy as np

import linkwork as lw
import linkwork.learn.gym
from benchmarks.harness import Row, best, faster, seconds
from linkwork.scenario.loading import open_scenario


def cart_poles():
    actions = np.random.default_rng(0).integers(0, 2, (40, 4096))

    def stepping(name, mode):
        envs = gymnasium.make_vec(name, 4096, vectorization_mode=mode)
        envs.reset(seed=0)
        return lambda: [envs.step(each) and None for each in actions]

    kinds = (
        ("linkwork/CartPole-v0", "vector_entry_point"),
        ("CartPole-v1", "vector_entry_point"),
        ("CartPole-v1", "sync"),
    )
    works = [stepping(*kind) for kind in kinds]
    (ours, arrays), [loop] = np.divide(best(*works[:2], rounds=15), 40), np.divide(best(works[2], rounds=1), 40)
    yield faster("4,096 cart-poles, a step with random actions", ours, "`SyncVectorEnv`", loop, 100)
    yield faster("the same", ours, "`CartPoleVectorEnv`", arrays, 2)


def predictive():
    """In a wind that keeps the limits at work."""
    for name in ("mpc", "nonlinear_mpc"):
        loop = open_scenario("kanto-all", {"controller": name, "wind.mean": 4, "tilt": "4.9 deg"}).system
        lw.ensemble(loop, np.tile(loop.start, (5, 1)), until=30, dt=0.01)
        work, period = lw.control.solves(loop)[name], loop.params[f"{name}.period"]
        yield Row(
            f"`{name}` of `kanto-all`, 99th percentile",
            seconds(work.p99),
            f"its period {seconds(period)}",
            work.p99 / period,
            at_most=1,
        )


BENCHMARKS = [cart_poles, predictive]

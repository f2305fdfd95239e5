"""Print how the human jump depends on its delay and its foot, as docs/jump.md quotes it. It takes about ten minutes."""

import warnings

import numpy as np

import linkwork as lw
from linkwork.studies.jump import human

HEEL_DOWN = f"{human.RUNNING} + 0.3 * max(heel.y - 0.003, 0) * ground_force * (t < 0.8)"


def measured(jumper, values):
    """Over 64 jumps that no search has met."""
    random = np.random.default_rng(1)
    varied = {name: random.uniform(*ends, 64) for name, ends in human.VARY.items()}
    runs = lw.ensemble(jumper, until=human.UNTIL, params=values | varied, **human.SOLVER)
    heights, landed = runs["height"], runs.outcome == lw.Outcome.REACHED_END
    return f"{heights.mean():.3f} m, {landed.mean():.0%} land, {(heights * landed).mean():.3f} m with a fall as zero"


warnings.simplefilter("ignore", lw.LinkworkWarning)  # The ground is stiff.
jumper = human.system()
print("as shipped", measured(jumper, {}), flush=True)
for delays in ((0.0,), (0.07, 0.1, 0.13, 0.16)):
    values = {}
    for delay in delays:
        late = {"loop.delay": delay}
        values = human.learn(jumper, params=values | late, generations=150, spread=0.03).values
        print(
            f"delay {delay} s: as shipped {measured(jumper, late)}; learned anew {measured(jumper, values | late)}",
            flush=True,
        )
for title, body, running in (("stiff foot", human.system(toe=False), human.RUNNING), ("heel down", jumper, HEEL_DOWN)):
    print(title, measured(body, human.learn(body, running=running, generations=200, spread=0.06).values), flush=True)

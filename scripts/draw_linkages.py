"""Draw docs/images/linkages.png. Run it from the top folder."""

import math

import numpy as np
from matplotlib.figure import Figure

import linkwork as lw
from linkwork.draw import style
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.viewport import Viewport

rod, disc, slider = lw.Link.rod, lw.Link.disc, lw.Link.slider
DRIVE = lw.Motion("drive", "crank", "2.4 + 2 * pi * t")


def runs() -> dict[str, lw.Run]:
    four_bar = lw.chain(
        [rod(1, 1, name="crank"), rod(3, 1), rod(2.2, 1, parent="base", at=(3, 0))],
        constraints=[lw.Pin("knee", "link2", "link3"), DRIVE],
        points=[lw.Point("pen", "link2", at=(1.5, 1.2))],
    )
    quick_return = lw.chain(
        [rod(1, 1, name="crank", at=(0, 2)), rod(3.6, 1, parent="base")],
        constraints=[lw.Slot("slot", "crank", "link2"), DRIVE],
        points=[lw.Point("end", "link2")],
    )
    engine = lw.chain(
        [disc(0.8, 1, name="crank"), rod(2.2, 1), slider(1, parent="base")],
        constraints=[lw.Pin("wrist", "link2", "link3"), DRIVE],
        forces=[lw.Spring("spring", "link3", other_at=(4.3, 0), stiffness=10, length=2)],
    )
    train = lw.chain(
        [disc(1, 1, name="crank"), disc(0.6, 1, parent="base", at=(1.6, 0)), disc(0.7, 1, parent="base", at=(3, 1.8))],
        constraints=[
            lw.Gear("mesh", "crank", "link2", ratio=-1 / 0.6),
            lw.Belt("belt", "link2", "link3", radius=0.3, other_radius=0.7),
            DRIVE,
        ],
    )
    wheel = lw.chain(
        [slider(0), slider(0, axis=math.pi), disc(0.4, 1)],
        constraints=[lw.Wheel("tyre", "link3")],
        points=[lw.Point("valve", "link3")],
    )
    stone = lw.chain(
        [slider(0), slider(1, axis=math.pi)],
        constraints=[lw.Rope("rope", "link2", length=1)],
        points=[lw.Point("stone", "link2")],
    )
    return {
        "Pin and Point": lw.simulate(four_bar, lw.assemble(four_bar, guess={"theta2": 2, "theta3": 3}), until=1),
        "Slot": lw.simulate(quick_return, lw.assemble(quick_return, guess={"theta2": 3}), until=1),
        "Pin and Spring": lw.simulate(engine, lw.assemble(engine, guess={"theta2": 1.4, "x3": 3}), until=1),
        "Gear and Belt": lw.simulate(train, until=1),
        "Wheel": lw.simulate(wheel, until=1.5, params={"ground.slope": -0.3}),
        "Rope": lw.simulate(stone, {"x1": 0, "x2": -1, "v1": 5.6}, until=0.85),
    }


if __name__ == "__main__":
    figure = Figure(figsize=(9, 5.4), layout="constrained")
    for axes, (title, run) in zip(figure.subplots(2, 3).flat, runs().items(), strict=True):
        times = np.linspace(0, run.t_end, 300)
        viewport = Viewport(RunGroups(run, None), None, times, times)
        viewport.mount(axes)
        viewport.add_last_pose(axes)
        for trail in viewport.trails():
            axes.plot(*trail.T, color=style.PALETTE[1], linewidth=1)
        axes.set(title=title, anchor="N")
        axes.set_axis_off()
    figure.savefig("docs/images/linkages.png", dpi=100)

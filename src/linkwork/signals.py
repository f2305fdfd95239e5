"""Inputs that vary in time: `lw.simulate(plant, until=10, inputs={"force": lw.signals.step(2.0, at=1.0)})`."""

from linkwork.model.signals import Signal, chirp, gusts, move, noise, pulse, quake, ramp, sine, spline, step, table

__all__ = ["Signal", "chirp", "gusts", "move", "noise", "pulse", "quake", "ramp", "sine", "spline", "step", "table"]

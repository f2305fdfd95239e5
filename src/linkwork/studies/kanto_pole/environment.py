"""The task of linkwork/Kanto-v0."""

from dataclasses import replace

from linkwork.control.design.operating_point import trim
from linkwork.learn.episodes import Task
from linkwork.model.signals import gusts
from linkwork.model.system import Frozen
from linkwork.studies.kanto_pole.model import kanto


def task() -> Task:
    """The flexible owaka in gusts of 1.5 m/s, without the person's delay."""
    start = tuple(trim(kanto(), {"hand": 0, "wind": 1.5}).state.values())
    return Task(
        system=replace(kanto(), start=start, signals=Frozen({"wind": gusts(1.5)})),
        period=0.05,
        actions={"hand.acceleration": (-5, 5)},
        observe=["hand", "hand.speed", "tilt", "tilt_rate", "bend", "omega1", "omega8"],
        reward="1 - (hand / reach)^2 / 2 - hand.acceleration^2 / 50",
        until=30,
        solver={"dt": 0.01},
    )

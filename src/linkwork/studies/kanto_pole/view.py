"""The lab's view of the pole, which the user may take over."""

from linkwork.lab.views import View, live
from linkwork.model.system import System
from linkwork.scenario.loading import Scenario


def view(own: Scenario | None) -> View:
    return View("Kanto", live("kanto"))


def arm(loop: System) -> str | None:
    """A person moves a hand to a place. This is the arm that takes it there, within the actuator's limits."""
    return "40 * (target * reach - hand) - 12 * hand.speed" if "reach" in loop.params else None

"""The views that the lab offers."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

from linkwork.lab.clips import Clip, Film
from linkwork.lab.exhibit import is_mapped
from linkwork.lab.live import Live
from linkwork.lab.session import Session
from linkwork.registry import studies
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.scenario.source import examples, read


@dataclass(frozen=True)
class View:
    """If it `shows_own`, the user's scenario needs no other view."""

    label: str
    open: Callable[[], Session]
    shows_own: bool = False


def live(example: str) -> Callable[[], Session]:
    scenario = functools.cache(lambda: open_scenario(example))
    return lambda: Live(scenario())


def played(make: Callable[[], Film]) -> Callable[[], Session]:
    film = functools.cache(make)
    return lambda: Clip(film())


def views(own: Scenario | None) -> dict[str, View]:
    """The user's scenario comes first, and is also the one that is mapped if it is a free double pendulum."""
    found = {"pendulum": View("Pendulum", live("double-pendulum")), "map": View("Flip map", live("double-rod"))}
    found |= {name: resolve_name(maker)(own) for study in studies() for name, maker in study.views.items()}
    if own is None:
        return found
    if is_mapped(own):
        found["map"] = View("Flip map", lambda: Live(own))
    first = {name: view for name, view in found.items() if view.shows_own}
    return (first or {"own": View("Yours", lambda: Live(own))}) | found


def example_views() -> dict[str, View]:
    """Each is labelled with its title."""

    def opened(name: str) -> Session:
        return next(iter(views(open_scenario(name)).values())).open()

    titles = {name: read(path).get("title", name) for name, path in examples().items()}
    return {f"example/{name}": View(title, functools.partial(opened, name)) for name, title in titles.items()}

"""`plot`: the picture that suits a result."""

import os
from collections.abc import Sequence
from typing import cast

from matplotlib.figure import Figure

from linkwork.analysis.attractors.basins import Basins
from linkwork.analysis.attractors.bifurcation import Diagram
from linkwork.analysis.attractors.response import Response
from linkwork.analysis.attractors.section import Section
from linkwork.analysis.lyapunov import Spectrum
from linkwork.analysis.maps import Map
from linkwork.analysis.periodic.branch import Branch
from linkwork.analysis.periodic.orbit import Orbit
from linkwork.analysis.periodic.stability import StabilityChart
from linkwork.analysis.trust import Trust
from linkwork.control.design.linear import Linear
from linkwork.control.metrics.diagrams import Diagrams, diagrams
from linkwork.draw import attractors, chaos, periodic
from linkwork.draw.curves import Panels, draw_runs
from linkwork.draw.figures import finish, new_figure
from linkwork.draw.fits import draw_fit
from linkwork.draw.inverse import draw_inverse
from linkwork.draw.loops import draw_diagrams
from linkwork.draw.run_groups import Drawable, RunGroups
from linkwork.draw.scene.choice import shows_space
from linkwork.draw.scene.space.viewpoint import viewpoint_of
from linkwork.errors import as_list, listing, warn
from linkwork.learn.fit.fit import Fit
from linkwork.learn.inverse.result import InverseDynamics

_Dynamics = Section | Diagram | Response | Basins | Orbit | Branch | StabilityChart
_Analysis = Map | Spectrum | Fit | InverseDynamics | _Dynamics | Linear | Diagrams


def plot(
    result: Drawable | _Analysis | Sequence[Branch],
    path: str | os.PathLike[str] | None = None,
    *,
    show: Panels | None = None,
    phase: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    title: str | None = None,
    trust: Trust | None = None,
    separation: bool = False,
    exposure: bool = False,
    palette: str = "continuous",
    azimuth: float | None = None,
    elevation: float | None = None,
) -> Figure:
    """Draw a run, or several overlaid: the mechanism with its tip's trace, and curves over time.

    Args:
        result: from `simulate` or `ensemble`, or a list of those. Or the result of any analysis, such as a map,
            an orbit or a fit; or a list of branches. A `Linear` is drawn as a loop gain.
        path: the file to save, such as "arm.png", ".svg" or ".pdf". Without one, the figure is left with pyplot
            for `plt.show()` or a notebook.
        show: the panels, each a name or a list of names. By default the states, grouped by unit, and the energies.
            For a loop gain, any of "bode", "nyquist", "root_locus", "poles" and "step".
        phase: two names to draw against each other, in place of the mechanism or of a section's own.
        labels: a legend entry for each run.
        trust: from `trust(run)`. Adds a panel of the estimated error, and shades what lies beyond the horizon.
        separation: adds a panel of each run's distance from the first, on a log scale.
        exposure: draws nothing but the trace, as a long exposure.
        palette: for a map, "continuous" or the classic "bands".
        azimuth, elevation: from where a scene in space is seen, in radians: round from +x towards +y, and up from
            the horizontal. By default -60 and 20 degrees.
    """
    analysed = isinstance(result, _Analysis) or _are_branches(result)
    runs = None if analysed else RunGroups(cast(Drawable, result), labels)
    viewpoint = viewpoint_of(azimuth, elevation, in_space=runs is not None and shows_space(runs.systems, phase))
    if isinstance(result, Map) and len(result.axes) == 2:
        chaos.draw_map(figure := new_figure(path, 8.4, 7.8), result, palette)
        # At least one pixel of the picture for each of the map's, within reason.
        return finish(figure, path, title, dpi=min(330, max(130, max(result.values.shape) / 6.4)))
    if runs and exposure:
        chaos.draw_exposure(figure := new_figure(path, 8, 8), runs, phase, viewpoint)
    elif runs:
        figure = draw_runs(path, runs, show, phase, viewpoint, trust, separation)
    elif isinstance(result, Map):
        chaos.draw_sweep(figure := new_figure(path, 8, 4.5), result)
    elif isinstance(result, Fit):
        figure = draw_fit(path, result)
    elif isinstance(result, InverseDynamics):
        given: dict[str, object] = {"show": show, "phase": phase, "labels": labels, "trust": trust}
        given |= {"separation": separation or None, "exposure": exposure or None}
        if idle := [key for key, value in given.items() if value is not None]:
            warn(f"the plot of inverse dynamics takes only a path and a title, so it ignores {listing(idle)}.")
        figure = draw_inverse(path, result)
    elif isinstance(result, _Dynamics) or _are_branches(result):
        figure = _draw_dynamics(path, result, [name for each in as_list(show or ()) for name in as_list(each)], phase)
    elif isinstance(result, Linear | Diagrams):
        figure = draw_diagrams(path, result if isinstance(result, Diagrams) else diagrams(result), as_list(show or ()))
    elif isinstance(result, Spectrum):
        chaos.draw_spectrum(figure := new_figure(path, 8, 4.5), result)
    return finish(figure, path, title)


def _are_branches(result: object) -> bool:
    return isinstance(result, list | tuple) and bool(result) and all(isinstance(each, Branch) for each in result)


def _draw_dynamics(
    path: str | os.PathLike[str] | None, result: object, names: list[str], phase: Sequence[str] | None
) -> Figure:
    height = 2 + 3.2 * max(len(names), 1)
    match result:
        case Section():
            attractors.draw_section(figure := new_figure(path, 8, 7), result, phase)
        case Diagram():
            attractors.draw_diagram(figure := new_figure(path, 10, height + 0.8), result, names)
        case Response():
            attractors.draw_response(figure := new_figure(path, 8.5, height), result, names)
        case Basins():
            attractors.draw_basins(figure := new_figure(path, 7.6, 8.2), result)
        case Orbit():
            periodic.draw_orbit(figure := new_figure(path, 10, 6), result, names, phase)
        case StabilityChart():
            periodic.draw_chart(figure := new_figure(path, 8.5, 6.5), result)
        case _:
            periodic.draw_branches(figure := new_figure(path, 8.5, height), as_list(result), names)
    return figure

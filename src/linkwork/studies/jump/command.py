"""`linkwork jump`. It imports the study when it runs, so that --help is instant."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from linkwork.cli import options
from linkwork.cli.report import aligned
from linkwork.cli.shared import changes_of, present
from linkwork.errors import listing, plural


def jump(
    model: Annotated[
        str, options.valued("NAME", "paper (its program), exact (solved to convergence) or human.")
    ] = "paper",
    gains: Annotated[
        str | None, options.valued("GAINS", 'Run one trial, as with "300/150 300/0 250/0", and do not learn.')
    ] = None,
    study: Annotated[bool, Option("--study", help="Learn under all 4 by 4 of the paper's weights.")] = False,
    weights: Annotated[str | None, options.valued("A,B,C", "Of the ankle, knee and hip in the posture error.")] = None,
    step_weights: Annotated[str | None, options.valued("A,B,C", "Of their steps.")] = None,
    start_gains: Annotated[str | None, options.valued("GAINS", 'By default "200/0 200/0 200/0".')] = None,
    budget: Annotated[
        int | None, options.valued("N", "The learner's counter (20), or the human's generations (30).")
    ] = None,
    start: Annotated[str | None, options.valued("NAME", "Human: squat (the default) or countermovement.")] = None,
    mass: Annotated[str | None, options.valued("KG", "Human: by default 67.5.")] = None,
    height: Annotated[str | None, options.valued("M", "Human: by default 1.75.")] = None,
    delay: Annotated[str | None, options.valued("S", "Human: of its feedback; by default 0.04.")] = None,
    stiff_foot: Annotated[bool, Option("--stiff-foot", help="Human: without the toe joint.")] = False,
    force_plate: Annotated[
        str | None, options.valued("FILE", "Human: a real jump to compare with, in newtons.")
    ] = None,
    no_pictures: options.NoPictures = False,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """A body that learns to jump: Kimura's study of 1990, and a human body with a foot."""
    from linkwork.studies.jump import results

    given: dict[str, object] = {
        "gains": gains,
        "study": study or None,
        "weights": weights,
        "step_weights": step_weights,
    }
    given |= {"start_gains": start_gains, "budget": budget, "start": start, "mass": mass, "height": height}
    given |= {"seed": seed, "delay": delay, "stiff_foot": stiff_foot or None, "force_plate": force_plate}
    given |= {"set": changes_of(changes, None) if changes else None}
    out = out or Path("out", f"jump-{model}")
    given = {key: x for key, x in given.items() if x is not None}
    summary = results.jump(model, given, out, pictures=not no_pictures, progress=False if quiet else None)
    present(summary, _describe(summary), out, as_json, quiet)
    if summary.get("learning", {}).get("interrupted"):
        raise KeyboardInterrupt


def _describe(summary: dict[str, Any]) -> list[str]:
    if "cells" in summary:
        return _describe_study(summary)
    state = f"t = {summary['t']:.4g} s, vx = {summary['vx']:.4g} m/s, vy = {summary['vy']:.4g} m/s"
    lines = [
        f"The {summary['model']} model, with the gains {summary['gains']}",
        f"  take-off at {state}" if summary["jumped"] else f"  no jump: {summary['reason']}, at {state}",
        "  peak torques: " + listing(f"{x:.4g}" for x in summary["peak_torques"]) + " N*m",
    ]
    if "goals_met" in (learning := summary.get("learning", {})):
        met = listing(name for name, met in learning["goals_met"].items() if met) or "none"
        lines.append(f"  learned in {plural(learning['trials'], 'trial')}; goals met: {met}")
    if summary["jumped"] and "height" in summary:
        lines.append(f"  the mass centre rose {summary['height']:.3f} m above standing; {summary['reason']}")
    keys = {"speed": "lift-off speed (m/s)", "peak_force": "peak force (N)", "push_time": "push (s)"}
    plates = {"model": summary.get("plate"), "measured": summary.get("measured")}
    rows = [[name, *(f"{plate[key]:.4g}" for key in keys)] for name, plate in plates.items() if plate]
    return lines + (aligned(["", *keys.values()], rows) if rows else [])


def _describe_study(summary: dict[str, Any]) -> list[str]:
    cells = [
        [*(",".join(f"{x:g}" for x in cell[key]) for key in ("weights", "step_weights"))]
        + [str(cell[key]) for key in ("gains", "counter", "trials", "published")]
        for cell in summary["cells"]
    ]
    names = {"published": "as published", "published_gains": "its gains, run here", "learned": "learned here"}
    statistics = [
        [names[key], *(f"{x[0]:.3f} +- {x[1]:.3f}" if isinstance(x, list) else str(x) for x in row.values())]
        for key, row in summary["statistics"].items()
    ]
    lines = [
        f"The study, with the {summary['model']} model. The paper's printed program does not give its table.",
        *aligned(["weights", "steps", "learned", "counter", "trials", "published"], cells),
        "",
        *aligned(["", "t (s)", "vx (m/s)", "vy (m/s)", "posture", "direction", "vy > 2", "torque out"], statistics),
    ]
    if alike := summary["likeness"]:
        lines.append(f"  The distinct jumps differ by {alike['angles']:.3f} rad and {alike['torques']:.0f} N*m, RMS.")
    return lines

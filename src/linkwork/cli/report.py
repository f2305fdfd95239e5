"""Summaries in words."""

from typing import Any

from linkwork.errors import listing, plural, show_time


def describe_run(summary: dict[str, Any]) -> list[str]:
    from linkwork.scenario.commands.summaries import solves_in_words

    lines = [
        summary["scenario"].get("title"),
        f"  controller: {summary['controller']}" if "controller" in summary else None,
        f"  {plural(summary['steps'], 'step')} of {summary['method']}: {summary['message']}",
        "  final state: " + listing((f"{name} = {value:.6g}" for name, value in summary["final"].items()), most=6),
    ]
    if energy := summary.get("energy"):
        lines.append(
            f"  energy: {energy['start']:.6g} J at the start, and never more than {energy['drift']:.2g} J from it"
        )
    for name, log in summary["events"].items():
        times = listing((show_time(t, summary["t0"], summary["t_end"]) for t in log["t"][:4]), most=4)
        times += ", ..." * (log["count"] > 4)
        lines.append(f"  {name}: " + (f"{log['count']:,} in all, at t = {times}" if log["count"] else "never"))
    lines += [f"  {solves_in_words(name, work)}" for name, work in summary.get("solves", {}).items()]
    if summary["trust"]:
        lines.append(f"  trust: {summary['trust']['message']}")
    return list(filter(None, lines))


def describe_map(summary: dict[str, Any]) -> list[str]:
    lines = [
        summary["scenario"].get("title"),
        f"  {summary['measure']} over {' and '.join(summary['axes'])}, in {plural(summary['pixels'], 'pixel')}",
    ]
    if summary["least"] is not None:
        lines.append(f"  from {summary['least']:.4g} to {summary['most']:.4g} {summary['unit']}")
    notes = {
        "never": "had no event within the horizon",
        "broken": "broke down",
        "doubtful": "change at a tighter tolerance",
    }
    lines += [f"  {summary[key] / summary['pixels']:.1%} {note}" for key, note in notes.items() if summary[key]]
    if summary["tiles_reused"]:
        lines.append(f"  used {plural(summary['tiles_reused'], 'saved tile')}")
    return list(filter(None, lines))


def aligned(titles: list[str], rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in (titles, *rows)]


def describe_comparison(summary: dict[str, Any]) -> list[str]:
    from linkwork.scenario.commands.compare import solver_lines, sweep_table, table_notes, table_of

    first, *conditions = map(list, summary["conditions"].items())
    lines = [summary["scenario"].get("title"), *aligned(first, conditions)]
    lines += [" ", *(f"  {line}" for line in summary["verdict"]), " ", *aligned(*table_of(summary))]
    lines += [f"  {line}" for line in (*table_notes(summary), *solver_lines(summary))]
    if sweep := summary["sweep"]:
        lines += [" ", *aligned(*sweep_table(sweep))]
        lines.append(sweep["cut_short"] and f"  The sweep could not go on to {sweep['cut_short']}")
    return list(filter(None, lines))


def describe_tuning(summary: dict[str, Any]) -> list[str]:
    rounds = f"{plural(summary['rounds'], 'round')} of {' and '.join(summary['searches'])}"
    lines = [
        summary["scenario"].get("title"),
        f"  cost: from {summary['initial_cost']:.6g} to {summary['cost']:.6g}, in {rounds}",
    ]
    if unseen := summary["unseen"]:
        lines.append(f"  on trials that it never met: from {unseen['initial_cost']:.6g} to {unseen['cost']:.6g}")
    lines.append("  " + listing(f"{name} = {value:.6g}" for name, value in summary["values"].items()))
    return list(filter(None, lines))


def describe_jump(summary: dict[str, Any]) -> list[str]:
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


def describe_mouse(summary: dict[str, Any]) -> list[str]:
    records = list(map(_mouse_record, summary["runs"]))
    return aligned(list(records[0]), [list(record.values()) for record in records])


def _mouse_record(run: dict[str, Any]) -> dict[str, str]:
    """For a client: its statistics, and then the drive of its moves if there was one."""
    goal = "yes" if run["reached_goal"] else "no" if run["solvable"] else "no route"
    words = {"maze": run["maze"], "goal": goal, "ending": run["ending"]}
    figures = dict[str, Any]()
    drive = run.get("physical", run)
    if "statistics" in run:
        keys = ("score", "best-run-distance", "best-run-turns", "total-distance", "total-turns")
        figures = {key: run["statistics"][key] for key in keys} | {"crashes": run["crashes"]}
        words |= {"driven": drive["ending"]} if drive else {}
    if drive:
        figures |= {f"{key.replace('_', ' ')} (s)": drive[key] for key in ("time", "search_time", "speed_time")}
    return words | {title: "" if value is None else f"{value:g}" for title, value in figures.items()}


def describe_fit(summary: dict[str, Any]) -> list[str]:
    from linkwork.scenario.commands.fit import tables_of, undetermined_lines

    tables = [line for table in tables_of(summary) for line in aligned(*table)]
    return [
        summary["message"][0].upper() + summary["message"][1:],
        *tables,
        *(f"  {line}" for line in undetermined_lines(summary)),
    ]

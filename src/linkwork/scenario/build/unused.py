"""Warnings for what a scenario's file says and its System has no use for."""

from linkwork.errors import listing, warn
from linkwork.registry import studies
from linkwork.scenario.schema.document import Document


def warn_of_unused_sections(document: Document) -> None:
    """A section that is for another command is not one of these, since one file serves all commands."""
    if not document.controller and not document.design:
        timed = document.loop and (document.loop.period or document.loop.delay)
        sensing = {} if document.estimator else {"[loop]": timed, "[[sensor]]": document.sensor}
        for title, given in (sensing | {"[[actuator]]": document.actuator}).items():
            if given:
                warn(f"{title} has no effect without a [[controller]]. Add one, or leave it out.")
    for study in studies():
        for title in filter(document.numbers, () if study is document.study else study.tables):
            warn(f"[{title}] has no effect without a [{study.title}]. Leave it out.")
    if document.own_states is None and (names := (document.units or {}).keys() - (document.outputs or {}).keys()):
        warn(f"[units] has no effect on {listing(sorted(names))}: without [equations], it is for [outputs] alone.")
    if document.own_states is None and document.structure and (keys := document.structure.given("disturbances")):
        warn(f"[structure] has no effect on {listing(keys)}: without [equations], it is for disturbances alone.")

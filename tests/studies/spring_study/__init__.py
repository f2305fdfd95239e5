"""A whole study: a mass on a spring."""

from pathlib import Path

from linkwork.registry import Study

STUDY = Study(
    title="bouncer",
    section=f"{__name__}.model:SpringSection",
    system=f"{__name__}.model:spring",
    short_keys=("omega",),
    examples=Path(__file__).with_name("examples"),
    command=f"{__name__}.command:bounce",
    views={"spring": f"{__name__}.view:view"},
)

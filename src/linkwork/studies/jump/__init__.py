"""A body that learns to jump: Kimura's study of 1990, and a human body with a foot."""

from pathlib import Path

from linkwork.registry import Study

STUDY = Study(
    title="jumper",
    section=f"{__name__}.section:JumperSection",
    system=f"{__name__}.models:jumper",
    examples=Path(__file__).with_name("examples"),
    command=f"{__name__}.command:jump",
    summary_keys={"model": "jump"},
    views={"jump": f"{__name__}.view:view"},
    guide=f"{__name__}.guide:GUIDE",
    environments={"Jump": f"{__name__}.environment:task"},
)

"""The lantern pole of the Akita Kanto festival."""

from pathlib import Path

from linkwork.registry import Study

STUDY = Study(
    title="kanto",
    section=f"{__name__}.section:KantoSection",
    system=f"{__name__}.model:kanto",
    short_keys=("size", "extensions"),
    examples=Path(__file__).with_name("examples"),
    views={"kanto": f"{__name__}.view:view"},
    guide=f"{__name__}.guide:GUIDE",
    steering=f"{__name__}.view:arm",
    environments={"Kanto": f"{__name__}.environment:task"},
)

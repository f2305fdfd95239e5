"""A micromouse: its body and maze, the C firmware that drives it, and the protocol of the simulator mms."""

from pathlib import Path

from linkwork.registry import Starter, Study

SOURCES = Path(__file__).with_name("c")
STARTER = SOURCES / "mouse.c"
STUDY = Study(
    title="mouse",
    section=f"{__name__}.section:MouseSection",
    system=f"{__name__}.body:micromouse",
    tables={"firmware": ("mouse", "tune")},
    seed="seed",
    examples=Path(__file__).with_name("examples"),
    command=f"{__name__}.command:mouse",
    example_command="mouse --scenario",
    starters={
        "mouse.c": Starter(STARTER, "C firmware for a micromouse, to start your own from", "mouse --firmware"),
        "mouse.ino": Starter(SOURCES / "mouse.ino", "An Arduino sketch for a micromouse", "mouse --firmware"),
        "mouse.h": Starter(SOURCES / "mouse.h", "The hardware interface that such firmware includes"),
    },
    tuner=f"{__name__}.command:tuner",
    summary_keys={"runs": "mouse"},
    needs_python='its firmware drives it. "linkwork mouse" draws a run, and "linkwork lab" plays one.',
    views={"mouse": f"{__name__}.view:view"},
)

"""The sections that say what each command is to do."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from linkwork.scenario.schema.fields import (
    ByName,
    Names,
    Number,
    Quantity,
    Seconds,
    Section,
    TableSection,
    flattened,
    in_unit,
)


class RunSection(Section):
    t0: Seconds | None = None
    until: Seconds | None = None
    method: str | None = None
    dt: Seconds | None = None
    rtol: Number | None = None
    atol: Annotated[float | list[float], in_unit("")] | None = None
    max_step: Seconds | None = None
    max_steps: Number | None = None
    every: Seconds | None = None
    times: Annotated[list[float], in_unit("s")] | None = None

    @property
    def span(self) -> float | None:
        """How long it lasts, if it says."""
        end = self.times[-1] if self.until is None and self.times else self.until
        return None if end is None else abs(end - (self.t0 or 0))


class TrustSection(Section):
    accuracy: Annotated[float | list[float], in_unit("")] = 1e-3


class TwinsSection(Section):
    count: int = 3
    state: str
    apart: float | str = 1e-6


class PlotSection(Section):
    show: list[str | list[str]] | None = None
    phase: list[str] | None = None
    exposure: bool | None = None


class AnimationSection(Section):
    format: Literal["gif", "mp4", "none"] = "gif"
    fps: Annotated[float, in_unit("1/s")] = 25
    speed: Number | None = None
    trace: bool = True
    azimuth: Annotated[float, in_unit("rad")] | None = None
    elevation: Annotated[float, in_unit("rad")] | None = None

    @property
    def file(self) -> str | None:
        return None if self.format == "none" else f"animation.{self.format}"


class PublishSection(Section):
    text: Names | None = None
    # Names; or for each, the two ends of its slider.
    sliders: Annotated[list[str] | dict[str, list[Quantity]], BeforeValidator(flattened)] | None = None
    controllers: list[str] | None = None
    map: bool | None = None


class MapSection(Section):
    size: int = 256
    horizon: float | str | None = None
    axes: list[str] | None = None
    window: list[Any] | None = None
    measure: str = "flip"
    palette: Literal["continuous", "bands"] = "continuous"
    check: bool = False
    skip: bool = True


class CompareSection(Section):
    trials: int = 100
    error: str | None = None
    vary: ByName = {}
    sweep: str | None = None
    step: Quantity = None
    values: list[Quantity] | None = None


class TuneSection(Section):
    controller: str | None = None
    cost: str | None = None
    running: str | None = None
    bounds: ByName = {}
    vary: ByName = {}
    trials: int = 1
    search: Literal["auto", "cma", "gradient"] = "auto"
    generations: int = 100
    population: int | None = None
    spread: Number = 0.2


class FitSection(TableSection):
    free: list[str] = []
    bounds: ByName = {}
    between: Annotated[list[float], in_unit("s")] | None = None
    kept_out: Number = 0.2
    segment: Seconds | None = None
    horizon: Seconds | None = None
    robust: bool = False
    truth: ByName | None = None
    noise: ByName | None = None


class ColumnSection(Section):
    name: str
    column: str | int | list[str | int] | None = None
    unit: str | None = None
    scale: Number | None = None
    offset: Quantity = None
    unwrap: bool | None = None
    x: str | int | None = None
    y: str | int | None = None
    origin: list[str | int] | None = None
    down: bool | None = None


class InverseSection(TableSection):
    cutoff: Annotated[float, in_unit("Hz")] | None = None
    driven: Names | None = None


class PlateColumn(Section):
    column: str | int | list[str | int]
    unit: str | None = None
    scale: Number | None = None
    offset: Number | None = None


class ForcePlateSection(TableSection):
    link: str
    force_x: str | int | PlateColumn
    force_y: str | int | PlateColumn
    x: str | int | PlateColumn
    y: str | int | PlateColumn | None = None
    height: Annotated[float, in_unit("m")] | None = None
    shift: Seconds = 0.0
    threshold: Annotated[float, in_unit("N")] | None = None

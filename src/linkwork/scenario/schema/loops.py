"""The sections that describe a loop."""

from typing import Annotated

from linkwork.model.names import as_names
from linkwork.scenario.schema.fields import (
    ByName,
    Names,
    Number,
    Quantity,
    Seconds,
    Section,
    Weights,
    in_unit,
)


class TrimSection(Section):
    fixed: ByName = {}
    free: Names | None = None


class LoopSection(Section):
    period: Seconds | None = None
    delay: Seconds = 0.0
    controller: str | None = None


class SensorSection(Section):
    name: str
    noise: Quantity = None
    bias: Quantity = None
    resolution: Quantity = None


class ActuatorSection(Section):
    name: str
    limits: Quantity = None
    rate: Quantity = None
    lag: Seconds | None = None


class LogSection(Section):
    file: str
    outputs: Names
    order: int | None = None


class ControllerSection(Section):
    """The keys of all kinds. Each kind takes those that its class has."""

    name: str
    kind: str | None = None
    part_of: str | None = None
    drives: Names | None = None
    limits: Quantity = None
    period: Seconds | None = None
    delay: Seconds | None = None
    measure: Names | None = None
    target: Quantity = None
    kp: Quantity = None
    ki: Quantity = None
    kd: Quantity = None
    offset: Quantity = None
    filter: Quantity = None
    anti_windup: bool | None = None
    circular: bool | None = None
    textbook: bool | None = None
    gain: Weights = None
    zero: Quantity = None
    pole: Quantity = None
    numerator: Annotated[list[float], in_unit("")] | None = None
    denominator: Annotated[list[float], in_unit("")] | None = None
    track: Names | None = None
    predict: bool | None = None
    state_cost: Weights = None
    input_cost: Weights = None
    integral_cost: Weights = None
    discrete: bool | None = None
    process_noise: Weights = None
    measurement_noise: Weights = None
    disturbance: Quantity = None
    bound: Number | None = None
    rate: Quantity = None
    pull: Quantity = None
    adapt: Names | None = None
    bandwidth: Quantity = None
    reaching: Number | None = None
    layer: Number | None = None
    error: Quantity = None
    effort: Quantity = None
    peak: Number | None = None
    floor: Number | None = None
    ranges: ByName | None = None
    stiffness: Number | None = None
    damping: Number | None = None
    inertia: Number | None = None
    catch: Number | None = None
    horizon: int | None = None
    bounds: ByName | None = None
    final_bounds: ByName | None = None
    terminal_cost: Weights = None
    duration: Seconds | None = None
    lead: Seconds | None = None
    smoothing: int | None = None
    scales: ByName | None = None
    size: Quantity = None
    hidden: int | None = None
    weights: str | list[float] | None = None
    model: LogSection | None = None
    update: Names | None = None
    memory: dict[str, str] | None = None
    params: dict[str, Number] | None = None

    @property
    def followed(self) -> list[str]:
        """The signals that its target is for."""
        return as_names(self.track or self.measure or [])

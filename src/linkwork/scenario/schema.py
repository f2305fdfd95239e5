"""The keys of a scenario file. Validation turns every quantity whose unit is known here into an SI number."""

from __future__ import annotations

import typing
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from linkwork.errors import InputError, suggestion
from linkwork.scenario.places import located
from linkwork.units import GRAVITY, to_si


def _in(unit: str, sliding: str | None = None) -> BeforeValidator:
    """Convert a quantity, or each of a list of them. A sliding joint's values may have another unit."""

    def convert(given: object, info: ValidationInfo) -> Any:
        slides = sliding and (info.data.get("joint") == "sliding" or info.data.get("shape") == "slider")
        key, wanted = info.field_name or "", sliding if sliding and slides else unit
        return [to_si(key, each, wanted) for each in given] if isinstance(given, list) else to_si(key, given, wanted)

    return BeforeValidator(convert)


def flattened(table: object) -> object:
    """TOML reads link1.torque = 2 as nested tables. Make that one name again."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for name, value in table.items():
        inner = flattened(value) if isinstance(value, dict) and value and "signal" not in value else None
        flat |= {f"{name}.{key}": each for key, each in inner.items()} if isinstance(inner, dict) else {name: value}
    return flat


def _sensor_places(given: object) -> object:
    if not isinstance(given, list) or not all(isinstance(each, list) and len(each) == 3 for each in given):
        raise InputError("sensors must list each as [forward, left, direction].", key="sensors")
    return [[to_si("sensors", x, unit) for x, unit in zip(each, ("m", "m", "rad"), strict=True)] for each in given]


Number = Annotated[float, _in("")]
Seconds = Annotated[float, _in("s")]
Metres = Annotated[float, _in("m")]
Offset = Annotated[float | list[float], _in("m")]
# Values whose units are known only once the System is built.
ByName = Annotated[dict[str, Any], BeforeValidator(flattened)]
Quantity = Any
Weights = Annotated[Any, BeforeValidator(flattened)]
Names = str | list[str]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, *without: str) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, exclude=set(without))


class MechanismSection(Section):
    gravity: Annotated[float, _in("m/s^2")] = GRAVITY
    base: Literal["fixed", "sliding", "moving", "free"] = "fixed"


class LinkSection(Section):
    name: str | None = None
    count: int | None = None
    shape: Literal["point", "rod", "plate", "slider", "general"] | None = None
    joint: Literal["revolute", "sliding"] | None = None
    parent: str | None = None
    at: Offset | None = None
    length: Metres | None = None
    width: Metres | None = None
    mass: Annotated[float, _in("kg")]
    com: Offset | None = None
    inertia: Annotated[float, _in("kg*m^2")] | None = None
    axis: Annotated[float, _in("rad")] | None = None
    damping: Annotated[float, _in("N*m*s/rad", "N*s/m")] | None = None
    stiffness: Annotated[float, _in("N*m/rad", "N/m")] | None = None
    rest: Annotated[float, _in("rad", "m")] | None = None
    motor: bool | None = None
    friction: Annotated[float | list[float], _in("N*m", "N")] | None = None
    limits: Annotated[list[float], _in("rad", "m")] | None = None


class ForceSection(Section):
    name: str
    link: str
    at: Offset | None = None
    frame: Literal["world", "link"] | None = None


class DragSection(Section):
    link: str
    area: Annotated[float, _in("m^2")]
    at: Offset | None = None


class KantoSection(Section):
    size: str = "owaka"
    model: Literal["flexible", "rigid"] = "flexible"
    extensions: int = 0
    links: int | None = None
    bow: Number | None = None
    diameter: Metres | None = None
    wall: Metres | None = None


class JumperSection(Section):
    model: Literal["exact", "human"] = "exact"
    start: str | None = None
    mass: Annotated[float, _in("kg")] | None = None
    height: Metres | None = None
    delay: Seconds | None = None
    toe: bool | None = None


class MouseSection(Section):
    cell: Metres = 0.18
    wall: Metres = 0.012
    reach: Metres = 0.3
    sensors: Annotated[list[list[float]], BeforeValidator(_sensor_places)] | None = None


class UrdfSection(Section):
    file: str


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


class FitSection(Section):
    free: list[str] = []
    bounds: ByName = {}
    time: str | int | None = None
    rate: Annotated[float, _in("Hz")] | None = None
    between: Annotated[list[float], _in("s")] | None = None
    kept_out: Number = 0.2
    segment: Seconds | None = None
    horizon: Seconds | None = None
    robust: bool = False
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    truth: ByName | None = None
    noise: ByName | None = None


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


class ContactSection(Section):
    name: str
    link: str
    at: Offset | None = None
    friction: Number | None = None
    sink: Metres | None = None
    damping: Annotated[float, _in("s/m")] | None = None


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
    numerator: Annotated[list[float], _in("")] | None = None
    denominator: Annotated[list[float], _in("")] | None = None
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


class CompareSection(Section):
    trials: int = 100
    error: str | None = None
    vary: ByName = {}
    sweep: str | None = None
    step: Quantity = None
    values: list[Quantity] | None = None


class EventSection(Section):
    when: str
    name: str | None = None
    direction: int | None = None
    stop: bool | int | None = None
    reset: ByName | None = None


class TrustSection(Section):
    accuracy: Annotated[float | list[float], _in("")] = 1e-3


class RunSection(Section):
    t0: Seconds | None = None
    until: Seconds | None = None
    method: str | None = None
    dt: Seconds | None = None
    rtol: Number | None = None
    atol: Annotated[float | list[float], _in("")] | None = None
    max_step: Seconds | None = None
    max_steps: Number | None = None
    every: Seconds | None = None
    times: Annotated[list[float], _in("s")] | None = None


class TwinsSection(Section):
    count: int = 3
    state: str
    apart: float | str = 1e-6


class MapSection(Section):
    size: int = 256
    horizon: float | str | None = None
    axes: list[str] | None = None
    window: list[Any] | None = None
    measure: str = "flip"
    palette: Literal["continuous", "bands"] = "continuous"
    check: bool = False
    skip: bool = True


class PlotSection(Section):
    show: list[str | list[str]] | None = None
    phase: list[str] | None = None
    exposure: bool | None = None


class AnimationSection(Section):
    format: Literal["gif", "mp4", "none"] = "gif"
    fps: Annotated[float, _in("1/s")] = 25
    speed: Number | None = None
    trace: bool = True


class Document(Section):
    format: int = 1
    title: str | None = None
    seed: int = 0
    mechanism: MechanismSection | None = None
    link: list[LinkSection] | None = None
    force: list[ForceSection] | None = None
    drag: list[DragSection] | None = None
    contact: list[ContactSection] | None = None
    kanto: KantoSection | None = None
    jumper: JumperSection | None = None
    urdf: UrdfSection | None = None
    mouse: MouseSection | None = None
    firmware: Annotated[dict[str, Number], BeforeValidator(flattened)] | None = None
    equations: ByName | None = None
    outputs: ByName | None = None
    friction: ByName | None = None
    units: Annotated[dict[str, str], BeforeValidator(flattened)] | None = None
    event: list[EventSection] | None = None
    params: ByName = {}
    start: ByName = {}
    inputs: ByName = {}
    trim: TrimSection | None = None
    loop: LoopSection | None = None
    sensor: list[SensorSection] | None = None
    actuator: list[ActuatorSection] | None = None
    controller: list[ControllerSection] | None = None
    compare: CompareSection | None = None
    fit: FitSection | None = None
    column: list[ColumnSection] | None = None
    tune: TuneSection | None = None
    run: RunSection = RunSection()
    trust: TrustSection = TrustSection()
    twins: TwinsSection | None = None
    map: MapSection | None = None
    plot: PlotSection = PlotSection()
    animation: AnimationSection = AnimationSection()


def of_controller(document: Document, name: str) -> bool:
    """Whether a parameter is a controller's, and so is not there until the loop is closed."""
    return any(name.startswith(f"{each.name}.") for each in document.controller or ())


def section_in(annotation: Any) -> type[Section] | None:
    """The Section that a field holds, alone or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, typing.get_args(annotation))), None)


SECTIONS = {name: held for name, field in Document.model_fields.items() if (held := section_in(field.annotation))}
LISTS = ("link", "force", "drag", "contact", "event", "sensor", "actuator", "controller", "column")

_EXPECTED = {
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "one number",
    "dict_type": "a table",
    "model_type": "a table",
    "list_type": "a list",
}


def validated(tables: dict[str, Any]) -> Document:
    try:
        return Document.model_validate(tables)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the misspelling is the one to tell of.
        raise _worded(min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")) from None


def _worded(problem: Any) -> InputError:
    """Name the place as `--set` would: run.dt, link2.mass."""
    path, kind, found = problem["loc"], problem["type"], problem["input"]
    section = SECTIONS.get(path[0]) if len(path) > 1 else None
    numbered = len(path) > 1 and isinstance(path[1], int)
    head = f"{path[0]}{path[1] + 1}" if numbered else path[0]
    key = ".".join([head, *map(str, path[1 + numbered :][:1])])
    if kind == "extra_forbidden":
        name, fields = path[-1], (section or Document).model_fields
        homes = [title for title, other in SECTIONS.items() if name in other.model_fields]
        home = homes[0] if len(homes) == 1 or (homes and not section) else None
        return InputError(
            f"{key}: unknown key. " + (f"It belongs under [{home}]." if home else suggestion(name, fields))
        )
    if kind == "missing":
        return InputError(f"{key} is missing.")
    if kind == "value_error":
        return located(problem["ctx"]["error"], key)
    if kind == "literal_error":
        choices = [choice.strip("' ") for choice in problem["ctx"]["expected"].replace(" or ", ",").split(",")]
        return InputError(f"{key} cannot be {found!r:.80}. {suggestion(found, choices)}")
    if kind == "list_type" and key in SECTIONS:
        return InputError(f"{key}: write [[{key}]], with double brackets, above each one.")
    return InputError(f"{key} must be {_EXPECTED.get(kind, 'something else')}, but is {found!r:.80}.")

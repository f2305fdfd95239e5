"""A whole scenario file."""

import typing
from collections.abc import Collection
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, create_model

from linkwork.model.settings import settings_of
from linkwork.registry import Study, studies
from linkwork.scenario.schema.bodies import (
    BodySection,
    EventSection,
    LinkSection,
    MechanismSection,
    StructureSection,
    SystemSection,
    UrdfSection,
)
from linkwork.scenario.schema.commands import (
    AnimationSection,
    ColumnSection,
    CompareSection,
    FitSection,
    ForcePlateSection,
    InverseSection,
    MapSection,
    PlotSection,
    PublishSection,
    RunSection,
    TrustSection,
    TuneSection,
    TwinsSection,
)
from linkwork.scenario.schema.dynamics import (
    BasinsSection,
    BifurcationSection,
    ContinuationSection,
    OrbitSection,
    PoincareSection,
    ResponseSection,
    StabilitySection,
)
from linkwork.scenario.schema.energies import HamiltonianSection, LagrangianSection
from linkwork.scenario.schema.fields import ByName, Number, Section, flattened
from linkwork.scenario.schema.loops import (
    ActuatorSection,
    ControllerOfAKind,
    DesignSection,
    EstimatorOfAKind,
    LoopSection,
    SensorSection,
    TrimSection,
    controller_keys,
    estimator_keys,
)
from linkwork.scenario.schema.parts import PARTS, PartSection, entries_of, part_class
from linkwork.scenario.schema.wiring import WiringSection

_Numbers = Annotated[dict[str, Number], BeforeValidator(flattened)]


class _Head(Section):
    format: int = 1
    title: str | None = None
    seed: int = 0


if not TYPE_CHECKING:  # Those of studies and parts come next. `Document.study`, `numbers` and `parts` reach them.
    _fields = {study.title: (resolve_name(study.section) | None, None) for study in studies()}
    _fields |= {title: (_Numbers | None, None) for study in studies() for title in study.tables}
    _fields |= {title: (entries_of(title), None) for title in PARTS}
    _Head = create_model("_Head", __base__=_Head, **_fields)


class Document(_Head):
    mechanism: MechanismSection | None = None
    link: list[LinkSection] | None = None
    body: list[BodySection] | None = None
    urdf: UrdfSection | None = None
    system: list[SystemSection] | None = None
    wires: ByName | None = None
    equations: ByName | None = None
    lagrangian: LagrangianSection | None = None
    hamiltonian: HamiltonianSection | None = None
    outputs: ByName | None = None
    friction: ByName | None = None
    units: Annotated[dict[str, str], BeforeValidator(flattened)] | None = None
    structure: StructureSection | None = None
    event: list[EventSection] | None = None
    params: ByName = {}
    start: ByName = {}
    guess: ByName | None = None
    inputs: ByName = {}
    trim: TrimSection | None = None
    loop: LoopSection | None = None
    sensor: list[SensorSection] | None = None
    actuator: list[ActuatorSection] | None = None
    controller: list[ControllerOfAKind] | None = None
    estimator: list[EstimatorOfAKind] | None = None
    wiring: WiringSection | None = None
    design: DesignSection | None = None
    compare: CompareSection | None = None
    fit: FitSection | None = None
    column: list[ColumnSection] | None = None
    inverse: InverseSection | None = None
    force_plate: list[ForcePlateSection] | None = None
    tune: TuneSection | None = None
    run: RunSection = RunSection()
    trust: TrustSection = TrustSection()
    twins: TwinsSection | None = None
    map: MapSection | None = None
    section: PoincareSection | None = None
    bifurcation: BifurcationSection | None = None
    response: ResponseSection | None = None
    basins: BasinsSection | None = None
    stability: StabilitySection | None = None
    orbit: OrbitSection | None = None
    continuation: ContinuationSection | None = None
    publish: PublishSection | None = None
    plot: PlotSection = PlotSection()
    animation: AnimationSection = AnimationSection()

    @property
    def study(self) -> Study | None:
        """The one whose section describes the System."""
        return next((study for study in studies() if getattr(self, study.title) is not None), None)

    @property
    def own_states(self) -> list[str] | None:
        """The names of the states, if the file writes its own equations or energy."""
        if section := self.lagrangian or self.hamiltonian:
            return section.states
        return None if self.equations is None else list(self.equations)

    def numbers(self, title: str) -> dict[str, float]:
        """One of a study's `tables`."""
        return getattr(self, title) or {}

    def parts(self, title: str) -> list[PartSection]:
        return getattr(self, title) or []


def of_controller(document: Document, key: str) -> str | None:
    """The [[controller]] or [[estimator]] that a key of [params] is addressed to, as "pid.kp" is to "pid".

    This is the file's syntax, which is read before there is a loop. A loop's own names are in `Structure.owners`.
    """
    sections = [*(document.controller or ()), *(document.estimator or ())]
    addressed = (each.name for each in sections if key.startswith(f"{each.name}."))
    return max(addressed, key=len, default=None)


def keys_of(title: str) -> Collection[str]:
    """Those that a section can have."""
    if title in PARTS:
        return settings_of(part_class(title))
    of_any_kind = {"controller": controller_keys, "estimator": estimator_keys}
    return of_any_kind[title]() if title in of_any_kind else SECTIONS[title].model_fields


def section_in(annotation: object) -> type[Section] | None:
    """The Section that a field holds, alone or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, typing.get_args(annotation))), None)


SECTIONS = {name: held for name, field in Document.model_fields.items() if (held := section_in(field.annotation))}
BODIES = ("link", "body")
LISTS = (*BODIES, *PARTS, "system", "event", "sensor", "actuator", "estimator", "controller", "column", "force_plate")

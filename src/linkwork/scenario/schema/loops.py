"""The sections that describe a loop."""

import functools
from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, SerializeAsAny

from linkwork.control.estimators.state_estimate import Kalman
from linkwork.control.loop.filters import FILTER_KINDS
from linkwork.control.loop.law import KINDS
from linkwork.errors import InputError, require_known
from linkwork.model.names import as_names
from linkwork.model.settings import Role, Setting, settings_of
from linkwork.scenario.places import within
from linkwork.scenario.schema.fields import (
    ByName,
    DeclaredSection,
    Names,
    Quantity,
    Seconds,
    Section,
    TableSection,
    Weights,
    flattened,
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


class LogSection(TableSection):
    file: str
    outputs: Names
    order: int | None = None


class DesignSection(Section):
    measure: str | None = None
    drives: str | None = None
    crossover: Annotated[float, in_unit("rad/s")] | None = None


class KindSection(DeclaredSection):
    """For each kind, a subclass with its `settings` as keys is made from the class that is `made` of it."""

    made: ClassVar[type]

    name: str
    kind: str | None = None

    def with_role(self, role: Role) -> dict[str, object]:
        return {key: value for key, value in self.only(*self.settings).items() if self.settings[key].role is role}


class EstimatorSection(KindSection):
    """What every [[estimator]] has."""


class ControllerSection(KindSection):
    """What every [[controller]] has."""

    part_of: str | None = None
    drives: Names | None = None

    @property
    def followed(self) -> list[str]:
        """The signals that its target is for."""
        keys = (key for key in self.with_role(Role.MEASURED) if getattr(self, key))
        return next((as_names(getattr(self, key)) for key in keys), [])

    @property
    def named_targets(self) -> list[str]:
        """Those that are text, which may be the names of outer controllers."""
        return [each for each in self.with_role(Role.TARGET).values() if isinstance(each, str)]


COEFFICIENTS = dict.fromkeys(["numerator", "denominator"], Setting(written=Annotated[list[float], in_unit("")]))
# The settings that a file spells as other keys; and the types of those that have a role. Quantities are checked later.
_SPELT_AS = {Role.OPERATING_POINT: {}, Role.OBSERVER: settings_of(Kalman), Role.TRANSFER_FUNCTION: COEFFICIENTS}
_TYPES = {Role.BY_NAME: ByName, Role.MATRIX: Weights, Role.MEASURED: Names, Role.PLANT_MODEL: LogSection}


def _keys_of(kind: type) -> dict[str, Setting]:
    keys = dict[str, Setting]()
    for name, setting in settings_of(kind).items():
        keys |= _SPELT_AS.get(setting.role, {name: setting})
    return keys


def _all_keys(head: type[KindSection], kinds: Mapping[str, type]) -> set[str]:
    return {*head.model_fields, *(key for kind in kinds.values() for key in _keys_of(kind))}


# Those that any kind takes.
controller_keys = functools.partial(_all_keys, ControllerSection, KINDS)
estimator_keys = functools.partial(_all_keys, EstimatorSection, FILTER_KINDS)


@functools.cache
def _section_of(head: type[KindSection], kind: type) -> type[KindSection]:
    def written(setting: Setting) -> object:
        plain = setting.role is Role.PLAIN and not setting.is_number
        return setting.written if plain else _TYPES.get(setting.role, object)

    section = head.with_keys(kind.__name__, _keys_of(kind), written)
    section.made = kind
    return section


def _of_its_kind(noun: str, common: type[KindSection], kinds: Mapping[str, type], table: object) -> object:
    """Pydantic's own discriminated union is closed when it is made, and a kind may be defined after that."""
    if not isinstance(table, dict):
        return table
    particular = _all_keys(common, kinds) - common.model_fields.keys()
    head = common.model_validate({key: table[key] for key in table if key not in particular})
    with within(head.name, keyed=True):
        if head.kind is None and head.name not in kinds:
            raise InputError.of("kind", f"is missing. Choose from: {', '.join(kinds)}.")
        require_known("kind", [kind := head.kind or head.name], kinds, key="kind")
        section = _section_of(common, kinds[kind])
        if others := [key for key in table if key not in section.model_fields]:
            raise InputError.of(others[0], f"is not for {noun} of the kind {kinds[kind].__name__}.")
    return section.model_validate({key: value for key, value in table.items() if value is not None})


# The unions of the sections of all kinds, discriminated by `kind`, or else by `name`.
ControllerOfAKind = Annotated[
    ControllerSection,
    BeforeValidator(lambda table: _of_its_kind("a controller", ControllerSection, KINDS, table)),
    SerializeAsAny(),
]
EstimatorOfAKind = Annotated[
    EstimatorSection,
    BeforeValidator(
        lambda table: _of_its_kind("an estimator", EstimatorSection, FILTER_KINDS, _with_flat_tables(table))
    ),
    SerializeAsAny(),
]


def _with_flat_tables(table: object) -> object:
    return {key: flattened(each) for key, each in table.items()} if isinstance(table, dict) else table

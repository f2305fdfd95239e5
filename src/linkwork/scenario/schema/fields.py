"""What the sections are made of. A quantity whose unit is known here becomes an SI number."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, create_model

from linkwork.model.settings import Setting
from linkwork.units import each_to_si


def in_unit(unit: str, sliding: str | None = None) -> BeforeValidator:
    """Convert a quantity, or each of a list of them. A sliding joint's values may have another unit."""

    def convert(given: object, info: ValidationInfo) -> float | list[float]:
        slides = sliding and (info.data.get("joint") == "sliding" or info.data.get("shape") == "slider")
        return each_to_si(info.field_name or "", given, sliding if sliding and slides else unit)

    return BeforeValidator(convert)


def flattened(table: object) -> object:
    """TOML reads link1.torque = 2 as nested tables. Make that one name again."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, object] = {}
    for name, value in table.items():
        inner = flattened(value) if isinstance(value, dict) and value and "signal" not in value else None
        flat |= {f"{name}.{key}": each for key, each in inner.items()} if isinstance(inner, dict) else {name: value}
    return flat


def with_last(entries: Iterable[tuple[str, object]]) -> dict[str, object]:
    """A later entry overrides an earlier one, so it also comes after any pattern or coordinate that would undo it."""
    table = dict[str, object]()
    for name, value in entries:
        table.pop(name, None)
        table[name] = value
    return table


Number = Annotated[float, in_unit("")]
Seconds = Annotated[float, in_unit("s")]
Metres = Annotated[float, in_unit("m")]
Offset = Annotated[float | list[float], in_unit("m")]
# Values whose units are known only once the System is built.
ByName = Annotated[dict[str, Any], BeforeValidator(flattened)]
Quantity = Any
Weights = Annotated[Any, BeforeValidator(flattened)]
Names = str | list[str]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    def replaced(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def given(self, *without: str) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, exclude=set(without))

    def only(self, *keys: str) -> dict[str, Any]:
        return self.model_dump(exclude_none=True, include=set(keys))


class TableSection(Section):
    """The options of `read_table`."""

    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: int | None = None
    day_first: bool | None = None
    units: Annotated[dict[str, str], BeforeValidator(flattened)] | None = None
    time: str | int | None = None
    rate: Annotated[float, in_unit("Hz")] | None = None
    start: Seconds | None = None


class DeclaredSection(Section):
    """One whose keys are the `settings` that a class declares."""

    settings: ClassVar[Mapping[str, Setting]]

    @classmethod
    def with_keys(
        cls,
        name: str,
        settings: Mapping[str, Setting],
        written: Callable[[Setting], object],
        required: Collection[str] = (),
    ) -> type[Self]:
        """A subclass with a key for each setting that this has none for. `written` gives its type in a file."""
        own = (key for key in settings if key not in cls.model_fields)
        fields: dict[str, Any] = {key: (written(settings[key]), ... if key in required else None) for key in own}
        section = create_model(f"{name}Section", __base__=cls, **fields)
        section.settings = settings
        return section

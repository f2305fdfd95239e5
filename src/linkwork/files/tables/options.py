"""What a user can say about a table, in place of each guess."""

from collections.abc import Mapping
from dataclasses import dataclass

from linkwork.errors import InputError, check_optional, finite, not_negative, positive

Key = str | int


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `read_table`."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: int | None = None
    day_first: bool | None = None
    units: Mapping[Key, str] | None = None
    time: Key | None = None
    rate: float | None = None
    start: float | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ",") or (self.delimiter is not None and len(str(self.delimiter)) != 1):
            raise InputError('delimiter must be one character, and decimal "." or ",".')
        check_optional(self, {"header": not_negative, "rate": positive, "start": finite})
        kinds: dict[str, tuple[type | tuple[type, ...], str]] = {
            "delimiter": (str, "one character in quotes"),
            "encoding": (str, 'a name such as "utf-8"'),
            "header": (int, "the number of the line that has the titles, or 0"),
            "day_first": (bool, "true or false"),
            "units": (Mapping, "a unit for each of some columns, by name"),
        }
        for key, (kind, expected) in kinds.items():
            if (given := getattr(self, key)) is not None and not isinstance(given, kind):
                raise InputError.of(key, f"must be {expected}, but is {given!r:.80}.")

"""A column's name and unit, from its title."""

import enum
import re
import unicodedata
from dataclasses import dataclass, replace

from linkwork.files.tables.spellings import NO_UNIT, converts, is_uncalibrated, spelt

_BRACKET = re.compile(r"[(\[【]((?:[^()\[\]【】]|\([^()]*\))*)[)\]】]")
_ARGUMENT = re.compile(r"\w\([tkni]\)")  # As in x(t), which is not in tonnes.
# Where a word begins: after a separator, or at a capital as in TimeMS.
_WORD = r"(?:(?<=[\s_/,.-])|(?-i:(?<=[a-z\d])(?=[A-Z])))"
# Pint cannot tell which endings are units: it knows hand, foot, link, rod and bar.
_ENDING = re.compile(
    rf"(?:{_WORD}|(?=°))(?P<unit>[cmμuk]m|ft|in|inch(?:es)?|°|degs?|degrees?|m?rad|radians?|rpm|dps|[km]ph|kmh|g|"
    r"(?-i:[km]N|[kcm]?Nm|Nmm|m[VA]|[kM]Pa)|lbf|kgf|psi)"
    r"(?:(?:/|_|_per_| per |p)(?P<per>s|sec|h|min)\^?(?P<power>2)?)?$",
    re.IGNORECASE,
)
_TIME_UNITS = r"[muμn]s(?:ecs?)?|(?:milli|micro|nano)?seconds?|millis|micros|secs?|min(?:ute)?s?|h(?:ou)?rs?|days?"
_TIME_ENDING = re.compile(rf"(?:(?:^|{_WORD}|(?<=time))({_TIME_UNITS})|{_WORD}([sh]))$", re.IGNORECASE)
_TIMES = {"t", "time", "times", "timestamp", "seconds", "elapsed", "zeit", "temps", "tiempo", "時間", "時刻"}
_OTHER_TIMES = re.compile(
    r"tout|date(time)?|stamp|tempo|tijd|経過時間|日時|ms|msec|sec|second|millis(econds)?|micros(econds)?|time([mu]s|sec)"
)
_COUNTERS = {"sample", "samples", "frame", "frames", "index", "sequence", "no"}
_ACCELERATION = re.compile(r"acc|\ba_?[xyzg]?(\b|_)", re.IGNORECASE)
_FORCE = re.compile(r"force|load|thrust|^f[xyz]?\d*$", re.IGNORECASE)
_MASS = re.compile(r"mass|weight|^m\d*$|質量|重量", re.IGNORECASE)


class Basis(enum.Enum):
    """Where a unit comes from. All but the first are guesses, which count only where they fit."""

    STATED = enum.auto()
    FORMAT = enum.auto()  # It is the usual one in such a file.
    IF_NEEDED = enum.auto()  # The same, for a column that may be of another kind.
    NAME = enum.auto()  # As in angle_deg.
    DOUBTFUL_NAME = enum.auto()  # As in x_cm, which may be a centre of mass.


@dataclass(frozen=True)
class Title:
    text: str
    name: str
    unit: str = ""
    basis: Basis = Basis.STATED

    @classmethod
    def of(cls, text: str, unit: str = "") -> "Title":
        """`unit` is from a row of units, or from a header."""
        plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
        title = _bracketed(cls(text, plain))
        if unit.strip("-") and not (title.unit and _is_unit(title.unit)):
            return cls(text if title.unit else f"{text} ({unit})", title.name, unit)
        return title if title.unit else _by_ending(title)

    def guessing(self, unit: str, *, sure: bool = True) -> "Title":
        return self if self.unit else replace(self, unit=unit, basis=Basis.FORMAT if sure else Basis.IF_NEEDED)

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower()) or [""]

    @property
    def timeliness(self) -> int:
        """How surely it is the time: from 0, for not at all, to 4."""
        name, words = self.name.lower(), self.words
        if name in _TIMES or re.split(r"[\s_/]", name)[0] in _TIMES:
            return 4 if name in _TIMES and self.name != "T" else 3
        if _OTHER_TIMES.fullmatch(words[0]) or words[0] in _TIMES or name.rpartition(".")[2] in ("t", "tout"):
            return 2
        return int(any(word in _TIMES - {"t"} for word in words))

    @property
    def counts(self) -> bool:
        """Whether it is the number of a sample or of a frame."""
        named = not _COUNTERS.isdisjoint(self.words) and set(self.words) <= {*_COUNTERS, "sub", "number", "count"}
        return self.unit.lower() in _COUNTERS or (named and not self.unit)

    @property
    def is_of_mass(self) -> bool:
        return bool(_MASS.search(self.name))

    @property
    def is_of_force(self) -> bool:
        return bool(_FORCE.search(self.name))


def _is_unit(text: str) -> bool:
    return text.lower() in NO_UNIT or is_uncalibrated(text) or spelt(text) is not None


def _bracketed(title: Title) -> Title:
    """Of several brackets, the last that is a unit. One that ends the title is meant for a unit, even if it is none."""
    if not (brackets := list(_BRACKET.finditer(text := title.name))):
        return title
    last = brackets[-1]
    ends = last.end() == len(text)
    known = (each for each in reversed(brackets) if not each[1].isdigit() and _is_unit(each[1].strip()))
    chosen = last if ends and len(brackets) == 1 else next(known, last if ends else None)
    if chosen is None:
        return title if last[1].isdigit() else replace(title, unit=last[1].strip(), basis=Basis.DOUBTFUL_NAME)
    name = f"{text[: chosen.start()].rstrip()} {text[chosen.end() :].lstrip()}".strip()
    labels = chosen[1].isdigit() or _ARGUMENT.fullmatch(text, chosen.start() - 1, chosen.end())
    return replace(title, name=name, unit="" if labels else chosen[1].strip())


def _by_ending(title: Title) -> Title:
    if title.timeliness and (found := _TIME_ENDING.search(title.name)):
        return replace(title, unit=(found[1] or found[2]).lower(), basis=Basis.NAME)
    if not (found := _ENDING.search(title.name)):
        return title
    unit, stem = found["unit"], title.name[: found.start()]
    if unit.lower() == "g" and not (_ACCELERATION.search(stem) or _MASS.search(stem)):
        return title
    if title.name.endswith(" CM"):  # The centre of mass.
        return title
    if found["per"]:
        unit += f"/{found['per']}" + "^2" * bool(found["power"])
    subscript = unit.lower() in ("cm", "ft", "g") and re.fullmatch(r"[A-Za-z]_?", stem)
    return replace(title, unit=unit, basis=Basis.DOUBTFUL_NAME if subscript or unit.lower() == "in" else Basis.NAME)


def is_row_of_units(cells: list[str], titles: list[str]) -> bool:
    """Most of them are units, or the one under the time is. Pint also knows t, a and other titles of one letter."""
    if any(cell.lower() in _TIMES - {"seconds"} | {"mass"} for cell in cells):  # Mass is milliarcseconds to Pint.
        return False
    if all(_BRACKET.fullmatch(cell) or cell in ("", "-") for cell in cells):
        return True
    plain = [cell.strip("()[]") if _BRACKET.fullmatch(cell) else cell for cell in cells]
    known = [bool(cell) and (len(cell) > 1 or cell in "msgGhNVAKWJ%°-秒度") and _is_unit(cell) for cell in plain]
    timed = (
        Title.of(title).timeliness and converts(cell, "s")
        for cell, title, ok in zip(plain, titles, known, strict=False)
        if ok
    )
    return 2 * sum(known) > sum(map(bool, cells)) or any(timed)

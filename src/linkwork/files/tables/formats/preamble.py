"""Tables whose preamble states their rate, as in "SampleRate=450" or "Sampling interval (ms): 2"."""

import re
from dataclasses import replace

from linkwork.errors import InputError
from linkwork.files.tables.cells import decimal_mark, number
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile
from linkwork.files.tables.spellings import conversion
from linkwork.files.tables.titles import Title

_STATEMENT = re.compile(
    r"\W*(?:(?:sampl(?:e|ing)|data|frame|scan)[ _]?(?:rate|freq(?:uency)?)|rate|fs|frequency(?=\t)|"
    r"(?P<step>sampl(?:e|ing)[ _]?(?:interval|period)))\s*(?:[(\[](?P<bracket>[^)\]]*)[)\]])?"
    r"[\s\"=:,;]+(?P<number>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[\s\",;]*(?P<unit>[^\W\d]*(?:/s)?)[\s\",;]*",
    re.IGNORECASE,
)
# Cortex's .forces do not state their units. These are its defaults.
_CORTEX = {r"F[XYZ]\d+": "N", r"[XYZ]\d+": "mm", r"MZ\d+": "N*mm"}


def read(text: TextFile) -> Contents | None:
    if not (stated := next(filter(None, map(_STATEMENT.fullmatch, text.head[:100])), None)):
        return None
    found = text.plain("text", text.options.header)
    if text.head[0].startswith("[Force Data]"):
        found = replace(found, format="Cortex forces", titles=list(map(_with_cortex_unit, found.titles)))
    return replace(found, rate=_rate(stated, text.options.decimal))


def _rate(stated: re.Match[str], decimal: str | None) -> float | None:
    """None if it is not clear, which leaves it to the table's own times or to the user."""
    unit = re.sub(r"(?i)(?:sa|s|samples)/s|[fs]ps|hz", "Hz", stated["bracket"] or stated["unit"])
    try:
        value = number(stated["number"], decimal or decimal_mark([stated["number"]]))
        size = conversion("", unit, "s" if stated["step"] else "Hz").size
    except InputError:
        return None
    return (value * size) ** (-1 if stated["step"] else 1) if value else None


def _with_cortex_unit(title: Title) -> Title:
    return next((title.guessing(unit) for form, unit in _CORTEX.items() if re.fullmatch(form, title.name)), title)

"""Controllers as C99: the same updates that run in a loop, spelt out."""

import os
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casadi as ca

from linkwork.control.loop.channel import Channel
from linkwork.control.loop.closed_loop import wired
from linkwork.control.loop.filters import Filters
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.wiring import Controllers, Wiring
from linkwork.errors import InputError, require_known
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.system import System
from linkwork.native import graph
from linkwork.native.c_source import Identifiers, Speller, comment
from linkwork.solve.requests import checked_system

_WRAPPER = textwrap.TextWrapper(120, " " * 8, " " * 12, break_long_words=False, break_on_hyphens=False)


@dataclass(frozen=True)
class Source:
    name: str
    period: float
    header: str
    code: str
    # The field of each reading, target, command and setting, by its name.
    fields: dict[str, dict[str, str]]

    @property
    def files(self) -> dict[str, str]:
        return {f"{self.name}.h": self.header, f"{self.name}.c": self.code}


def as_c(
    plant: System,
    controller: Controllers,
    *,
    name: str,
    period: float | None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    estimators: Filters = None,
    params: Mapping[str, float] | None = None,
    precision: str = "double",
    title: str = "",
) -> Source:
    """The delay, the sensors and an actuator's lag are the hardware's, and are left to it."""
    draft, senses = Draft(), _Fields()
    limits = {key: Actuator(limits=each.limits, rate=each.rate) for key, each in (actuators or {}).items()}
    wiring = Wiring(draft, plant, period, delay, senses, limits)
    wiring.add(controller, estimators)
    if any(traced.callback for traced in draft.traced_functions) or not all(
        each.period for each in (*wiring.listeners, *wiring.channels)
    ):
        raise InputError("only a controller that has a period, and that compiles, can be exported.", key="period")
    draft.values |= {key: value for key, value in (params or {}).items() if key in draft.params}
    return _Writer(wiring, senses.readings, Identifiers().add(name).lower(), precision).source(title)


def export_c(
    plant: System,
    controller: Controllers,
    folder: str | os.PathLike[str],
    *,
    period: float | None = None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    estimators: Filters = None,
    params: Mapping[str, float] | None = None,
    name: str = "controller",
    precision: str = "double",
) -> dict[str, dict[str, str]]:
    """Write the controllers and estimators of the loop that `close` would make as NAME.c and NAME.h, in `folder`.

    Args:
        params: values in place of the loop's own, such as tuned gains.
        precision: "double" or "float".

    It returns the C field of each name, under "inputs", "commands" and "settings".
    """
    require_known("precision", [precision], ["double", "float"], key="precision")
    loop = wired(plant := checked_system(plant), controller, period, delay, None, actuators, 0, estimators)[0]
    require_known("parameter", params or (), loop.params, key="params")
    values = {key: loop.checked(key, x) for key, x in (params or {}).items()}
    options: Any = {
        "period": period,
        "delay": delay,
        "actuators": actuators,
        "estimators": estimators,
        "params": values,
    }
    source = as_c(plant, controller, name=name, precision=precision, **options)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for file, text in source.files.items():
        Path(folder, file).write_text(text, encoding="ascii")
    return source.fields


class _Fields:
    """The hardware takes all its readings before a call, so each signal is one field."""

    def __init__(self) -> None:
        self.readings: dict[str, Expression] = {}

    def value(self, channel: Channel, name: str) -> Expression:
        return self.readings.setdefault(name, ca.SX.sym("y"))

    slope = value  # Only a continuous loop asks for one, and that is refused.


class _Writer:
    def __init__(self, wiring: Wiring, readings: dict[str, Expression], name: str, precision: str) -> None:
        self.draft, self.name, self.real, self.plant = wiring.draft, name, precision, wiring.plant
        draft, self.channels = wiring.draft, [*wiring.listeners, *wiring.in_order()]
        held = (each for channel in wiring.in_order() for each in channel.held_names().items())
        self.held = {key: mode for key, mode in held if key in self.plant.inputs}
        if not self.held:  # With no controller, the estimates are what it gives.
            modes = {symbol.element_hash(): key for key, symbol in draft.modes.items()}
            self.held = {key: modes[x.element_hash()] for key, x in wiring.senses.estimates.items()}
        wiring.connect()
        self.periods = [draft.values[each.period.name] for each in self.channels if each.period]
        self.period = min(self.periods)
        if any(abs(each / self.period - round(each / self.period)) > 1e-9 for each in self.periods):
            raise InputError(
                "to be exported, each controller's period must be a multiple of the shortest.", key="period"
            )
        t, _, modes, inputs, params, constants = draft.symbols()
        self.symbols = [t, column([*readings.values(), inputs]), modes, params, constants]
        self.updates = [self._update(channel) for channel in self.channels]
        used = {node.detail for _, update in self.updates for node in update.nodes if node.op == "input"}
        self.fields = {
            "inputs": _fields([*readings, *draft.inputs]),
            "commands": _fields(list(self.held)),
            "settings": _fields([key for number, key in enumerate(draft.params) if (3, number) in used]),
        }
        shown = {symbol.element_hash(): key for key, symbol in draft.outputs.items() if symbol.is_symbolic()}
        labels = {
            key: shown.get(mode.element_hash()) or draft.labels.get(key, "kept") for key, mode in draft.modes.items()
        }
        names = Identifiers(["ticks"])
        self.state = {key: names.add(label) for key, label in labels.items()}

    def _update(self, channel: Channel) -> tuple[list[str], graph.Graph]:
        jump = channel.samplings[-1].jump
        return list(jump), graph.read(ca.Function("f", self.symbols, [ca.cse(column(jump.values()))]))

    def _struct(self, kind: str, remark: str) -> str:
        units = {**self.plant.units, **{key: unit for key, unit in self.draft.units.items() if unit}}
        lines = [
            f"    {self.real} {field}; {comment(f'{key}, {units[key]}' if key in units else key)}"
            for key, field in self.fields[kind].items()
        ]
        return "\n".join(
            [comment(remark), "typedef struct {", *(lines or ["    char unused;"]), f"}} {self.name}_{kind};\n"]
        )

    def _signature(self) -> str:
        name = self.name
        arguments = f"const {name}_settings *settings, const {name}_inputs *in, {name}_commands *out"
        return f"void {name}_step({name}_state *state, {arguments})"

    def source(self, title: str) -> Source:
        speller, top = Speller(self.real), comment(f"{title or self.name}. Written by linkwork export.")
        return Source(self.name, self.period, self._header(top, speller), self._code(top, speller), self.fields)

    def _header(self, top: str, speller: Speller) -> str:
        name, state = self.name, "".join(f"    {self.real} {field};\n" for field in self.state.values())
        return f"""{top}
#ifndef {name.upper()}_EXPORTED_H
#define {name.upper()}_EXPORTED_H

#ifdef __cplusplus
extern "C" {{
#endif

/* Call {name}_step once in this many seconds. */
#define {name.upper()}_PERIOD {speller.number(self.period)}

{self._struct("inputs", "The latest readings, and the targets.")}
{self._struct("commands", "Hold these until the next call.")}
{self._struct("settings", "They may be changed between calls.")}
/* What it keeps. Set it all to zero to start, or to start again. */
typedef struct {{
    unsigned long long ticks;
{state}}} {name}_state;

extern const {name}_settings {name}_defaults;

{self._signature()};

#ifdef __cplusplus
}}
#endif
#endif
"""

    def _code(self, top: str, speller: Speller) -> str:
        name, settings, outputs = self.name, self.fields["settings"], self.fields["commands"]
        defaults = "".join(f"    .{settings[key]} = {speller.number(self.draft.values[key])},\n" for key in settings)
        blocks = zip(self.updates, self.periods, strict=True)
        body = "\n".join(self._block(speller, *update, period) for update, period in blocks)
        commands = "".join(f"    out->{outputs[key]} = state->{self.state[mode]};\n" for key, mode in self.held.items())
        unused = "".join(f"    (void){each};\n" for each in ("settings", "in") if f"{each}->" not in body)
        code = f"""{top}
#include "{name}.h"
{"#include <math.h>" * speller.needs_library}

const {name}_settings {name}_defaults = {{
{defaults or "    0,"}}};

{self._signature()} {{
{unused}{body}{commands}    state->ticks++;
}}
"""
        return code.replace("\n\n\n", "\n\n")

    def _block(self, speller: Speller, modes: list[str], update: graph.Graph, period: float) -> str:
        draft = self.draft
        leaves: list[list[str | float]] = [
            [f"(({self.real})state->ticks * {self.name.upper()}_PERIOD)"],
            [f"in->{field}" for field in self.fields["inputs"].values()],
            [f"state->{field}" for field in self.state.values()],
            [f"settings->{self.fields['settings'].get(key)}" for key in draft.params],
            [float(value) for _, value in draft.constants],
        ]
        lines = speller.assignments(update, leaves, [f"state->{self.state[mode]}" for mode in modes])
        wrapped = map(_WRAPPER.fill, lines)
        every = round(period / self.period)
        return "\n".join([f"    if (state->ticks % {every} == 0) {{" if every > 1 else "    {", *wrapped, "    }\n"])


def _fields(names: list[str]) -> dict[str, str]:
    identifiers = Identifiers()
    return {name: identifiers.add(name) for name in names}

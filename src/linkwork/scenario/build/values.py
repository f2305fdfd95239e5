"""A scenario's parameters, inputs and start: in SI, and as its System's own."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

from linkwork.control.design.operating_point import Trim, free_inputs, trim
from linkwork.control.loop.senses import measurable
from linkwork.errors import InputError, warn
from linkwork.model.names import is_hidden, matches, matching
from linkwork.model.signals import Signal
from linkwork.model.system import Frozen, System
from linkwork.scenario.build.inputs import announce_guess, possible_inputs, spare_inputs
from linkwork.scenario.build.signals import is_signal, signal, signal_in_si
from linkwork.scenario.build.starts import is_assembled, with_guess, with_start, with_start_moved
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document, of_controller
from linkwork.scenario.schema.fields import with_last
from linkwork.units import to_si

_Value = TypeVar("_Value")


def in_si(document: Document, system: System) -> Document:
    """With the values whose units only the System knows converted, and patterns replaced by the names they match."""
    own = _plant_params(document, system)
    params = _values_in_si(system, "params", "parameter", own, system.params)
    params |= {name: given for name, given in document.params.items() if name not in own}
    inputs = _values_in_si(system, "inputs", "input", document.inputs, system.inputs)
    start = _start_in_si(system, document.start)
    guess = document.guess and _numbers_in_si(system, "guess", "state", document.guess, _startable(system))
    if section := document.trim:
        section = section.replaced(fixed=_numbers_in_si(system, "trim", "signal", section.fixed, measurable(system)))
    return document.replaced(params=params, inputs=inputs, start=start, guess=guess, trim=section)


def _startable(system: System) -> list[str]:
    return [*system.states, *system.coordinates]


def _start_in_si(system: System, table: Mapping[str, object]) -> dict[str, object]:
    """A name may be an output's, but a pattern that fits any states stands for those alone."""
    known, outputs = _startable(system), [name for name in system.outputs if not is_hidden(name)]
    entries = list[tuple[str, object]]()
    for name, given in table.items():
        names = known if matches(name, known) else [*known, *outputs]
        entries += _numbers_in_si(system, "start", "state", {name: given}, names).items()
    return with_last(entries)


def with_loop_params_in_si(document: Document, loop: System) -> Document:
    """A controller's parameters have no units until its loop is closed."""
    known = {name: given for name, given in document.params.items() if name in loop.params}
    return document.replaced(params=document.params | _values_in_si(loop, "params", "parameter", known, loop.params))


def with_values(system: System, document: Document) -> System:
    """With the parameters and inputs of a Document in SI. Trims and designs are for the mean of an input's signal."""
    if document.study and document.study.seed:
        system = replace(system, params=Frozen({**system.params, document.study.seed: float(document.seed)}))
    system = with_params(system, _plant_params(document, system), document.seed)
    steady, varying = _split(system, "inputs", document.inputs, document.seed)
    steady |= {name: each._mean for name, each in varying.items() if each._mean is not None}
    resting = tuple(map(steady.get, system.inputs, system.resting_inputs))
    return replace(system, resting_inputs=resting, signals=_signals(system, steady, varying))


def with_params(system: System, params: Mapping[str, object], seed: int) -> System:
    converted = _values_in_si(system, "params", "parameter", params, system.params)
    steady, varying = _split(system, "params", converted, seed)
    return replace(system, params=Frozen({**system.params, **steady}), signals=_signals(system, steady, varying))


def _signals(system: System, steady: Collection[str], varying: Mapping[str, Signal]) -> Frozen[Signal]:
    """A number takes the place of the signal that a part came with."""
    return Frozen({**{name: each for name, each in system.signals.items() if name not in steady}, **varying})


def with_free_inputs(document: Document, system: System) -> Document:
    """With `trim.free` filled in if it takes a guess, so that a later change of values does not move the guess."""
    if not document.trim or document.trim.free is not None:
        return document
    spare, possible = spare_inputs(system, document), possible_inputs(system, document)
    if set(possible) <= {*spare, *document.trim.fixed}:
        return document
    announce_guess("trim.free", spare, possible, "[trim]")
    return document.replaced(trim=document.trim.replaced(free=spare))


def with_start_changed(document: Document, system: System, own: Mapping[str, object], changes: list[str]) -> Document:
    """`own` is the file's [start], and `changes` are the names and patterns that were set in it."""
    changed = [name for each in changes for name in matches(each, document.start)]
    if not changed or document.trim or not is_assembled(system, document.start):
        return document
    return with_start_moved(document, system, _start_in_si(system, own), changed)


def started(system: System, document: Document) -> tuple[System, Trim | None]:
    """Also return the scenario's trim. It is sought from the start, which is then laid over it."""
    found, system = None, with_guess(system, document)
    if section := document.trim:
        guess = (document.guess or {}) | document.start
        if is_assembled(system, document.start):
            guess = dict(zip(system.states, with_start(system, document).start, strict=True))
        free = spare_inputs(system, document) if section.free is None else section.free
        with within("trim", keyed=True):
            found = trim(system, section.fixed, free=free, guess=guess)
        system = _resting_at(system, found, section.fixed, document.inputs)
    _warn_of_excess(system, document)
    return with_start(system, document), found


def _resting_at(system: System, found: Trim, fixed: Collection[str], inputs: Mapping[str, float]) -> System:
    """An input that the trim fixes, and [inputs] also gives, has the second value in the run."""
    given = {name: inputs[name] for name in free_inputs(system) if inputs.get(name)}
    resting = found.inputs | {name: value for name, value in given.items() if name in fixed}
    for name, value in given.items():
        if not math.isclose(value, resting[name], rel_tol=1e-6):
            cure = "To keep it, leave it out of trim.free."
            warn(f"{name} = {value:g} has no effect: the trim changes it to {resting[name]:g}. {cure}")
    return replace(system, start=tuple(found.state.values()), resting_inputs=tuple(resting.values()))


def _warn_of_excess(system: System, document: Document) -> None:
    for name, limit in system.structure.limits.items():
        most = system.params[limit] if isinstance(limit, str) else limit
        if isinstance(given := document.inputs.get(name), float) and abs(given) > most and limit not in system.signals:
            warn(f"{name} = {given:g} acts as {math.copysign(most, given):g}, which is the plant's limit for it.")


def addressee(document: Document, plant: System, key: str) -> str | None:
    """The controller that a key of [params] is for, or None for the plant."""
    return None if key in plant.params else of_controller(document, key)


def _plant_params(document: Document, plant: System) -> dict[str, object]:
    return {name: x for name, x in document.params.items() if not addressee(document, plant, name)}


def _spelt_out(kind: str, table: Mapping[str, object], known: Collection[str]) -> dict[str, object]:
    return with_last((name, given) for pattern, given in table.items() for name in matching(kind, pattern, known))


def _numbers_in_si(
    system: System, title: str, kind: str, table: Mapping[str, object], known: Collection[str]
) -> dict[str, float]:
    with within(title, keyed=True):
        return {name: to_si(name, x, system.units.get(name, "")) for name, x in _spelt_out(kind, table, known).items()}


def _values_in_si(
    system: System, title: str, kind: str, table: Mapping[str, object], known: Collection[str]
) -> dict[str, object]:
    """Each is a number or a signal's table."""

    def converted(name: str, given: object) -> object:
        unit = system.units.get(name, "")
        with within(f"{title}.{name}" if is_signal(given) else title, keyed=True):
            return signal_in_si(given, unit) if is_signal(given) else system.checked(name, to_si(name, given, unit))

    with within(title, keyed=True):
        named = _spelt_out(kind, table, known)
    return {name: converted(name, given) for name, given in named.items()}


def _split(
    system: System, title: str, table: Mapping[str, object], seed: int
) -> tuple[dict[str, float], dict[str, Signal]]:
    """The numbers and the signals of a table in SI."""
    varying = {}
    for name, given in table.items():
        if is_signal(given):
            with within(f"{title}.{name}", keyed=True):
                varying[name] = signal(given, system.units.get(name, ""), seed)
    return {name: x for name, x in table.items() if isinstance(x, float)}, varying


def ranges_in_si(system: System, title: str, table: Mapping[str, object]) -> dict[str, list[float]]:
    """A table of pairs [lower, upper], which keeps its patterns."""
    found = {}
    for pattern, pair in table.items():
        first, *_ = matching("parameter", pattern, system.variable, title)
        if not isinstance(pair, list) or len(pair) != 2:
            raise InputError.of(f"{title}.{pattern}", f"must be [lower, upper], but is {pair!r:.80}.")
        found[pattern] = [to_si(f"{title}.{pattern}", end, system.units.get(first, "")) for end in pair]
    return found


def by_name(system: System, table: Mapping[str, _Value]) -> dict[str, _Value]:
    """With an entry for each name that a pattern stands for."""
    return {name: x for pattern, x in table.items() for name in matching("parameter", pattern, system.defaults)}

"""Wires: each gives an input the value of a source."""

import graphlib
import itertools
import math
from collections.abc import Mapping

import casadi as ca

from linkwork import units
from linkwork.errors import InputError, require_known
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.functions import express


def sources(draft: Draft, wires: Mapping[str, str | float]) -> dict[str, Expression]:
    """The value of each wired input, in terms of none of them."""
    values = {name: _source(draft, name, given) for name, given in wires.items()}
    wired = {draft.inputs[name].element_hash(): name for name in wires}
    needs = {
        name: [wired[key] for symbol in ca.symvar(value) if (key := symbol.element_hash()) in wired]
        for name, value in values.items()
    }
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise _algebraic_loop(draft, wires, error.args[1]) from None
    for name in order:
        if needs[name]:
            symbols, known = (column(table[each] for each in needs[name]) for table in (draft.inputs, values))
            values[name] = ca.substitute(values[name], symbols, known)
    return values


def _source(draft: Draft, name: str, given: object) -> Expression:
    key, known = f"wires.{name}", draft.names()
    if name in known and name not in draft.inputs:
        kind = "a parameter" if name in draft.params else "an output" if name in draft.outputs else "a state"
        raise InputError.of(key, f"is {kind}, but only an input can be wired. Each wire has the input first.")
    require_known("input", [name], draft.inputs, key=key)
    if not isinstance(given, str):
        if not isinstance(given, int | float):
            cure = "Give a signal or a function of time to the run, in inputs."
            raise InputError.of(key, f"must be a name, an expression as text or a number, but is {given!r:.80}. {cure}")
        return express(draft, key, given)
    lone = given.strip().removeprefix("-").strip()
    if lone != "pi" and all(map(str.isidentifier, lone.split("."))):
        require_known("source", [lone], known, key=key)
    if lone in known:
        _require_same_unit(key, draft.units[name], lone, draft.units.get(lone, "s"))
    return ca.SX(express(draft, key, given))


def _require_same_unit(key: str, wanted: str, source: str, found: str) -> None:
    factor = units.ratio(found, wanted) if found and wanted else None
    if factor is not None and not math.isclose(factor, 1):
        cure = (
            "If that is meant, write the conversion as an expression."
            if math.isnan(factor)
            else f'To convert it, write "{factor:.12g} * {source}".'
        )
        raise InputError.of(key, f'is in {wanted}, but its source "{source}" is in {found}. {cure}')


def _algebraic_loop(draft: Draft, wires: Mapping[str, str | float], cycle: list[str]) -> InputError:
    steps = [cycle[0]]
    for before, name in itertools.pairwise(cycle):
        steps += [name] if wires[name] == before else [str(wires[name]), name]
    called = any(each.callback for each in draft.traced_functions)
    return InputError(
        f"there is an algebraic loop: {' -> '.join(steps)}, with no time in between. "
        "Put a state in it, such as a short lag, or solve it for one of these and write the result as the wire."
        + " A function that is called, and not compiled, counts as reading all its inputs."
        * called,
        key=f"wires.{cycle[0]}",
    )

"""The order in which the parts of a joined System take the samples that fall together."""

from collections.abc import Mapping

import casadi as ca

from linkwork.model.draft import Draft, Sampling, column


def in_turn(draft: Draft, parts: Mapping[Sampling, str]) -> list[Sampling]:
    """Each comes after those of other parts whose results it reads. In a ring, the first of `parts` goes first."""
    waiting, modes = list(parts), {symbol.element_hash(): name for name, symbol in draft.modes.items()}
    reads = {
        each: {modes.get(symbol.element_hash()) for symbol in ca.symvar(column(_written(each)))} for each in waiting
    }

    def sees(reader: Sampling, writer: Sampling) -> bool:
        return not reads[reader].isdisjoint(writer.jump)

    def follows(later: Sampling, earlier: Sampling) -> bool:
        if parts[later] != parts[earlier]:
            return sees(later, earlier)
        related = sees(later, earlier) or sees(earlier, later) or bool(earlier.stores or later.stores)
        return related and waiting.index(earlier) < waiting.index(later)

    before = {each: {other for other in waiting if follows(each, other)} for each in waiting}
    for middle in waiting:  # Warshall's closure.
        for each in waiting:
            if middle in before[each]:
                before[each] |= before[middle]
    order = []
    while waiting:
        order.append(next(x for x in waiting if all(x in before[other] for other in before[x].intersection(waiting))))
        waiting.remove(order[-1])
    return order


def _written(sampling: Sampling) -> list[ca.SX]:
    return [*sampling.jump.values(), *(value for _, value in sampling.stores)]

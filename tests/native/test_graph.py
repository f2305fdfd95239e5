"""The rewrites of a graph keep its values."""

import operator

import casadi as ca
import numpy as np
import pytest

from linkwork.native import graph

OPERATIONS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "neg": operator.neg}
OPERATIONS |= {"sq": lambda x: x * x, "twice": lambda x: 2 * x}


def evaluated(whole, arguments):
    done = {}
    for index in whole.needed(whole.roots):
        op, args, detail = whole.nodes[index]
        if op in OPERATIONS:
            done[index] = OPERATIONS[op](*map(done.get, args))
        else:
            done[index] = arguments[detail[0]][detail[1]] if op == "input" else detail
    return [done[index] for index in whole.roots]


@pytest.mark.parametrize("seed", range(5))
def test_regrouped_sums_are_the_same_in_fewer_instructions(seed):
    random, symbols = np.random.default_rng(seed), [ca.SX.sym(name, 30) for name in "xp"]
    leaves = ca.vertsplit(ca.vertcat(*symbols))

    def tree(depth):
        if not depth:
            first, second = (leaves[n] for n in random.choice(60, 2, replace=False))
            return first * second if random.random() < 0.7 else first
        return random.choice([operator.add, operator.sub])(tree(depth - 1), tree(random.integers(depth)))

    function = ca.Function("f", symbols, [ca.vertcat(*(tree(depth) for depth in (1, 2, 3, 4, 5, 7)))])
    whole, arguments = graph.read(function), random.integers(-9, 10, (2, 30)).tolist()  # Whole numbers add exactly.
    regrouped = graph.with_sums_regrouped(whole, [1])
    assert evaluated(regrouped, arguments) == function(*arguments).full().ravel().tolist()
    assert graph.fuse(regrouped).size < graph.fuse(whole).size

"""How near the stepping loop comes to the core's peak rate of vector arithmetic."""

import functools

import linkwork as lw
from benchmarks.harness import best
from linkwork.native.ir.builder import Builder, Module
from linkwork.native.ir.storage import Rows
from linkwork.native.ir.values import fma
from linkwork.native.lower import Routine
from linkwork.native.targets.jit import Source
from linkwork.native.targets.target import host
from linkwork.solve.kernel.lanes import derivative_routines
from linkwork.solve.methods import taylor
from linkwork.solve.methods.tableaux import DOP853

CHAINS, ROUNDS = 12, 5_000_000


def peak_kernel():
    """Independent chains of fused multiply-adds, all in registers."""
    code = Builder(Module(host().lanes))
    rows = Rows(code, CHAINS + 1)
    factor, sums = rows[CHAINS], [code.local(rows[index]) for index in range(CHAINS)]
    for _ in code.loop(ROUNDS):
        for total in sums:
            total.put(fma(total.value, factor, factor))
    for index, total in enumerate(sums):
        rows[index] = total.value
    kernel = Source(code.text(), lambda target: code.module.listing(code)).loaded()
    return kernel.bind(kernel.workspace(), {})


def arithmetic_share(system, starts, until, method, tolerance):
    """The method's own arithmetic in accepted steps, in vector instructions a second, over the peak; and that peak."""
    solve = functools.partial(
        lw.ensemble, system, starts, until, method=method, rtol=tolerance, atol=tolerance, threads=1
    )
    states, derivative = len(system.states), derivative_routines(system.equations)[1].size
    if method == "taylor":
        order = taylor.order_for(system.equations, tolerance)
        step = Routine(taylor.coefficients(system.equations, order)).size + order * states
    else:
        step = DOP853.last * derivative + states * sum(map(len, DOP853.a[: DOP853.last]))
    taken, fastest = best(solve, peak_kernel())
    peak = CHAINS * ROUNDS / fastest
    return step * solve().steps.sum() / host().lanes / taken / peak, peak

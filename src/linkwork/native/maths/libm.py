"""Calls to the C library, lane by lane, for the arguments and functions that the vector maths leaves out."""

from linkwork.native.ir.builder import Builder
from linkwork.native.ir.values import REAL, Value, alike, pack, select


def libm(name: str, *operands: Value) -> Value:
    arguments = alike(*operands)
    first = arguments[0]
    code, width = Builder.of(first), first.width

    def write(helper: str) -> Builder:
        names = [f"%a{index}" for index in range(len(arguments))]
        signature = ", ".join(f"{first.type} {each}" for each in names)
        inner = Builder(code.module, f"internal fastcc {first.type} @{helper}({signature}) noinline")
        given = [Value(inner, each, REAL, width) for each in names]
        results = [inner.call(name, REAL, 1, *(x.lane(lane) for x in given), library=name) for lane in range(width)]
        inner.returns(pack(results))
        return inner

    helper = code.module.function((name, width), write)
    return code.emit(REAL, width, f"call fastcc {first.type} @{helper}({', '.join(map(str, arguments))})")


def patched(fast: Value, hard: Value, name: str, *arguments: Value) -> Value:
    """`fast`, but with libm's result in the `hard` lanes. The other lanes keep their bits."""
    code = Builder.of(fast)
    result = code.local(fast)
    with code.when(code.anywhere(hard), rare=True):
        result.put(select(hard, libm(name, *arguments), fast))
    return result.value

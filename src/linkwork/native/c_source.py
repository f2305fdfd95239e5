"""A graph as readable C99."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from linkwork.errors import InputError
from linkwork.native.graph import Graph

# The words of C and C++, and the lower-case macros of their headers and compilers.
_RESERVED = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl complex concept const
constexpr continue decltype default delete do double else enum errno explicit export extern false float for friend
goto i386 if inline int linux long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
protected public register requires restrict return short signed sizeof static stderr stdin stdout struct switch
template this throw true try typedef typeid typename typeof union unix unsigned using virtual void volatile while xor
xor_eq math_errhandling
"""
_ATOM, _UNARY, _PRODUCT, _SUM, _COMPARISON, _LOGIC, _CHOICE = range(7)
_INFIX = {"mul": ("*", _PRODUCT), "div": ("/", _PRODUCT), "add": ("+", _SUM), "sub": ("-", _SUM)}
_INFIX |= {op: (sign, _COMPARISON) for op, sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}.items()}
_TRUTHS = ("lt", "le", "eq", "ne", "and", "or", "not")
_LONGEST = 90


def comment(text: str) -> str:
    """Nothing in it can end the comment, start another, or join lines."""
    return "/* " + re.sub(r"[^ -~]|\\|\?(?=\?)|(?<=\*)/|/(?=\*)", "_", text)[:200] + " */"


class Identifiers:
    """Turns names into distinct, valid ones. They are in lower case, so that no macro such as NAN can be one."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*taken, *_RESERVED.split()}

    def add(self, name: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "value"
        found = stem = stem if stem[0].isalpha() else f"n{stem}"
        for number in range(2, len(self._taken) + 3):
            if found not in self._taken:
                break
            found = f"{stem}_{number}"
        self._taken.add(found)
        return found


class Speller:
    def __init__(self, real: str) -> None:
        self._real, self._suffix, self.needs_library = real, "f" * (real == "float"), False

    def number(self, value: float) -> str:
        if not abs(value) <= np.finfo(np.float32 if self._suffix else float).max:
            self.needs_library = True
            return "NAN" if math.isnan(value) else "-INFINITY" if value < 0 else "INFINITY"
        return f"{np.float32(value)!s}f" if self._suffix else repr(float(value))

    def assignments(self, graph: Graph, leaves: Sequence[Sequence[str | float]], targets: Sequence[str]) -> list[str]:
        """All is worked out before any target is set. What is used once is written where it is used, if it is short."""
        live, lines = graph.needed(graph.roots), list[str]()
        uses = Counter(arg for index in live for arg in graph.nodes[index].args * (1 + (graph.nodes[index].op == "sq")))
        self._texts: dict[int, tuple[str, int]] = {}
        self._truths = {index for index in live if graph.nodes[index].op in _TRUTHS}
        called = {index: "new_" + target.rpartition(">")[2] for index, target in zip(graph.roots, targets, strict=True)}
        for index in live:
            op, args, detail = graph.nodes[index]
            if op in ("const", "input"):
                leaf = detail if op == "const" else leaves[detail[0]][detail[1]]
                text = leaf if isinstance(leaf, str) else self.number(leaf)
                self._texts[index] = text, _UNARY if text.startswith("-") else _ATOM
            else:
                self._texts[index] = self._spelt(op, args)
            text = self._texts[index][0]
            if (index in called and (args or text in targets)) or (args and (uses[index] > 1 or len(text) > _LONGEST)):
                name = called.get(index, f"t{len(lines) + 1}")
                lines.append(f"const {'int' if index in self._truths else self._real} {name} = {text};")
                self._texts[index] = name, _ATOM
        return lines + [
            f"{target} = {self._value(index, _CHOICE)};" for index, target in zip(graph.roots, targets, strict=True)
        ]

    def _bracketed(self, index: int, loosest: int) -> str:
        text, binding = self._texts[index]
        return text if binding <= loosest else f"({text})"

    def _value(self, index: int, loosest: int) -> str:
        if index in self._truths:
            return f"({self._real}){self._bracketed(index, _ATOM)}"
        return self._bracketed(index, loosest)

    def _truth(self, index: int) -> str:
        return self._bracketed(index, _COMPARISON) if index in self._truths else f"{self._bracketed(index, _SUM)} != 0"

    def _spelt(self, op: str, args: tuple[int, ...]) -> tuple[str, int]:
        a, b = args[0], args[-1]
        if op in _INFIX:
            sign, binding = _INFIX[op]
            return f"{self._value(a, min(binding, _SUM))} {sign} {self._value(b, binding - 1)}", binding
        atom = self._value(a, _ATOM)
        forms = {
            "neg": (f"-{atom}", _UNARY),
            "assign": (atom, _UNARY),
            "sq": (f"{atom} * {atom}", _PRODUCT),
            "twice": (f"2 * {atom}", _PRODUCT),
            "inv": (f"1 / {atom}", _PRODUCT),
            "sign": (f"({self._real})(({atom} > 0) - ({atom} < 0))", _UNARY),
            "not": (f"!({self._truth(a)})", _LOGIC),
            "and": (f"{self._truth(a)} && {self._truth(b)}", _LOGIC),
            "or": (f"{self._truth(a)} || {self._truth(b)}", _LOGIC),
            "if_else_zero": (f"{self._truth(a)} ? {self._value(b, _SUM)} : 0", _CHOICE),
            "select": (
                f"{self._truth(a)} ? {self._value(args[len(args) // 2], _SUM)} : {self._value(b, _CHOICE)}",
                _CHOICE,
            ),
        }
        if op in ("call", "element"):
            raise InputError("a controller that reads a table or draws random numbers cannot be exported.")
        if op in forms:
            return forms[op]
        self.needs_library = True
        arguments = ", ".join(self._value(arg, _CHOICE) for arg in args)
        return f"{op.removeprefix('const')}{self._suffix}({arguments})", _ATOM

"""Join a sketch's .ino files into C++, as the Arduino IDE does: a function may be called before it is defined."""

import re
from collections.abc import Iterator, Mapping

_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*\#(?:\\\n|[^\n])*""",
    re.DOTALL | re.MULTILINE,
)
# The preprocessor's conditions nest as braces do, and what is inside them is left alone in the same way.
_NESTING = re.compile(r"\s*#\s*(?:(?P<opens>if)|(?P<closes>endif))")
# A type, a name and plain parameters. A template, a member, a default argument or ISR(...) does not match.
_HEAD = re.compile(r"\s*(?P<head>(?!template\b)\w[\w\s*&]*[\s*&](?P<name>\w+)\s*\([^=(){}]*\))\s*")


def _blanked(match: re.Match[str]) -> str:
    nesting = _NESTING.match(match[0])
    mark = "" if not nesting else "{" if nesting["opens"] else "}"
    return mark + re.sub(r"[^\n]", " ", match[0][len(mark) :])


def _definitions(text: str) -> Iterator[tuple[int, str]]:
    """Where each function at the top level begins, and its head; but not one that has a prototype already."""
    code, depth, start, declared = _NOT_CODE.sub(_blanked, text), 0, 0, set[str]()
    for mark in re.finditer(r"[{};]", code):
        if not depth and (found := _HEAD.fullmatch(code, start, mark.start())):
            if mark[0] == ";":
                declared.add(found["name"])
            elif found["name"] not in declared:
                yield found.start("head"), " ".join(found["head"].split())
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        start = mark.end()


def _line_marker(line: int, file: str) -> str:
    """So that the compiler's messages name the user's own file and line."""
    spelt = "".join(f"\\{byte:03o}" for byte in file.encode(errors="surrogateescape"))
    return f'\n#line {line} "{spelt}"\n'


def joined(tabs: Mapping[str, str]) -> str:
    """`tabs` has the text of each file, by its name. The prototypes go before the first function."""
    found = {file: list(_definitions(text)) for file, text in tabs.items()}
    prototypes = "".join(
        f"{_line_marker(tabs[file].count(chr(10), 0, start) + 1, file)}{head};"
        for file, definitions in found.items()
        for start, head in definitions
    )
    parts = ["#include <Arduino.h>"]
    for file, text in tabs.items():
        parts.append(_line_marker(1, file))
        if prototypes and found[file]:
            start = found[file][0][0]
            parts += [text[:start], prototypes, _line_marker(text.count("\n", 0, start) + 1, file)]
            text, prototypes = text[start:], ""
        parts.append(text)
    return "".join([*parts, "\n"])

"""A Sphinx extension that fits linkwork's docstrings to autodoc."""

import inspect
import re

ENTRY = re.compile(r"^    (\w+(?:, \w+)*): .*(?:\n {8}.*)*", re.MULTILINE)


def inherited_arguments(owner: type) -> list[str]:
    """A base class that is not public describes the arguments that its subclasses share, such as `limits`."""
    missing = set(inspect.signature(owner).parameters)
    entries = []
    for base in owner.__mro__:
        for entry in ENTRY.finditer(inspect.cleandoc(vars(base).get("__doc__") or "").partition("Args:")[2]):
            names = [name for name in entry[1].split(", ") if name in missing]
            missing -= set(names)
            if names and base is not owner:
                entries += entry[0].replace(entry[1], ", ".join(names), 1).splitlines()
    return entries


def process_docstring(app, what, name, value, options, lines) -> None:
    if what == "class" and hasattr(value, "__dataclass_fields__") and (entries := inherited_arguments(value)):
        lines += ["", "Other Parameters:", *entries, ""]
    if what in ("attribute", "property") and lines and ":" in lines[0]:
        lines[0] = f": {lines[0]}"  # Napoleon takes whatever stands before the first colon for a type.
    lines[:] = map(escaped, lines)


def escaped(line: str) -> str:
    """The docstrings are plain text but for `code`: |x| is a magnitude, *args has a star, and `Link`s is a plural."""
    pieces = re.split(r"(`[^`]*`)", line)
    pieces[::2] = [re.sub(r"[|*]|_(?!\w)", r"\\\g<0>", text) for text in pieces[::2]]
    pieces[2::2] = [re.sub(r"^(?=\w)", r"\\ ", text) for text in pieces[2::2]]
    return "".join(pieces)


def process_signature(app, what, name, value, options, signature, returned):
    """Leave out the arguments of a class that only the library constructs."""
    made_for_you = what == "class" and ("Attributes:" in (value.__doc__ or "") or hasattr(value, "__members__"))
    return ("", None) if made_for_you else None


def setup(app) -> None:
    app.connect("autodoc-process-docstring", process_docstring, priority=100)  # Before Napoleon reads the sections.
    app.connect("autodoc-process-signature", process_signature)

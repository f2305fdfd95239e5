"""The reference: a page for each public module, from its docstrings, and one for the commands, from their help."""

import importlib
import inspect
import re
from collections.abc import Iterable

import typer

from linkwork.cli.commands import app

MODULES = [
    "linkwork",
    *(f"linkwork.{name}" for name in ("control", "signals", "files", "firmware", "studies", "learn.gym")),
]
# Members that are not public, although the manual has their names for other things.
LIBRARYS_OWN = {"System", "Body.axes", "Wiring.read"}


def pages(manual: Iterable[str]) -> dict[str, str]:
    code = " ".join(span for text in manual for span in re.findall(r"```.*?```|`[^`\n]+`", text, re.DOTALL))
    texts = {f"reference/{name}.rst": module_page(name, code) for name in MODULES}
    return texts | {"reference/commands.rst": commands_page()}


def heading(title: str, line: str) -> str:
    return f"{title}\n{line * len(title)}\n"


def public(name: str) -> dict[str, object]:
    module = importlib.import_module(name)
    return {each: getattr(module, each) for each in sorted(module.__all__, key=str.lower)}


def module_page(name: str, code: str) -> str:
    values = public(name)
    lines = [heading(f"Module {name}", "="), f".. automodule:: {name}\n"]
    lines += [
        f"- :py:mod:`{name}.{each}`: {value.__doc__}\n" for each, value in values.items() if inspect.ismodule(value)
    ]
    if functions := [each for each, value in values.items() if inspect.isfunction(value)]:
        lines += [heading("Functions", "-"), *(f".. autofunction:: {each}\n" for each in functions)]
    if classes := [each for each, value in values.items() if inspect.isclass(value)]:
        lines.append(heading("Classes", "-"))
    for each in classes:
        shown = ", ".join(members(values[each], code))
        lines.append(f".. autoclass:: {each}\n" + f"   :members: {shown}\n   :undoc-members:\n" * bool(shown))
    if "__version__" in values:
        lines += [heading("Version", "-"), ".. py:data:: __version__\n\n   The version of linkwork, as text.\n"]
    return "\n".join(lines)


def members(owner: type, code: str) -> list[str]:
    """Only what the manual's `code` names is public. A method counts where the manual calls it."""
    if owner.__name__ in LIBRARYS_OWN or issubclass(owner, Exception):
        return []

    def is_public(name: str, value: object) -> bool:
        if name.startswith("_") or f"{owner.__name__}.{name}" in LIBRARYS_OWN:
            return False
        if re.search(rf"^ +(\w+, )*{name}[,:]", inspect.getdoc(owner), re.MULTILINE):
            return False
        if isinstance(value, property):
            return "belong to the library" not in owner.__doc__ and bool(re.search(rf"[.`]{name}\b", code))
        return inspect.isroutine(value) and bool(re.search(rf"[.`]{name}\(|{owner.__name__}\.{name}\b", code))

    return [
        *getattr(owner, "__members__", ()),
        *(name for name, value in vars(owner).items() if is_public(name, value)),
    ]


def commands_page() -> str:
    group = typer.main.get_command(app)
    lines = [heading("Commands and their options", "="), "This is what ``linkwork COMMAND --help`` prints.\n"]
    for name, command in sorted(group.commands.items()):
        context = typer.Context(command, info_name=f"linkwork {name}")
        usage = " ".join(["linkwork", name, *command.collect_usage_pieces(context)])
        lines += [heading(f"linkwork {name}", "-"), f".. code-block:: text\n\n   {usage}\n", literal(command.help), ""]
        for record in filter(None, (parameter.get_help_record(context) for parameter in command.params)):
            lines.append(f"``{record[0]}``\n" + f"   {literal(record[1])}\n" * bool(record[1]))
    return "\n".join(lines)


def literal(text: str) -> str:
    return re.sub(r"([*|_`\\-])", r"\\\1", " ".join(text.split()))


def linked(text: str) -> str:
    """Make each public name in a page's tables a link to its entry."""
    targets = {name: f"linkwork.firmware.{name}" for name in public("linkwork.firmware")}
    targets |= {name: f"linkwork.{name}" for name in public("linkwork")} | {name: name for name in MODULES}

    def link(found: re.Match[str]) -> str:
        return f"{{py:obj}}`{found[1]} <{targets[found[1]]}>`" if found[1] in targets else found[0]

    return re.sub(r"^\|.*", lambda row: re.sub(r"`([\w.]+)`", link, row[0]), text, flags=re.MULTILINE)

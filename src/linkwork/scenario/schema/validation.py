"""From plain tables to a Document, or to one error that names its place."""

from typing import Any

from pydantic import ValidationError

from linkwork.errors import InputError, suggestion
from linkwork.scenario.schema.document import SECTIONS, Document, keys_of, section_in

_EXPECTED = {
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "one number",
    "dict_type": "a table",
    "model_type": "a table",
    "list_type": "a list",
}


def validated(tables: dict[str, Any]) -> Document:
    try:
        return Document.model_validate(tables)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the misspelling is the one to tell of.
        raise _worded(min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")) from None


def _worded(problem: Any) -> InputError:
    """Name the place as `--set` would: run.dt, link2.mass."""
    path, kind, found = problem["loc"], problem["type"], problem["input"]
    section = SECTIONS.get(path[0]) if len(path) > 1 else None
    numbered = len(path) > 1 and isinstance(path[1], int)
    head = f"{path[0]}{path[1] + 1}" if numbered else path[0]
    key = ".".join([head, *map(str, path[1 + numbered :][:1])])
    field = section.model_fields.get(path[1]) if section else None
    inner = field and section_in(field.annotation)  # As [[wiring.pwm]] is.
    if inner and len(path) > 3 and isinstance(path[2], int):
        key = f"{key}{path[2] + 1}.{path[3]}"
        if kind == "extra_forbidden":
            return InputError(f"{key}: unknown key. {suggestion(path[3], inner.model_fields)}")
    if kind == "extra_forbidden":
        name, fields = path[-1], keys_of(path[0]) if section else Document.model_fields
        homes = [title for title in SECTIONS if name in keys_of(title)]
        if homes and not section:
            return InputError(f"{key}: unknown key. It belongs under [{homes[0]}].")
        # Within a section, the same word in another may be mere chance.
        elsewhere = f" If it is meant for [{homes[0]}], it belongs under that." if len(homes) == 1 else ""
        return InputError(f"{key}: unknown key. {suggestion(name, fields)}{elsewhere}")
    if kind == "missing":
        return InputError(f"{key} is missing.")
    if kind == "value_error":
        error: InputError = problem["ctx"]["error"]
        placed = numbered and key == head and error.path and not error.key  # As a controller's is, by its own name.
        return error if placed else error.at(key)
    if kind == "literal_error":
        choices = [choice.strip("' ") for choice in problem["ctx"]["expected"].replace(" or ", ",").split(",")]
        return InputError(f"{key} cannot be {found!r:.80}. {suggestion(found, choices)}")
    if kind == "list_type" and (key in SECTIONS or (inner and len(path) == 2)):
        return InputError(f"{key}: write [[{key}]], with double brackets, above each one.")
    return InputError(f"{key} must be {_EXPECTED.get(kind, 'something else')}, but is {found!r:.80}.")

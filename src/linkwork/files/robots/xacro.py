"""Expanding xacro's macros. That evaluates the file's Python expressions, so it is never done unasked."""

from collections.abc import Mapping
from pathlib import Path

from linkwork.errors import InputError, extra
from linkwork.files.robots.elements import Element, parsed, text_of


def is_xacro(root: Element) -> bool:
    return any(
        "xacro" in element.tag or any("${" in value for key, value in element.items() if key != "filename")
        for element in root.iter("{*}*")
    )


def expanded(root: Element, path: Path, args: Mapping[str, object]) -> Element:
    """What it includes is found from `path`."""
    xacro = extra("xacro", "expanding xacro", "xacro")
    mappings = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in args.items()}
    try:
        xacro.init_stacks(str(path.absolute()))
        document = xacro.parse(text_of(root))
        xacro.process_doc(document, mappings=mappings)
    except Exception as error:  # The file's expressions may raise anything.
        cure = " $(find ...) needs ROS. Without it, write the folder's path." * ("ament_index" in str(error))
        raise InputError(f"xacro cannot expand it: {' '.join(str(error).split()).rstrip('.')}.{cure}") from None
    return parsed(document.toxml().encode(), "utf-8")

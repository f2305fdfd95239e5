"""Parsing a robot's XML. No entity is expanded, and nothing that it names is opened."""

import re
from typing import Any, TypeAlias

from linkwork.errors import InputError
from linkwork.files.text import encoding_of

MOST_DEPTH = 100
# XML forbids "--" in a comment, but people rule lines with it.
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_DECLARES_OTHER = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)
# A prefix that is not declared, as Gazebo's often are; and a blank line before the declaration.
_FORGIVEN = {"NS_ERR_UNDEFINED_NAMESPACE", "ERR_RESERVED_XML_NAME"}

Element: TypeAlias = Any  # lxml has no types.


def parsed(content: bytes, encoding: str | None) -> Element:
    """As ROS reads it, whose parser lets through a few things that XML forbids."""
    from lxml import etree

    content = _COMMENT.sub(lambda found: b"\n" * found[0].count(b"\n"), content)
    try:
        parser = etree.XMLParser(
            encoding=_encoding(content, encoding),
            recover=True,
            resolve_entities=False,
            remove_comments=True,
            remove_pis=True,
        )
    except LookupError:
        raise InputError.of("encoding", f'is "{encoding}", which is not known. Use one like "utf-8".') from None
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        root = None
    if root is not None:
        _check_elements(root)
    faults = [each for each in parser.error_log.filter_from_errors() if each.type_name not in _FORGIVEN]
    if faults or root is None:
        found = f"{faults[0].message.strip()}, on line {faults[0].line}" if faults else "it is empty"
        raise InputError(f"this is not well-formed XML: {found}.")
    return root


def _encoding(content: bytes, given: str | None) -> str | None:
    """None leaves it to the file's declaration. Editors do not update that, so "UTF-8" there proves nothing."""
    found = encoding_of(content)
    if given or found.startswith("utf"):
        return given or {"utf-8-sig": "utf-8", "utf-16": None}.get(found, found)
    return None if _DECLARES_OTHER.match(content) else found


def _check_elements(root: Element) -> None:
    from lxml import etree

    if (declared := root.getroottree().docinfo.internalDTD) is not None and declared.entities():
        raise InputError("it declares XML entities, which are never expanded. Write their values out.")
    depth = 0
    for event, _ in etree.iterwalk(root, ("start", "end"), tag=etree.Element):
        if (depth := depth + (1 if event == "start" else -1)) > MOST_DEPTH:
            raise InputError(f"its elements are nested more than {MOST_DEPTH} deep.")


def drop_namespaces(root: Element) -> None:
    for element in root.iter("{*}*"):
        if element.tag.startswith("{"):
            element.tag = element.tag.partition("}")[2]


def text_of(root: Element) -> str:
    from lxml import etree

    return etree.tostring(root, encoding="unicode")

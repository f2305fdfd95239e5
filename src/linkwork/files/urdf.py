"""Reading a URDF file into plain values. No entity is expanded, and nothing that it names is opened."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, unknown, warn
from linkwork.files.text import encoding_of, read_bytes

MOST_BYTES, MOST_DEPTH = 20_000_000, 100
_KINDS = ("revolute", "continuous", "prismatic", "fixed")
_VERSIONS = ("1.0", "1.1")
# XML forbids "--" in a comment, but people rule lines with it.
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_DECLARES_OTHER = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf)""", re.IGNORECASE)
# A prefix that is not declared, as Gazebo's often are; and a blank line before the declaration.
_FORGIVEN = {"NS_ERR_UNDEFINED_NAMESPACE", "ERR_RESERVED_XML_NAME"}

Element: TypeAlias = Any  # lxml has no types.


@dataclass(frozen=True)
class Inertial:
    """In the link's frame, and about the mass centre."""

    mass: float
    centre: Floats
    inertia: Floats


@dataclass(frozen=True)
class Joint:
    name: str
    kind: str
    parent: str
    child: str
    origin: Floats  # As a 4 by 4 transform.
    axis: Floats
    damping: float
    friction: float
    limits: tuple[float, float] | None
    effort: float
    driven: bool


@dataclass(frozen=True)
class Robot:
    links: dict[str, Inertial]
    joints: list[Joint]


def _parsed(path: Path, encoding: str | None) -> Element:
    """As ROS reads it, whose parser lets through a few things that XML forbids."""
    from lxml import etree

    content = _COMMENT.sub(lambda found: b"\n" * found[0].count(b"\n"), read_bytes(path, MOST_BYTES))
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
        _check_elements(root, path.name)
    faults = [each for each in parser.error_log.filter_from_errors() if each.type_name not in _FORGIVEN]
    if faults or root is None:
        found = f"{faults[0].message.strip()}, on line {faults[0].line}" if faults else "it is empty"
        raise InputError(f"this is not well-formed XML: {found}.")
    if root.tag != "robot":
        raise InputError(f"a URDF file is a <robot>, but this is a <{root.tag}>.")
    return root


def _encoding(content: bytes, given: str | None) -> str | None:
    """None leaves it to the file's declaration. Editors do not update that, so "UTF-8" there proves nothing."""
    found = encoding_of(content)
    if given or found.startswith("utf"):
        return given or {"utf-8-sig": "utf-8", "utf-16": None}.get(found, found)
    return None if _DECLARES_OTHER.match(content) else found


def _check_elements(root: Element, file: str) -> None:
    """This also takes the namespaces off their tags."""
    from lxml import etree

    if (declared := root.getroottree().docinfo.internalDTD) is not None and declared.entities():
        raise InputError("it declares XML entities, which are never expanded. Write their values out.")
    depth = 0
    for event, element in etree.iterwalk(root, ("start", "end"), tag=etree.Element):
        if (depth := depth + (1 if event == "start" else -1)) > MOST_DEPTH:
            raise InputError(f"its elements are nested more than {MOST_DEPTH} deep.")
        if "xacro" in element.tag or any("${" in value for key, value in element.items() if key != "filename"):
            raise InputError(
                f"this is xacro, which is not yet expanded. Run: pip install xacro; xacro {file} > robot.urdf"
            )
        if event == "end" and element.tag.startswith("{"):
            element.tag = etree.QName(element).localname


def _numbers(owner: Element, tag: str, key: str, default: list[float]) -> Floats:
    given = None if (element := owner.find(tag)) is None else element.get(key)
    try:
        values = default if given is None else [float(word) for word in given.split()]
    except ValueError:
        values = []
    if len(values) != len(default) or not all(map(math.isfinite, values)):
        raise InputError(
            f'{owner.tag} "{owner.get("name")}" has {key}="{given:.60}", which should be {len(default)} finite numbers.'
        )
    return np.array(values)


def _origin(owner: Element, tag: str) -> Floats:
    from scipy.spatial.transform import Rotation

    keys = set() if (element := owner.find(tag)) is None else set(element.keys())
    place = f'{owner.tag} "{owner.get("name")}"'
    if strange := sorted(keys - {"xyz", "rpy", "quat_xyzw"}):
        warn(f"{place}: its origin's {listing(strange)} has no effect. An origin has xyz, and rpy or quat_xyzw.")
    if "quat_xyzw" in keys and _version(owner.getroottree().getroot()) == "1.0":
        taken = "its rpy is used" if "rpy" in keys else "it is used here, but ROS ignores it"
        warn(f'{place} has quat_xyzw, which needs <robot version="1.1">: {taken}.')
    elif {"rpy", "quat_xyzw"} <= keys:
        raise InputError(f"{place} has an origin with both rpy and quat_xyzw. Leave one out.")
    turn = Rotation.from_euler("xyz", _numbers(owner, tag, "rpy", [0.0] * 3))
    if "quat_xyzw" in keys and "rpy" not in keys:
        if not (quaternion := _numbers(owner, tag, "quat_xyzw", [0.0] * 4)).any():
            raise InputError(f'{place} has a quat_xyzw of zero. No rotation is "0 0 0 1".')
        turn = Rotation.from_quat(quaternion / abs(quaternion).max())
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = turn.as_matrix(), _numbers(owner, tag, "xyz", [0.0] * 3)
    return transform


def _version(root: Element) -> str:
    return root.get("version", "1.0").strip()


def _inertial(link: Element) -> Inertial:
    if link.find("inertial") is not None and link.find("inertial/mass[@value]") is None:
        raise InputError(f'link "{link.get("name")}" has an <inertial> without its <mass value="..."/>.')
    if strange := sorted({each.tag for each in link.findall("inertial/*")} - {"mass", "origin", "inertia"}):
        warn(f'link "{link.get("name")}": <{strange[0]}> has no effect. An <inertial> has mass, origin and inertia.')
    [mass] = _numbers(link, "inertial/mass", "value", [0.0])
    frame = _origin(link, "inertial/origin")
    keys = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    inertia = np.reshape([_numbers(link, "inertial/inertia", key, [0.0]) for key in keys], (3, 3))
    if mass < 0 or np.diag(inertia).min() < 0:
        raise InputError(f'link "{link.get("name")}" has a mass or an inertia below zero.')
    return Inertial(mass, frame[:3, 3], frame[:3, :3] @ inertia @ frame[:3, :3].T)


def _joint(joint: Element, links: dict[str, Inertial], driven: set[str | None]) -> Joint:
    def number(tag: str, key: str) -> float:
        return float(_numbers(joint, tag, key, [0.0])[0])

    name, kind = joint.attrib["name"], joint.get("type")
    if kind not in _KINDS or joint.find("mimic") is not None:
        found = "a mimic" if kind in _KINDS else kind
        raise InputError(f'joint "{name}" is {found}. Joints may be {", ".join(_KINDS)}.')
    parent, child = (None if (each := joint.find(tag)) is None else each.get("link") for tag in ("parent", "child"))
    for link in (parent, child):
        if link not in (*links, "world"):
            raise InputError(f'joint "{name}": {unknown("link", link, links)}')
    axis = _numbers(joint, "axis", "xyz", [1.0, 0.0, 0.0])
    if kind != "fixed" and not axis.any():
        raise InputError(f'joint "{name}" has an axis of zero.')
    lower, upper = number("limit", "lower"), number("limit", "upper")
    # A lower limit above the upper is Bullet's way to say that there is none.
    limits = (lower, upper) if kind != "continuous" and (lower, upper) != (0, 0) and lower <= upper else None
    return Joint(
        name=name,
        kind=kind,
        parent=str(parent),
        child=str(child),
        origin=_origin(joint, "origin"),
        axis=axis / (np.linalg.norm(axis) or 1),
        damping=number("dynamics", "damping"),
        friction=number("dynamics", "friction"),
        limits=limits,
        effort=number("limit", "effort"),
        driven=not driven or name in driven,
    )


def read_urdf(path: Path, encoding: str | None = None) -> Robot:
    root = _parsed(path, encoding)
    if (version := _version(root)) not in _VERSIONS:
        warn(f'{path.name} is of version "{version:.20}", but is read as 1.1. What is newer than that has no effect.')
    for tag in ("link", "joint"):
        seen = set[str | None]([None, ""])
        for name in (each.get("name") for each in root.findall(tag)):
            if name in seen:
                raise InputError(f'two {tag}s are named "{name}".' if name else f"a {tag} has no name.")
            seen.add(name)
    links = {link.attrib["name"]: _inertial(link) for link in root.findall("link")}
    driven = {
        each.get("name")
        for path in ("transmission/joint", "ros2_control/joint[command_interface]")
        for each in root.findall(path)
    }
    joints = [joint.attrib["name"] for joint in root.findall("joint")]
    if strange := driven - set(joints):
        warn(f"{path.name}: a transmission has no effect: {unknown('joint', min(map(str, strange)), joints)}")
    return Robot(links, [_joint(joint, links, driven - strange) for joint in root.findall("joint")])

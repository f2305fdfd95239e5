"""Reading a URDF file into plain values. No entity is expanded, and nothing that it names is opened."""

import io
import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, unknown
from linkwork.files.text import decoded, read_bytes

MOST_BYTES, MOST_DEPTH = 20_000_000, 100
_KINDS = ("revolute", "continuous", "prismatic", "fixed")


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


def _parsed(path: Path) -> Element:
    import defusedxml
    from defusedxml import ElementTree

    text, depth = decoded(read_bytes(path, MOST_BYTES), legacy=True), 0
    try:
        for event, element in (events := ElementTree.iterparse(io.StringIO(text.lstrip()), ("start", "end"))):
            if (depth := depth + (1 if event == "start" else -1)) > MOST_DEPTH:
                raise InputError(f"its elements are nested more than {MOST_DEPTH} deep.")
            unexpanded = any("${" in value for key, value in element.attrib.items() if key != "filename")
            if event == "start" and ("xacro" in element.tag or unexpanded):
                raise InputError(
                    f"this is xacro, which is not yet expanded. Run: pip install xacro; xacro {path.name} > robot.urdf"
                )
            element.tag = element.tag.rpartition("}")[2]
    except defusedxml.DefusedXmlException:
        raise InputError("it declares XML entities, which are never expanded. Write their values out.") from None
    except ElementTree.ParseError as error:
        raise InputError(f"this is not well-formed XML: {error}.") from None
    if events.root.tag != "robot":
        raise InputError(f"a URDF file is a <robot>, but this is a <{events.root.tag}>.")
    return events.root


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

    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_euler("xyz", _numbers(owner, tag, "rpy", [0.0] * 3)).as_matrix()
    transform[:3, 3] = _numbers(owner, tag, "xyz", [0.0] * 3)
    return transform


def _inertial(link: Element) -> Inertial:
    if link.find("inertial") is not None and link.find("inertial/mass[@value]") is None:
        raise InputError(f'link "{link.get("name")}" has an <inertial> without its <mass value="..."/>.')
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
    limits = (lower, upper) if kind != "continuous" and (lower, upper) != (0, 0) else None
    if limits and lower > upper:
        raise InputError(f'joint "{name}" has a lower limit of {lower:g}, above its upper one of {upper:g}.')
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


def read_urdf(path: Path) -> Robot:
    root = _parsed(path)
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
        raise InputError(f"a transmission: {unknown('joint', min(map(str, strange)), joints)}")
    return Robot(links, [_joint(joint, links, driven) for joint in root.findall("joint")])

"""From the elements of a URDF file to a Robot."""

import contextlib
import math
from collections.abc import Iterator, Mapping

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, unknown, unwarned, warn
from linkwork.files.robots.description import (
    WORLD,
    Inertial,
    Joint,
    Kind,
    Mimic,
    Robot,
    Visual,
    capsule,
    colour_of,
    transform,
)
from linkwork.files.robots.elements import Element

_KINDS: dict[str, Kind] = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "fixed",
    "floating": "floating",
    "planar": "planar",
}
_VERSIONS = ("1.0", "1.1")
# How far a quaternion's length may be from one by rounding alone.
_ROUNDED = 0.01
# What other simulators have added to URDF, and act on.
_EXTENSIONS = {
    "loops": "loop_joint | constraint | linear_bushing_rpy | ball_constraint | gazebo/joint | mujoco/equality",
    "springs": "gazebo/springStiffness[. != 0] | joint/dynamics/@*[contains(name(), 'stiffness')][. != 0]",
    "rotors' inertias": "transmission//rotor_inertia[@value != 0] | joint/dynamics/@armature[. != 0]",
    "links without gravity": "gazebo/turnGravityOff[. = 'true'] | gazebo/gravity[. = 'false' or . = 0]",
    "MuJoCo's options, tendons and actuators": "mujoco/option | mujoco/tendon | mujoco/actuator | mujoco/default",
}


def robot_of(root: Element, file: str) -> Robot:
    if (version := _version(root)) not in _VERSIONS:
        warn(f'{file} is of version "{version:.20}", but is read as 1.1. What is newer than that has no effect.')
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
        warn(f"{file}: a transmission has no effect: {unknown('joint', min(map(str, strange)), joints)}")
    palette = {each.get("name"): each for each in root.xpath("material[color] | link/visual/material[color]")}
    return Robot(
        links,
        [_joint(joint, links, driven - strange) for joint in root.findall("joint")],
        {link.attrib["name"]: list(_visuals(link, palette)) for link in root.findall("link")},
        left_out=[
            f"{what} that it declares for another simulator" for what, at in _EXTENSIONS.items() if root.xpath(at)
        ],
    )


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
        if abs((length := math.hypot(*quaternion)) - 1) > _ROUNDED:
            warn(f"{place} has a quat_xyzw of length {length:.4g}, which is scaled to 1. Check its numbers.")
        turn = Rotation.from_quat(quaternion / abs(quaternion).max())
    return transform(_numbers(owner, tag, "xyz", [0.0] * 3), turn.as_matrix())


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
    if mass < 0:
        raise InputError(f'link "{link.get("name")}" has a mass below zero.')
    return Inertial(mass, frame[:3, 3], frame[:3, :3] @ inertia @ frame[:3, :3].T)


def _joint(joint: Element, links: dict[str, Inertial], driven: set[str | None]) -> Joint:
    def number(tag: str, key: str, default: float = 0.0) -> float:
        return float(_numbers(joint, tag, key, [default])[0])

    name, kind = joint.attrib["name"], joint.get("type")
    if kind not in _KINDS:
        raise InputError(f'joint "{name}": {unknown("type", kind, _KINDS)}')
    parent, child = (None if (each := joint.find(tag)) is None else each.get("link") for tag in ("parent", "child"))
    for link in (parent, child):
        if link not in (*links, WORLD):
            raise InputError(f'joint "{name}": {unknown("link", link, links)}')
    axis = _numbers(joint, "axis", "xyz", [1.0, 0.0, 0.0])
    if kind not in ("fixed", "floating") and not axis.any():
        raise InputError(f'joint "{name}" has an axis of zero.')
    lower, upper = number("limit", "lower"), number("limit", "upper")
    # A lower limit above the upper is Bullet's way to say that there is none.
    limits = (lower, upper) if kind != "continuous" and (lower, upper) != (0, 0) and lower <= upper else None
    mimic = None
    if kind != "fixed" and (copied := joint.find("mimic")) is not None:
        mimic = Mimic(copied.get("joint", ""), number("mimic", "multiplier", 1.0), number("mimic", "offset"))
    return Joint(
        name=name,
        kind=_KINDS[kind],
        parent=str(parent),
        child=str(child),
        origin=_origin(joint, "origin"),
        axis=axis / (np.linalg.norm(axis) or 1),
        damping=number("dynamics", "damping"),
        friction=number("dynamics", "friction"),
        limits=limits,
        effort=number("limit", "effort"),
        driven=name in driven if driven else kind not in ("floating", "planar") and not mimic,
        mimic=mimic,
    )


def _visuals(link: Element, palette: Mapping[str, Element]) -> Iterator[Visual]:
    """They are only drawn, so one that is wrongly written is passed over."""
    for visual in link.findall("visual"):
        solids = []
        with contextlib.suppress(InputError), unwarned():
            solids = _solids(visual, _origin(visual, "origin"), _colour(visual.find("material"), palette))
        yield from (solid for solid in solids if solid.size.min() > 0)


def _colour(material: Element, palette: Mapping[str, Element]) -> str | None:
    if material is not None and material.find("color") is None:
        material = palette.get(material.get("name"))
    return None if material is None else colour_of(_numbers(material, "color", "rgba", [0.5] * 4))


def _solids(visual: Element, origin: Floats, colour: str | None) -> list[Visual]:
    radius, length = (_numbers(visual, "geometry/*", key, [0.0])[0] for key in ("radius", "length"))
    match [shape.tag for shape in visual.findall("geometry/*")]:
        case ["box"]:
            return [Visual("box", _numbers(visual, "geometry/box", "size", [0.0] * 3), origin, colour)]
        case ["cylinder"]:
            return [Visual("cylinder", np.array([2 * radius, 2 * radius, length]), origin, colour)]
        case ["sphere"]:
            return [Visual("sphere", np.full(3, 2 * radius), origin, colour)]
        case ["capsule"]:
            return capsule(radius, length, origin, colour)
    return []

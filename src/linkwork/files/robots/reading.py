"""Reading a robot's file, whose outermost element tells its format."""

from collections.abc import Mapping
from pathlib import Path

from linkwork.errors import InputError, warn
from linkwork.files.robots import urdf
from linkwork.files.robots.description import Robot
from linkwork.files.robots.elements import drop_namespaces, parsed
from linkwork.files.robots.xacro import expanded, is_xacro
from linkwork.files.text import read_bytes

MOST_BYTES = 20_000_000


def read_robot(
    path: Path, encoding: str | None = None, *, xacro: bool = False, args: Mapping[str, object] | None = None
) -> Robot:
    """`xacro` allows the file's macros to be expanded, with these `args`."""
    root = parsed(read_bytes(path, MOST_BYTES), encoding)
    if xacro:
        root = expanded(root, path, args or {})
    elif is_xacro(root):
        cure = "If you trust it, give --xacro or --set scenario.xacro=true, or in Python xacro=True."
        raise InputError(f"this is xacro, which can run code, so it is expanded only if you ask. {cure}")
    elif args:
        warn(f"{path.name} is not xacro, so its args have no effect.")
    drop_namespaces(root)
    if root.tag == "robot":
        return urdf.robot_of(root, path.name)
    if root.tag == "mujoco":
        from linkwork.files.robots.mjcf.conversion import robot_of

        return robot_of(root, path)
    raise InputError(f"a URDF file is a <robot>, and an MJCF file a <mujoco>, but this is a <{root.tag}>.")

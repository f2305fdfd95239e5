"""The robot that a scenario's [urdf] section names."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from linkwork.errors import InputError
from linkwork.files.robots.reading import read_robot
from linkwork.mechanics.joint import Terminology
from linkwork.mechanics.part import Part
from linkwork.mechanics.robots import doubts, planar
from linkwork.mechanics.robots.bodies import bodies_of
from linkwork.mechanics.robots.floating import floated
from linkwork.model.system import System
from linkwork.scenario.build.mechanisms import joint_words
from linkwork.scenario.build.parts import parts_of
from linkwork.scenario.schema.bodies import UrdfSection
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.parts import PARTS


class Asked(NamedTuple):
    """What only a call or the command line can ask for, and so is in no Document."""

    xacro: bool = False
    parts: tuple[Part, ...] = ()


class RobotFile:
    """It is read once, for the units of the scenario's parts and then for the System."""

    def __init__(self, section: UrdfSection, asked: Asked) -> None:
        if section.floating and section.spatial is False:
            raise InputError.of("urdf.floating", "is for a robot in space, but spatial is false. Leave one out.")
        self._name, self._parts = Path(section.file).name, asked.parts
        with self._placing():
            robot = read_robot(Path(section.file), section.encoding, xacro=asked.xacro, args=section.args)
            self._robot = floated(robot) if section.floating else robot
            self._spatial = bool(planar.obstacle(self._robot)) if section.spatial is None else section.spatial

    @contextlib.contextmanager
    def _placing(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise error.inside(self._name, key="file") from None

    def joints(self, document: Document) -> dict[str, Terminology]:
        """Those that the document's parts can name."""
        if not (self._parts or any(map(document.parts, PARTS))):
            return {}
        if not self._spatial:
            cure = "Ask for that with spatial = true, and give each point as (x, y, z) in its link's axes."
            raise InputError(f"{self._name} is planar, but parts go on a robot in space. {cure}")
        from linkwork.mechanics.robots import spatial

        with self._placing():
            words = joint_words(bodies_of(self._robot))
        return words | {name: words[body] for name, body in spatial.aliases(self._robot).items()}

    def system(self, document: Document) -> System:
        from linkwork.mechanics.robots import spatial  # With its gears and motions, which few scenarios need.

        robot, parts = self._robot, [*parts_of(document, self.joints(document)), *self._parts]
        doubts.warn_of_inertias(robot, self._name, planar=not self._spatial)
        doubts.warn_of_what_is_left_out(robot, self._name)
        with self._placing():
            return spatial.in_space(robot, parts) if self._spatial else planar.in_a_plane(robot)


def robot_of(document: Document, asked: Asked) -> RobotFile | None:
    if asked.parts and not document.urdf:
        raise InputError.of("parts", "go on a robot's file, but this has no [urdf]. Write them as its sections.")
    return RobotFile(document.urdf, asked) if document.urdf else None

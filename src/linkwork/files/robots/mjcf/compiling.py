"""Having MuJoCo compile a file, without the meshes and pictures that it names."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from linkwork.errors import InputError, extra, listing
from linkwork.files.robots.elements import Element, text_of

mujoco = extra("mujoco", "reading MJCF", "mjcf")

# MuJoCo has no types.
Model: TypeAlias = Any
Spec: TypeAlias = Any

_OLDEST = 4_002_000


def compiled(root: Element, path: Path) -> tuple[Model, bool]:
    """Also whether any of the shapes that were taken out could collide."""
    if mujoco.mj_version() < _OLDEST:
        problem = f"reading MJCF needs mujoco 4.2 or later, but this is {mujoco.__version__}"
        raise InputError(f'{problem}. In the linkwork folder, run: pip install ".[mjcf]"')
    try:
        # MuJoCo reads only UTF-8, by a name that ends in .xml. That name also tells it where included files are.
        alias = f"{path.absolute()}.xml"
        spec = mujoco.MjSpec.from_file(alias, include={alias: text_of(root).encode()})
        spec.compiler.fusestatic = False
        collide = _drop_assets(spec)
        return spec.compile(), collide
    except InputError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"MuJoCo cannot compile it: {' '.join(str(error).split()).rstrip('.')}.") from None


def _drop_assets(spec: Spec) -> bool:
    written_out = {mesh.name for mesh in spec.meshes if not mesh.file}
    shapes = [each for each in spec.geoms if each.hfieldname or each.meshname not in {"", *written_out}]
    if weighed := dict.fromkeys(each.parent.name for each in shapes if _gives_mass(each, spec.compiler)):
        problem = f"the mass of {listing(name or 'a body' for name in weighed)} comes from a mesh"
        cure = 'Give each an <inertial>, as MuJoCo does when it saves a file with <compiler saveinertial="true"/>.'
        raise InputError(f"{problem}, and meshes are never opened. {cure}")
    collide = bool(spec.pairs) or any(each.contype or each.conaffinity for each in shapes)
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    meshes = (mesh for mesh in spec.meshes if mesh.file)
    for element in (*spec.pairs, *shapes, *meshes, *spec.hfields, *spec.skins, *spec.textures, *spec.lights):
        spec.delete(element)
    return collide


def _gives_mass(geom: Any, compiler: Any) -> bool:
    body, (first, last), rule = geom.parent, compiler.inertiagrouprange, mujoco.mjtInertiaFromGeom
    automatic = compiler.inertiafromgeom == rule.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
    counted = (automatic or compiler.inertiafromgeom == rule.mjINERTIAFROMGEOM_TRUE) and first <= geom.group <= last
    # A body that does not move yet may be set free, or count toward the compiler's total mass.
    return counted and body.parent is not None and (geom.density if np.isnan(geom.mass) else geom.mass) > 0

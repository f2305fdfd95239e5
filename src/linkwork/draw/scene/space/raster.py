"""Solids as pixels, by following each pixel's line of sight. Lengths here are pixels: across, up, and to the viewer.

A solid is what lies inside a quadric for each of its groups of axes. The lab's `raster.js` shades them alike.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from linkwork.arrays import Floats, Indices, Pixels
from linkwork.draw.scene.space.solids import Solids, by_form, finite, length, reach

_Singles = NDArray[np.float32]

# Samples across a pixel; the least radius, in samples; and about how many samples are worked on together.
_FINE, _THINNEST, _AT_ONCE = 2, 0.75, 30_000
# The lamp is above the viewer's left shoulder. A glint is where a surface faces half-way between the two.
_LAMP, _GLINT = np.array([[-0.398, 0.597, 0.697], [-0.216, 0.324, 0.921]], dtype=np.float32)
_LEVELS = 64
_SHADOW = 0.3


class Patch(NamedTuple):
    """RGBA pixels from the lowest row up, and where their lower left corner goes."""

    corner: Indices
    pixels: Pixels


class _Hits(NamedTuple):
    """Samples at which a solid is seen, were no other in the way."""

    place: Indices
    owner: Indices
    depth: _Singles
    normal: _Singles  # As (3, samples), of any length.


def shades(colours: Floats, levels: int) -> Floats:
    """As (colours, levels, RGB): from each one's darkest, through itself, to its glint."""
    light = np.linspace(0.45, 1.5, levels)[:, None]
    return colours[:, None, :3] * np.minimum(light, 1) + (1 - colours[:, None, :3]) * np.maximum(light - 1, 0)


def _lit(normal: _Singles) -> Indices:
    """The level of shade."""
    size = np.sqrt(np.einsum("ij,ij->j", normal, normal)) + np.float32(1e-30)
    facing, glint = 0.5 + 0.5 * (_LAMP @ normal) / size, np.maximum((_GLINT @ normal) / size, 0.5)
    for _ in range(5):
        glint *= glint
    return ((_LEVELS - 1) * (0.75 * facing * facing + 0.25 * glint)).astype(np.intp)


def seen(solids: Solids, matrix: Floats, offset: Floats) -> Solids:
    """With each point at `matrix @ point + offset`."""
    solids = finite(solids)
    solids["centre"], solids["axes"] = solids["centre"] @ matrix.T + offset, solids["axes"] @ matrix.T
    return solids


class _Sheet:
    """The samples of the part of a window that some solids may cover."""

    def __init__(self, solids: Solids, window: Indices, fine: int, margin: int = 0) -> None:
        spread, centres = abs(solids["axes"][..., :2]).sum(axis=1) + margin + 1, solids["centre"][:, :2]
        ends = (centres - spread).min(axis=0, initial=np.inf), (centres + spread).max(axis=0, initial=-np.inf) + 1
        self.corner, far = np.clip(ends, *window).astype(np.intp)
        self.width, self.height = (fine * np.maximum(far - self.corner, 1)).tolist()
        self._fine, self._depth = fine, np.median(solids["centre"][:, 2]) if len(solids) else 0.0

    def hits(self, solids: Solids) -> Iterator[tuple[Floats, _Hits]]:
        """After the colours that their owners count in."""
        solids = seen(solids, self._fine * np.eye(3), -self._fine * np.append(self.corner, self._depth))
        sizes = length(solids["axes"])
        solids["axes"] *= np.maximum(1, _THINNEST / np.maximum(sizes, 1e-300))
        whole = abs(np.linalg.det(solids["axes"])) > 1e-6 * np.maximum(sizes, _THINNEST).prod(axis=1)[:, 0]
        for groups, some in by_form(solids[whole & (sizes.min(axis=1)[:, 0] > 1e-6) & (sizes.max(axis=1)[:, 0] < 1e7)]):
            owners, rows, firsts, counts = self._spans(groups, some)
            quadrics = _quadrics(groups, some["axes"])
            cuts = np.searchsorted(counts.cumsum(), np.arange(_AT_ONCE, counts.sum(), _AT_ONCE))
            for part in np.split(np.arange(len(counts)), cuts):
                yield some["colour"], self._cast(some, quadrics, owners[part], rows[part], firsts[part], counts[part])

    def _spans(self, groups: list[slice], solids: Solids) -> tuple[Indices, Indices, Indices, Indices]:
        """Runs of samples that cover them: each one's owner, row, first column and length.

        A solid lies within a strip along each of its axes, so a slanting rod costs no more than a level one.
        """
        flat, (x, y) = solids["axes"][..., :2], solids["centre"][:, :2].T
        tall = reach(groups, flat[..., 1:])[:, 0]
        low, high = np.ceil(np.clip([y - tall - 0.5, y + tall - 0.5], 0, self.height)).astype(np.intp)
        owners, rows = np.repeat(np.arange(len(solids)), high - low), _counted(low, high - low)
        slants = np.vstack([flat[..., 0].T / np.where(abs(flat[..., 1]) < 1e-6, np.inf, flat[..., 1]).T, 0 * x])
        halves = reach(groups, flat[..., :1] - flat[..., 1:] * slants.T[:, None]).T[:, owners]
        middles = x[owners] - 0.5 + slants[:, owners] * (rows + 0.5 - y[owners])
        ends = (middles - halves).max(axis=0), (middles + halves).min(axis=0)
        firsts, lasts = np.ceil(np.clip(ends, 0, self.width)).astype(np.intp)
        return owners, rows, firsts, np.maximum(lasts - firsts, 0)

    def _cast(
        self, solids: Solids, quadrics: _Singles, owners: Indices, rows: Indices, firsts: Indices, counts: Indices
    ) -> _Hits:
        """A line of sight is inside the solid from where it has entered the last quadric until it leaves the first."""
        columns = _counted(firsts, counts)
        x, y, z = (solids["centre"][owners] - (0.5, 0.5, 0)).T
        x, y, z = np.array([x, rows - y, z], dtype=np.float32).repeat(counts, axis=1)
        x = columns.astype(np.float32) - x
        front, back, normal = np.full_like(x, np.inf), np.full_like(x, -np.inf), np.zeros_like(x, shape=1)
        for xx, xy, yy, xz, yz, zz in quadrics[..., owners].repeat(counts, axis=-1):
            across, up = xx * x + xy * y, xy * x + yy * y
            inside = 1 - across * x - up * y
            half, middle = np.copysign(np.sqrt(abs(inside) / zz), inside), -(xz * x + yz * y) / zz
            normal = np.where(middle + half < front, [across + half * xz, up + half * yz, half * zz], normal)
            front, back = np.minimum(front, middle + half), np.maximum(back, middle - half)
        met = np.flatnonzero(front > back)
        places = (rows * self.width).repeat(counts) + columns
        return _Hits(places[met], owners.repeat(counts)[met], (z + front)[met], normal.take(met, axis=1))


def _counted(firsts: Indices, counts: Indices) -> Indices:
    """Ranges, one after another."""
    return np.arange(counts.sum()) + np.repeat(firsts + counts - counts.cumsum(), counts)


def _quadrics(groups: list[slice], axes: Floats) -> _Singles:
    """As (groups, 6, solids). The terms in x and y alone are those of its outline, once z is at its best."""
    inverse, found = np.linalg.inv(axes), []
    for group in groups:
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = np.einsum("nik,njk->ijn", inverse[..., group], inverse[..., group])
        zz = zz + 1e-10 * (xx + yy)  # For a face that is seen edge on.
        found.append([xx - xz * xz / zz, xy - xz * yz / zz, yy - yz * yz / zz, xz, yz, zz])
    return np.array(found, dtype=np.float32)


def _keys(colours: Floats, hits: _Hits) -> NDArray[np.uint64]:
    """Depth and then colour in one number, so that the greatest is the one that is seen."""
    first, last = hits.owner.min(initial=len(colours)), hits.owner.max(initial=0)
    table = np.full((len(colours := colours[first : last + 1]), _LEVELS, 4), 255, dtype=np.uint8)
    table[..., :3] = 255 * shades(colours, _LEVELS) + 0.5
    keys = np.empty((len(hits.place), 2), dtype="<u4")
    keys[:, 0] = table.view("<u4").take((hits.owner - first) * _LEVELS + _lit(hits.normal))
    keys[:, 1] = np.maximum(hits.depth + 2**15, 1).view(np.uint32)
    return keys.view("<u8")[:, 0]


def painted(solids: Solids, trails: Solids, window: Indices) -> Patch:
    """Within two corners. The `trails` are painted only where they pass in front of a solid."""
    sheet = _Sheet(solids, window, _FINE)
    nearest = np.zeros(sheet.height * sheet.width, dtype="<u8")
    for colours, hits in sheet.hits(solids):
        np.maximum.at(nearest, hits.place, _keys(colours, hits))
    for colours, hits in sheet.hits(trails):
        np.maximum.at(nearest, hits.place, _keys(colours, hits) * (nearest[hits.place] > 0))
    # Each sample is clear or opaque, so its colour is already multiplied by its opacity.
    image = Image.frombuffer("RGBa", (sheet.width, sheet.height), nearest.astype("<u4"), "raw", "RGBa", 0, 1)
    return Patch(sheet.corner, np.array(image.reduce(_FINE).convert("RGBA")))


def shadow(solids: Solids, window: Indices, blur: float) -> Patch:
    """Of solids that are seen from the light."""
    sheet = _Sheet(solids, window, 1, margin=round(3 * blur))
    covered = np.zeros((sheet.height, sheet.width), dtype=np.uint8)
    for _, hits in sheet.hits(solids):
        covered.ravel()[hits.place] = 255 * _SHADOW
    pixels = np.zeros((*covered.shape, 4), dtype=np.uint8)
    pixels[..., 3] = Image.fromarray(covered).filter(ImageFilter.GaussianBlur(float(blur)))
    return Patch(sheet.corner, pixels)

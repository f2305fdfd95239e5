"""Write RGBA frames to a GIF as they come. Each holds only the pixels that have changed."""

import struct
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image, ImageFile

from linkwork.arrays import Floats, Pixels
from linkwork.draw.scene.space import raster

# A GIF's delays are whole hundredths of a second, and players stretch a delay of one to ten.
_SHORTEST_DELAY = 2
_UNCHANGED = 255  # The palette's transparent entry.
_MOST_WAITING = 32  # Frames, for their turn to be compressed.
_NONE = np.empty((0, 3))


def ticks_for(duration: float, fps: float) -> NDArray[np.int64]:
    """When each frame begins and the last one ends, in hundredths. Rounding these, not the delays, keeps time."""
    total = max(round(100 * duration), _SHORTEST_DELAY)
    frames = int(np.clip(round(duration * fps), 1, total // _SHORTEST_DELAY))
    return np.arange(frames + 1) * total // frames


def _some(colours: Floats, most: int) -> Floats:
    return colours[np.linspace(0, len(colours) - 1, most).astype(int)] if len(colours) > most else colours


def _faded(colours: Floats, entries: int) -> Floats:
    strengths = np.linspace(0, 1, min(24, entries // len(colours)) + 1)[1:, None, None]
    return (1 - strengths * (1 - colours[:, :3])).reshape(-1, 3)


class _Palette:
    """The greys; each colour fading to white, as smoothed edges and faint trails need it; and each solid's shades."""

    def __init__(self, colours: Floats, solids: Floats) -> None:
        greys = np.repeat(np.linspace(1, 0, 64 if len(solids) else 32)[:, None], 3, axis=1)
        if len(solids):
            solids = _some(solids[np.ptp(solids, axis=1) > 0], 20)
            lit = raster.shades(solids, min(32, 130 // max(len(solids), 1))).reshape(-1, 3)
            pale = np.unique(np.vstack([_some(colours, 12)[:, :3], _some(solids, 6)]), axis=0)
            shades = np.vstack([lit, _faded(pale, 190 - len(lit))])
        else:
            shades = _faded(_some(colours, 20), 220)
        shades = shades[shades.min(axis=1) < 0.95]  # Colours are matched coarsely, and white must stay white.
        self.entries = np.round(255 * np.vstack([greys, shades]))
        # For each colour of six bits a channel, its nearest entry once that has been needed.
        self._nearest = np.full(1 << 18, _UNCHANGED, dtype=np.uint8)

    def indices(self, pixels: NDArray[np.uint32]) -> Pixels:
        keys = (pixels >> 2 & 0x3F) | (pixels >> 4 & 0xFC0) | (pixels >> 6 & 0x3F000)
        found = self._nearest[keys]
        if len(new := keys[found == _UNCHANGED]):
            new = np.unique(new)
            colours = (new[:, None] >> (0, 6, 12) & 0x3F) * 4 + 1.5
            self._nearest[new] = ((self.entries**2).sum(axis=1) - 2 * colours @ self.entries.T).argmin(axis=1)
            found = self._nearest[keys]
        return found


class _Screen:
    """What a player is showing."""

    def __init__(self, palette: _Palette, first: Pixels) -> None:
        self._palette, self._shape = palette, first.shape[:2]
        self._pixels = ~first.view("<u4").ravel()
        self._indices = np.full(len(self._pixels), _UNCHANGED, dtype=np.uint8)

    def patch(self, frame: Pixels) -> tuple[tuple[int, int], Pixels]:
        """The smallest box that turns it into this frame, after its left and top."""
        pixels = frame.view("<u4").ravel()
        places = np.flatnonzero(pixels != self._pixels)
        self._pixels[places] = colours = pixels[places]
        indices = self._palette.indices(colours)
        if not (differs := indices != self._indices[places]).any():
            return (0, 0), np.full((1, 1), _UNCHANGED, dtype=np.uint8)
        places, indices = places[differs], indices[differs]
        self._indices[places] = indices
        rows, columns = np.divmod(places, self._shape[1])
        left, top = int(columns.min()), int(rows[0])
        box = np.full((rows[-1] + 1 - top, columns.max() + 1 - left), _UNCHANGED, dtype=np.uint8)
        box[rows - top, columns - left] = indices
        return (left, top), box


def _header(size: tuple[int, int], palette: _Palette) -> list[bytes]:
    image = Image.new("P", size)
    image.putpalette(np.resize(palette.entries, (256, 3)).astype(np.uint8).tobytes())
    return GifImagePlugin.getheader(image, info={"loop": 0, "optimize": False})[0]


def _write_frame(file: BinaryIO, corner: tuple[int, int], box: Pixels, delay: int) -> None:
    """Pillow lets other threads run only while it encodes straight to a file, which its GIF writer does not offer."""
    image = Image.fromarray(box)
    keep_with_transparency = 0b101
    file.write(struct.pack("<3sBHBx", b"!\xf9\x04", keep_with_transparency, delay, _UNCHANGED))
    file.write(struct.pack("<c4HxB", b",", *corner, *image.size, 8))
    image.encoderconfig = 8, False
    ImageFile._save(image, file, [("gif", (0, 0, *image.size), 0, "L")])  # type: ignore[list-item]
    file.write(b"\0")


def write_gif(
    path: Path, frames: Iterable[Pixels], ticks: NDArray[np.int64], colours: Floats, solids: Floats = _NONE
) -> None:
    """A frame is compressed on another thread while the next is drawn. Its own memory may then be used again."""
    palette, screen, waiting = _Palette(colours, solids), None, deque[Future[None]]()
    with path.open("wb", buffering=0) as file, ThreadPoolExecutor(1) as compressor:
        for frame, delay in zip(frames, np.diff(ticks).tolist(), strict=True):
            if screen is None:
                screen = _Screen(palette, frame)
                file.writelines(_header((frame.shape[1], frame.shape[0]), palette))
            waiting.append(compressor.submit(_write_frame, file, *screen.patch(frame), delay))
            if len(waiting) > _MOST_WAITING:
                waiting.popleft().result()
        for each in waiting:
            each.result()
        file.write(b";")

"""Write RGBA frames to GIF or MP4 as they come, so that a long animation takes no more memory than a short one."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from linkwork.arrays import Floats, Pixels

# A GIF's delays are whole hundredths of a second, and players stretch a delay of one to ten.
_SHORTEST_DELAY = 2


def gif_ticks(duration: float, fps: float) -> NDArray[np.int64]:
    """When each frame begins and the last one ends, in hundredths. Rounding these, not the delays, keeps time."""
    total = max(round(100 * duration), _SHORTEST_DELAY)
    frames = int(np.clip(round(duration * fps), 1, total // _SHORTEST_DELAY))
    return np.arange(frames + 1) * total // frames


def _palette(colours: Floats) -> Image.Image:
    """Each colour fading to white, as smoothed edges and faint trails need it, and the greys."""
    if len(colours) > 20:
        colours = colours[np.linspace(0, len(colours) - 1, 20).astype(int)]
    strengths = np.linspace(0, 1, min(24, 220 // len(colours)) + 1)[1:, None, None]
    shades = (1 - strengths * (1 - colours[:, :3])).reshape(-1, 3)
    shades = shades[shades.min(axis=1) < 0.95]  # Pillow matches coarsely, and would take a paler one for white.
    greys = np.repeat(np.linspace(1, 0, 32)[:, None], 3, axis=1)
    image = Image.new("P", (1, 1))
    image.putpalette(np.round(255 * np.vstack([greys, shades])).astype(np.uint8).tobytes())
    return image


def _changed(frame: Pixels, before: Pixels) -> tuple[slice, slice]:
    """The smallest box, of at least one pixel, outside which two frames are the same."""
    differs = frame.view(np.uint32)[..., 0] != before.view(np.uint32)[..., 0]
    rows, columns = (np.flatnonzero(differs.any(axis=axis)) for axis in (1, 0))
    return (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)) if rows.size else (slice(0, 1),) * 2


def write_gif(path: Path, frames: Iterable[Pixels], ticks: NDArray[np.int64], colours: Floats) -> None:
    palette, before = _palette(colours), None
    with path.open("wb") as file:
        for frame, delay in zip(frames, np.diff(ticks), strict=True):
            rows, columns = (slice(0, None),) * 2 if before is None else _changed(frame, before)
            patch = Image.fromarray(frame[rows, columns]).convert("RGB")
            image = patch.quantize(palette=palette, dither=Image.Dither.NONE)
            if before is None:
                file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0, "optimize": False})[0])
            corner = (int(columns.start), int(rows.start))
            file.writelines(GifImagePlugin.getdata(image, corner, duration=10 * int(delay), disposal=1))
            before = frame
        file.write(b";")


def write_mp4(path: Path, frames: Iterable[Pixels], size: tuple[int, int], fps: float) -> None:
    import imageio_ffmpeg

    writer = imageio_ffmpeg.write_frames(
        str(path.absolute()), size, pix_fmt_in="rgba", fps=fps, quality=8, macro_block_size=2
    )
    try:
        writer.send(None)
        for frame in frames:
            writer.send(frame)
    finally:
        writer.close()

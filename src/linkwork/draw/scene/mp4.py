"""Write RGBA frames to an MP4 as they come, so that a long animation takes no more memory than a short one."""

from collections.abc import Iterable
from pathlib import Path

from linkwork.arrays import Pixels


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

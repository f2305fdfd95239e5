"""The limits of pictures, and an animation's speed. They need no Matplotlib, so a command can check them first."""

import importlib.util

from linkwork.errors import InputError, positive, require_known

MOST_RUNS, MOST_FRAMES, LONGEST_FRAME = 5000, 20_000, 300
# A run that lasts between these many seconds plays in real time. Any other is fitted into _FITTED seconds.
_REAL_TIME, _FITTED = (0.1, 60.0), 10.0


def natural_speed(span: float) -> float:
    return 1.0 if _REAL_TIME[0] <= span <= _REAL_TIME[1] or not span else span / _FITTED


def check_animation(suffix: str, span: float, fps: float, speed: float | None) -> float:
    """Refuse an animation that cannot be made, or return its speed."""
    require_known("animation format", [suffix], [".gif", ".mp4"], key="format")
    if suffix == ".mp4" and not importlib.util.find_spec("imageio_ffmpeg"):
        raise InputError('MP4 needs an extra. In the linkwork folder, run: pip install ".[mp4]"', key="format")
    if positive("fps", fps) * LONGEST_FRAME < 1:
        raise InputError.of("fps", f"must give a frame at least every {LONGEST_FRAME} s, but is {fps:g}.")
    speed = natural_speed(span) if speed is None else speed
    frames = span / positive("speed", speed) * fps
    if frames > MOST_FRAMES:
        message = f"the animation would have {frames:,.0f} frames, and the limit is {MOST_FRAMES:,}. Raise its speed."
        raise InputError(message, key="speed")
    return speed

"""A font for Japanese labels. Matplotlib's own settings are left as the user has them."""

import contextlib
import functools
import re

from matplotlib.artist import Artist
from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.text import Text

_JAPANESE = ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "IPAexGothic", "IPAGothic")
_SIGNS = re.compile("[\u3000-\u9fff\uff00-\uffef]")


@functools.cache
def japanese_font() -> str | None:
    """Matplotlib lists the fonts once, so one that was installed later is looked for in the system's folders."""
    known = {font.fname for font in fontManager.ttflist}
    for path in set(findSystemFonts()) - known:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    return next((name for name in _JAPANESE if name in fontManager.get_font_names()), None)


def add_fallback(artist: Artist) -> None:
    """To each of its texts that needs one, if one is installed."""
    for text in artist.findobj(Text):
        if _SIGNS.search(text.get_text()) and (font := japanese_font()):
            text.set_fontfamily([*text.get_fontfamily(), font])

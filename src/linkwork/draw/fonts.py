"""Fonts for the characters that a text's own font lacks. Matplotlib's settings are left as the user has them."""

import contextlib
import functools
import unicodedata
import warnings
from collections.abc import Iterable

from matplotlib.artist import Artist
from matplotlib.font_manager import FontEntry, FontProperties, findSystemFonts, fontManager, get_font
from matplotlib.text import Text

from linkwork.errors import warn

# These come first, since a Chinese font draws some kanji in other forms.
_JAPANESE = ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "IPAexGothic", "IPAGothic")
# Unicode has no such character. A font that claims to have it only draws boxes.
_UNASSIGNED = "\u0378"
_advised: set[str] = set()


@functools.cache
def _installed() -> list[FontEntry]:
    """Matplotlib lists the fonts once, so one that was installed later is looked for in the system's folders."""
    known = {font.fname for font in fontManager.ttflist}
    for path in set(findSystemFonts()) - known:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    rank = {name: place for place, name in enumerate(_JAPANESE)}
    return sorted(fontManager.ttflist, key=lambda font: (rank.get(font.name, len(rank)), font.name))


def _drawn_by(path: str, characters: frozenset[str]) -> frozenset[str]:
    try:
        index = get_font(path).get_char_index
    except (OSError, RuntimeError):  # It is damaged, or has been removed since it was listed.
        return frozenset()
    return frozenset(() if index(ord(_UNASSIGNED)) else (each for each in characters if index(ord(each))))


def _lacking(characters: frozenset[str], families: Iterable[str]) -> frozenset[str]:
    for family in families:
        with contextlib.suppress(ValueError):  # A family that is not installed.
            path = fontManager.findfont(FontProperties(family=[family]), fallback_to_default=False)
            characters -= _drawn_by(path, characters)
    return characters


@functools.lru_cache(maxsize=256)
def _fallbacks(characters: frozenset[str]) -> tuple[str, ...]:
    """One family that has them all, so that a word is in one style; or else as many as it takes."""
    families, left = [], characters
    for font in _installed():
        if not _drawn_by(font.fname, characters):
            continue
        if not (lacking := _lacking(characters, [font.name])):
            return (font.name,)
        if left - lacking:
            families.append(font.name)
            left &= lacking
    return tuple(families)


def _advise(missing: frozenset[str]) -> None:
    """Once, and in place of Matplotlib's warning for each character at each drawing."""
    for each in missing:
        warnings.filterwarnings("ignore", f"Glyph {ord(each)} .* missing from")
    if new := missing - _advised:
        _advised.update(new)
        warn(
            f'no installed font has the characters "{"".join(sorted(new)):.20}", so they are drawn as boxes. '
            "Install one that has, such as Noto Sans CJK for Japanese (on Debian and Ubuntu, fonts-noto-cjk)."
        )


def add_fallback(artist: Artist) -> None:
    """To each of its texts that needs one."""
    missing = frozenset[str]()
    for text in artist.findobj(Text):
        unusual = (each for each in text.get_text() if not each.isascii() and unicodedata.category(each) != "Cf")
        if (characters := frozenset(unusual)) and (lacking := _lacking(characters, text.get_fontfamily())):
            text.set_fontfamily([*text.get_fontfamily(), *_fallbacks(lacking)])
            missing |= _lacking(characters, text.get_fontfamily())
    _advise(missing)

"""Labels in any script, with fonts that are made here, so that it does not matter which are installed."""

import warnings

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import get_data_path, rcParams
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from PIL import Image

import linkwork as lw
from linkwork.draw import fonts

DECAY = lw.ode({"x": "-x"})


def solid_font(path, characters):
    """Each character is a black square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "square"))
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "square"], (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves Matplotlib's own fonts, and those that the test installs."""
    files = []
    monkeypatch.setattr(fontManager, "ttflist", [each for each in fontManager.ttflist if get_data_path() in each.fname])
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: files)
    monkeypatch.setattr(fonts, "_advised", set())
    caches = (fonts._installed, fonts._fallbacks, fontManager._findfont_cached)
    for cache in caches:
        cache.cache_clear()
    yield lambda name, characters: files.append(solid_font(tmp_path / f"{name}.ttf", characters))
    for cache in caches:
        cache.cache_clear()


def draw(folder, title):
    """Return the plot, and the warnings from it and from an animation."""
    run = lw.simulate(DECAY, [1], until=0.1)
    stopped = lw.simulate(DECAY, [1], until=0.1, events=lw.Event("x - 0.99", stop=True, name=title))
    with warnings.catch_warnings(record=True, action="always") as caught:
        figure = lw.plot([run, run], folder / "a.png", title=title, labels=[title, "θ₂"])
        lw.animate([run, stopped], folder / "a.gif", title=title, labels=[title, "b"], side_by_side=True)
    return figure, [str(each.message) for each in caught]


def families(figure, title):
    return next(text.get_fontfamily() for text in figure.findobj(Text) if text.get_text() == title)[1:]


@pytest.mark.parametrize("title", ["竿燈の傾き", "진자운동", "ลกตม"])
def test_any_installed_font_that_has_the_characters_draws_them(install, tmp_path, title):
    install("A Part", title[0])
    install("Little Known", title)
    before = list(rcParams["font.family"])
    figure, warned = draw(tmp_path, title)
    assert (families(figure, title), warned, rcParams["font.family"]) == (["Little Known"], [], before)
    with Image.open(tmp_path / "a.png") as picture:
        black = (np.array(picture.convert("L"))[:40] < 128).sum()
    assert black == pytest.approx(len(title) * (0.9 * 14 * 130 / 72) ** 2, rel=0.1)  # Squares of 14 points, at 130 dpi.


def test_a_japanese_font_comes_first_and_another_fills_its_gaps(install, tmp_path):
    install("A Chinese One", "傾진")
    install("Meiryo", "傾き")
    assert families(draw(tmp_path, "傾")[0], "傾") == ["Meiryo"]
    figure, warned = draw(tmp_path, "傾き진")
    assert (families(figure, "傾き진"), warned) == (["Meiryo", "A Chinese One"], [])


def test_without_a_font_there_is_one_line_of_advice(install, tmp_path):
    [advice] = draw(tmp_path, "振り子")[1]
    assert 'no installed font has the characters "り子振"' in advice
    assert "fonts-noto-cjk" in advice

import base64
import warnings

import numpy as np
import pytest
from matplotlib import rcParams

import linkwork as lw
from linkwork.draw.fonts import japanese_font

DECAY = lw.ode({"x": "-k*x"}, params={"k": 2})


def test_results_become_frames():
    frame = lw.simulate(DECAY, [1], until=1, every=0.25).to_frame()
    assert frame["x"].to_numpy() == pytest.approx(np.exp(-2 * frame.index.to_numpy()), rel=1e-5)
    timed = lw.ensemble(DECAY, [1], times=[0.5, 1], params={"k": [1, 3]}).to_frame(["x", "k"])
    assert timed.loc[1, 0.5].tolist() == pytest.approx([np.exp(-1.5), 3], rel=1e-5)
    assert lw.ensemble(DECAY, [[1], [2]], until=1).to_frame().loc[1, 1.0]["x"] == pytest.approx(
        2 * np.exp(-2), rel=1e-5
    )


def test_tables_show_values_and_keep_names_as_text():
    arm = lw.chain([lw.Link.point(length=0.625, mass=1, name="<b>")])
    assert "<td>&lt;b&gt;.length</td><td>0.625</td><td>m</td>" in arm._repr_html_()
    assert "<td>x</td><td>1</td><td>0.135335</td>" in lw.simulate(DECAY, [1], until=1)._repr_html_()
    assert "2 members" in lw.ensemble(DECAY, [[1], [2]], until=1)._repr_html_()


def test_an_animation_plays_inline(tmp_path):
    path = lw.animate(lw.simulate(DECAY, [1], until=0.2), tmp_path / "a.gif")
    assert path == tmp_path / "a.gif"
    assert base64.b64encode(path.read_bytes()).decode() in path._repr_html_()


def test_japanese_labels_have_their_glyphs(tmp_path):
    if not japanese_font():
        pytest.skip("no Japanese font is installed: sudo apt install fonts-ipafont-gothic")
    run, fonts = lw.simulate(DECAY, [1], until=0.2), list(rcParams["font.family"])
    stopped = lw.simulate(DECAY, [1], until=0.2, events=lw.Event("x - 0.9", stop=True, name="転倒"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        lw.plot([run, run], tmp_path / "a.png", title="竿燈の傾き", labels=["大若", "中若"])
        lw.animate([run, stopped], tmp_path / "a.gif", title="二重振り子", labels=["甲", "乙"], side_by_side=True)
    assert not [each for each in caught if "Glyph" in str(each.message)]
    assert rcParams["font.family"] == fonts

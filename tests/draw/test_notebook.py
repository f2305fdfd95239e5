import base64

import numpy as np
import pytest

import linkwork as lw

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


CELLS = {
    "set-up": "import linkwork as lw; run = lw.simulate(lw.ode({'x': '-x'}), [1], until=1)",
    "saved": "lw.plot(run, 'a.png')",
    "value": "lw.plot(run)",
    "assigned": "figure = lw.plot(run)",
    "again": "figure",
    "shown": "from matplotlib import pyplot; lw.plot(run); pyplot.show()",
    "two": "lw.plot(run); lw.plot(run)",
    "displayed": "display(figure := lw.plot(run)); print(pyplot.gcf() is figure); pyplot.close()",
    "bar": "lw.solve.backends.progress._PATIENCE = 0; film = lw.animate(run, 'a.gif')",
    "no bar": "film = lw.animate(run, 'a.gif', progress=False)",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """Of each cell, in a real kernel."""
    nbclient, nbformat, _ = map(pytest.importorskip, ("nbclient", "nbformat", "ipykernel"))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS.values()])
    folder = str(tmp_path_factory.mktemp("notebook"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        patch.setenv("IPYTHONDIR", folder)
        nbclient.NotebookClient(notebook, timeout=200, resources={"metadata": {"path": folder}}).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def test_a_notebook_shows_each_plot_once(outputs):
    pictures = {name: sum("image/png" in each.get("data", ()) for each in outputs[name]) for name in CELLS}
    once = dict.fromkeys(["saved", "value", "assigned", "again", "shown", "displayed"], 1)
    assert pictures == once | {"two": 2, "set-up": 0, "bar": 0, "no bar": 0}
    assert outputs["displayed"][-1].text == "True\n"


def test_a_notebook_shows_one_bar_and_no_warning(outputs):
    [bar] = outputs["bar"]
    assert '<progress value="1.000"' in bar.data["text/html"]
    assert (bar.data["text/plain"], outputs["no bar"]) == ("Drawing 100%", [])

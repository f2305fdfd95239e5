import numpy as np
import pytest

from linkwork.files.writing import write_csv


@pytest.mark.parametrize("rare", [-0.0, 5e-324, 1e22, np.nan, -np.inf])
def test_every_number_reads_back_exactly(rare, tmp_path):
    rows = np.random.default_rng(0).integers(-(2**62), 2**62, (4500, 3)).view(float)
    rows[~np.isfinite(rows)], rows[3000] = 1, rare
    write_csv(tmp_path / "a.csv", ["t", "角度", "a,b"], rows[:, ::-1])
    heading, *lines = (tmp_path / "a.csv").read_text(encoding="utf-8").splitlines()
    assert heading == 't,角度,"a,b"'
    assert np.array([list(map(float, line.split(",")))[::-1] for line in lines]).tobytes() == rows.tobytes()

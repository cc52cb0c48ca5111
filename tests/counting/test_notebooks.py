import pickle
import sys

import numpy as np
import pandas as pd
import pytest

import wheatdet
from tests.helpers import field, write_field, write_text


def test_a_result_draws_its_heads(demo_model, tmp_path):
    image, model = field()[0], wheatdet.load(demo_model)
    image.save(tmp_path / "a.png")
    pixels = np.array(image)
    results = [model.count(tmp_path / "a.png"), pickle.loads(pickle.dumps(model.count(pixels)))]
    pixels[:] = 0
    for result in results:
        changed = (np.asarray(result.plot()) != np.asarray(image)).any(axis=2)
        x1, y1, x2, _ = result.boxes.T
        assert changed[(y1 + 1).astype(int), ((x1 + x2) / 2).astype(int)].all()
        assert changed.mean() < 0.05
        assert f"{result.count} heads" in result._repr_html_()
        assert len(result.to_pandas()) == result.count
    (tmp_path / "a.png").unlink()
    assert results[0]._repr_html_() is None


def test_rows_go_into_pandas_as_the_tables_have_them(demo_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2):
        write_field(tmp_path / f"in/A{seed}.jpg", seed=seed)
    write_text(tmp_path / "layout.csv", "plot", "A1", "A2", "A3")
    model = wheatdet.load(demo_model)
    job = model.count("in", gsd_mm=0.3, plots="layout.csv", out="out")
    frames = [job.to_pandas(), wheatdet.report("out").to_pandas("plots")]
    for frame, name in zip(frames, ("counts", "plots"), strict=True):
        written = pd.read_csv(f"out/{name}.csv")
        assert list(frame) == list(written)
        figures = ["heads", "area_m2", "heads_per_m2"]
        np.testing.assert_allclose(frame[figures].astype(float), written[figures], rtol=1e-5)
    assert model.count("in").to_pandas().heads.tolist() == frames[0].heads.tolist()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(wheatdet.UserError, match="pip install pandas"):
        job.to_pandas()


def test_a_photo_alone_has_the_same_heads_as_among_others(tmp_path):
    for seed in range(2):
        field(seed=seed)[0].save(tmp_path / f"{seed}.jpg")
    model = wheatdet.load()
    for path, among_others in model.count(tmp_path).items():
        alone = model.count(path).candidates
        assert len(alone) and np.array_equal(alone.scores, among_others.candidates.scores)
        assert np.array_equal(alone.boxes, among_others.candidates.boxes)


def test_a_list_of_arrays_is_refused():
    with pytest.raises(wheatdet.UserError, match="one PIL image or array"):
        wheatdet.load("fast").count([np.zeros((64, 64, 3), np.uint8)] * 2)

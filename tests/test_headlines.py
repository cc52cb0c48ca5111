import json
import re

from benchmarks import headlines
from wheatdet.models.model_file import BUNDLED, read_model

README = headlines.README.read_text("utf-8")


def test_the_readme_s_figures_are_those_that_the_benchmarks_recorded():
    assert headlines.updated(README) == README, "run python -m benchmarks.headlines"
    before, _, after = README.split(headlines.MARK)
    assert not re.findall(r"\d%|\d times", before + after)


def test_they_were_measured_on_the_models_that_ship():
    figures = json.loads(headlines.FIGURES.read_text())
    for name in BUNDLED:
        assert {x["model"] for x in figures[name].values()} == {read_model(name).fingerprint()}

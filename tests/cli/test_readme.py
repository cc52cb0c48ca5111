"""The README's commands, run from a built wheel in a folder far from the checkout."""

import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import numpy as np

from tests.helpers import finish, rows, start, write_field
from tests.jobs.test_mosaics import write_plots, write_raster
from tests.shared import REPOSITORY

# The README's budgets are for real work, and its default backbone is a download.
SHORTER = ["epochs=1", "data.crops_per_image=1", "augment.size=96", "model.pretrained=false"]


def unpacked_wheel(folder):
    source = folder / "source"
    ignore = shutil.ignore_patterns("__pycache__")
    for name in ("wheatdet", "configs"):
        shutil.copytree(REPOSITORY / name, source / name, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(REPOSITORY / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_readme_s_commands(tmp_path, demo):
    site = unpacked_wheel(tmp_path)
    for kind in ("wheatdet", "configs"):
        shipped = site / ("wheatdet" if kind == "wheatdet" else "wheatdet/configs")
        files = [x.relative_to(REPOSITORY / kind) for x in (REPOSITORY / kind).rglob("*.*")]
        assert not [x for x in files if x.suffix != ".pyc" and not (shipped / x).exists()]

    work = tmp_path / "work"
    for seed in range(4):
        write_field(work / f"photos/{seed}.jpg", seed=seed)
    write_raster(work / "trial.tif")
    write_plots(work / "plots.geojson", [(0, 0, 900, 900)])
    shutil.copytree(demo, work / "my_labels")
    shutil.copytree(
        demo,
        work / "corrected",
        ignore=lambda _, names: [x for x in names if "_train" in x and x.endswith(".csv")],
    )
    (work / "corrected/competition_val.csv").rename(work / "corrected/labels.csv")

    readme = (REPOSITORY / "README.md").read_text()
    commands = re.findall(r"^wheatdet (.*?)(?: +#.*)?$", readme, re.MULTILINE)
    assert len(commands) >= 6
    for command in commands:
        words = shlex.split(command) + SHORTER * command.startswith("train")
        finish(start(*words, cwd=work, env={"PYTHONPATH": str(site)}))
    assert len(rows(work / "results/counts.csv")) == 4
    assert np.isclose(float(rows(work / "trial/plots.csv")[0]["area_m2"]), 0.27**2, rtol=0.01)

    code = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1].replace(
        "plot.jpg", "photos/0.jpg"
    )
    (work / "example.py").write_text(f"{code}\nprint(wheatdet.__file__)")
    assert str(site) in finish(start(module="example", cwd=work, env={"PYTHONPATH": str(site)}))

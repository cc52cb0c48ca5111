import json
import os
import time

import pytest
from PIL import Image

from tests.helpers import finish, rows, start, torchrun, write_field

TABLES = ("counts.csv", "detections.csv")


def test_tables_and_overlays(count, tmp_path):
    truth = [
        write_field(tmp_path / "in" / folder / "x.jpg", heads=n)
        for folder, n in (("a", 4), ("b", 9))
    ]
    count("in", "in/a/x.jpg", "--area-m2", 0.025, "--overlays", out="in/out")
    assert (
        (tmp_path / "in/out/counts.csv")
        .read_text()
        .startswith("image,heads,area_m2,heads_per_m2,scale,status,note,model_heads,checked,")
    )
    table, boxes = rows("in/out/counts.csv"), rows("in/out/detections.csv")
    assert [(x["image"], int(x["heads"])) for x in table] == [
        ("in/a/x.jpg", len(truth[0])),
        ("in/b/x.jpg", len(truth[1])),
    ]
    assert float(table[0]["heads_per_m2"]) == pytest.approx(len(truth[0]) / 0.025)
    assert len(boxes) == sum(map(len, truth)) and all(
        0 <= float(x["x1"]) < float(x["x2"]) <= 512 for x in boxes
    )
    assert len(list((tmp_path / "in/out/overlays").iterdir())) == 2

    assert "--overwrite" in count("in", out="in/out", status=2)
    assert rows("in/out/counts.csv") == table
    count("in", "--overwrite", out="in/out")  # the overlays inside are not photos to count
    assert [x["heads_per_m2"] for x in rows("in/out/counts.csv")] == ["", ""]


def test_bad_files_fail_alone(count, tmp_path):
    truth = write_field(good := tmp_path / "in" / "good.jpg")
    for name, data in (
        ("cut.jpg", good.read_bytes()[:9000]),
        ("empty.png", b""),
        ("text.tif", b"x"),
        ("raw.nef", b"x"),
        ("good.nef", b"x"),
    ):
        good.with_name(name).write_bytes(data)
    count("in", status=1)
    table = {x["image"][3:]: (x["heads"], x["status"]) for x in rows("out/counts.csv")}
    assert table.pop("good.jpg") == (str(len(truth)), "ok")
    assert table == dict.fromkeys(("cut.jpg", "empty.png", "raw.nef", "text.tif"), ("", "failed"))


def test_names_stay_text(count, tmp_path):
    for name in ("=1+1.jpg", "<b>.jpg"):
        write_field(tmp_path / name)
    (tmp_path / "@bad.jpg").touch()
    (tmp_path / "p.csv").write_text("image,plot,=x\n=1+1.jpg,=2+2,-3\n<b>.jpg,<i>,@a\n")
    count(".", "--plots", "p.csv", status=1)
    assert [x["image"] for x in rows("out/counts.csv")] == ["<b>.jpg", "./=1+1.jpg", "./@bad.jpg"]
    assert rows("out/counts.csv")[2]["note"].startswith("'@")
    assert [(x["plot"], x["'=x"]) for x in rows("out/plots.csv")] == [
        ("'=2+2", "-3"),
        ("<i>", "'@a"),
    ]
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;.jpg" in page and "<b>.jpg" not in page and "<i>" not in page
    assert (
        "visible heads" in page and "http" not in page.replace("http-equiv", "").split("base64")[0]
    )


def test_plots_of_photos(count, tmp_path):
    heads = [len(write_field(tmp_path / "in" / f"{i}.jpg", seed=i)) for i in range(4)]
    (tmp_path / "p.csv").write_text(
        "Image;Plot;gsd_mm;area_m2;line\n0.jpg;007;0,3;;A\n1;007;;0,025;A\n"
        "2.jpg;8;;;B\n3.jpg;9;0,3;;C\ngone.jpg;9;0,3;;C\nlost.jpg;10;;;D\n"
    )
    count("in", "--plots", "p.csv")
    first, unscaled, partial, lost = rows("out/plots.csv")
    assert list(first)[:9] == [
        "plot",
        "line",
        "date",
        "photos",
        "heads",
        "area_m2",
        "heads_per_m2",
        "coverage",
        "status",
    ]
    assert (first["plot"], first["line"], int(first["heads"])) == ("007", "A", sum(heads[:2]))
    inside = [float(x["heads_per_m2"]) * float(x["area_m2"]) for x in rows("out/counts.csv")[:2]]
    assert sum(heads[:2]) - 1 < sum(inside) <= sum(heads[:2])  # the frame cuts a few
    assert float(first["heads_per_m2"]) == pytest.approx(
        sum(inside) / (0.025 + 0.1536**2), rel=1e-5
    )
    assert (unscaled["heads"], unscaled["heads_per_m2"]) == (str(heads[2]), "")
    assert (partial["coverage"], partial["status"]) == ("0.5", "review")
    assert (lost["heads"], lost["status"]) == ("", "failed")


@pytest.mark.parametrize(
    ("table", "message"),
    [("x.jpg,1", "could be"), ("a/x.jpg,1\na/x.jpg,2", "already in row 2"), ("y.jpg,1", "none of")],
)
def test_doubtful_plot_tables(count, tmp_path, table, message):
    for folder in "ab":
        write_field(tmp_path / folder / "x.jpg")
    (tmp_path / "p.csv").write_text(f"image,plot\n{table}\n")
    assert message in count("a", "b", "--plots", "p.csv", status=2)


def test_the_plot_table_is_never_replaced(count, tmp_path):
    write_field(tmp_path / "x.jpg")
    (tmp_path / "plots.csv").write_text("image,plot\nx.jpg,1\n")
    assert "would replace" in count(".", "--plots", "plots.csv", "--overwrite", out=".", status=2)


def test_submissions(count, tmp_path):
    truth = write_field(tmp_path / "in" / "a.jpg")
    Image.new("RGB", (256, 256), (74, 56, 40)).save(tmp_path / "in" / "b.png")
    (tmp_path / "sample.csv").write_text("image_name,PredString,domain\na,,4\nb,,7\n")
    coco = {
        "images": [{"file_name": x, "id": i} for i, x in ((8, "a.jpg"), (9, "b.png"))],
        "categories": [{"id": 3}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    count("in", "--submission", "kaggle", out="k")
    count("in", "--submission", "aicrowd", "--template", "sample.csv", out="a")
    count("in", "--submission", "coco", "--template", "coco.json", out="c")
    x1, y1, x2, y2, score = map(float, list(rows("k/detections.csv")[0].values())[1:])

    some, none = rows("k/submission.csv")
    values = [float(x) for x in some["PredictionString"].split()]
    assert len(values) == 5 * len(truth) and none == {"image_id": "b", "PredictionString": ""}
    assert values[:5] == pytest.approx([score, x1, y1, x2 - x1, y2 - y1], abs=1)
    some, none = rows("a/submission.csv")
    assert [float(x) for x in some["PredString"].split(";")[0].split()] == pytest.approx(
        [x1, y1, x2, y2], abs=1
    )
    assert none == {"image_name": "b", "PredString": "no_box", "domain": "7"}
    first = json.loads((tmp_path / "c/coco_results.json").read_text())[0]
    assert (first["image_id"], first["category_id"]) == (8, 3)
    assert first["bbox"] == pytest.approx([x1, y1, x2 - x1, y2 - y1], abs=0.02)


def test_a_killed_job_resumes_to_the_same_tables(count, demo, demo_model, tmp_path):
    inputs = [demo / "images"]
    process = start("count", *inputs, "--model", demo_model, "--out", "out")
    while not (tmp_path / "out/counts.csv").exists() or len(rows("out/counts.csv")) < 10:
        assert process.poll() is None
        time.sleep(0.005)
    os.killpg(process.pid, 9)
    finish(process, -9)
    assert not (tmp_path / "out/report.html").exists()
    with (tmp_path / "out/.journal/0.jsonl").open("a") as journal:
        journal.write('\n["cut sh')

    assert "--resume" in count(*inputs, status=2)
    assert "threshold changed" in count(*inputs, "--resume", "--threshold", 0.9, status=2)
    count(*inputs, "--resume")
    count(*inputs, out="unbroken")
    for name in TABLES:
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()
    assert (tmp_path / "out/.journal/0.jsonl").read_text().count('"Counted"') == 72


def test_resuming_recounts_a_file_that_changed(count, tmp_path):
    write_field(tmp_path / "a.jpg", heads=3)
    count("a.jpg")
    truth = write_field(tmp_path / "a.jpg", heads=9)
    count("a.jpg", "--resume")
    assert [x["heads"] for x in rows("out/counts.csv")] == [str(len(truth))]


def test_two_processes_give_the_same_tables(count, demo, demo_model, tmp_path):
    count(demo / "images")
    finish(torchrun("wheatdet", "count", demo / "images", "--model", demo_model, "--out", "shared"))
    for name in TABLES:
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "shared" / name).read_bytes()
    lines = (tmp_path / "shared/.journal/0.jsonl").read_text()
    assert lines.count('"Counted"') == 72 and not (tmp_path / "shared/.journal/1.jsonl").exists()


def test_wildcards_that_the_shell_left(count, tmp_path):
    for seed, name in enumerate(("a.jpg", "b.jpg", "c.png")):
        write_field(tmp_path / "[2026]" / name, seed=seed)
    count("[2026]/*.jpg")
    assert [x["image"] for x in rows("out/counts.csv")] == ["[2026]/a.jpg", "[2026]/b.jpg"]

import json

import pytest
from PIL import Image, ImageEnhance

from tests.helpers import write_dataset
from wheatdet.data.labels import checks
from wheatdet.data.labels.formats import read_dataset
from wheatdet.data.labels.splits import train_and_val


@pytest.fixture
def root(tmp_path):
    return write_dataset(tmp_path / "set", side=384, heads=(6,), train=6)


def with_row(root, row):
    Image.new("RGB", (1000, 1000)).save(root / "images/x.png")
    with (root / "competition_train.csv").open("a") as file:
        file.write(f"{row},site0\n")
    return root


def faults(cli, path, status):
    return json.loads(cli("data", "check", path, "--json", status=status))["faults"]


def test_a_clean_set(cli, root, tmp_path):
    assert "No faults" in cli("data", "check", root, "--out", tmp_path / "page")
    assert (tmp_path / "page/report.html").read_text().count("<figure") == 6
    summary = json.loads(cli("data", "check", root, "--json"))
    assert (summary["format"], summary["images"], summary["domains"]) == (
        "gwhd",
        6,
        {"site0": 3, "site1": 3},
    )


@pytest.mark.parametrize(
    ("row", "kind", "status"),
    [
        ("gone.png,no_box", "missing_image", 1),
        ("x.png,50 50 20 20", "box_inverted", 1),
        ("x.png,nan 1 5 5", "box_not_finite", 1),
        ("x.png,5 5 5 50", "box_empty", 0),
        ("x.png,990 5 1020 50", "box_clipped", 0),
        ("x.png,1010 5 1020 50", "box_outside", 0),
        ("x.png,0 0 900 900", "box_giant", 0),
        ("train0.jpg,1 1 50 50", "duplicate_name", 0),
    ],
)
def test_faults_name_their_row(cli, root, row, kind, status):
    (fault,) = faults(cli, with_row(root, row), status)
    assert fault["kind"] == kind and "competition_train.csv, row 8" in fault["where"]


def test_harmless_faults_are_mended_and_disputed_images_left_out(root):
    with_row(with_row(root, "x.png,990 5 1020 50;5 5 5 50"), "train0.jpg,1 1 50 50")
    images = checks.check(read_dataset(root)).images
    assert images[-1].boxes.tolist() == [[990, 5, 1000, 50]]
    names = [image.name for part in train_and_val(images, 0.2, 0) for image in part]
    assert len(names) == 6 and "train0.jpg" not in names


def test_truncated_pixels_are_found(cli, root):
    (path := root / "images/train1.jpg").write_bytes(path.read_bytes()[:5000])
    assert [fault["kind"] for fault in faults(cli, root, 1)] == ["unreadable_image"]


def test_labels_for_another_size(cli, root):
    (root / "x.xml").write_text(
        '<annotations><image name="train0.jpg" width="768" height="768"/></annotations>'
    )
    assert [fault["kind"] for fault in faults(cli, root / "x.xml", 1)] == ["size_mismatch"]


def test_a_reworked_copy_in_another_split_is_found(cli, tmp_path):
    root = write_dataset(tmp_path, side=384, heads=(6,), train=6, val=4)
    copy = ImageEnhance.Brightness(Image.open(root / "images/train2.jpg")).enhance(1.15)
    copy.transpose(Image.Transpose.ROTATE_90).resize((400, 400)).save(
        root / "images/val1.jpg", quality=60
    )
    (fault,) = faults(cli, root, 0)
    assert fault["kind"] == "near_duplicate" and all(
        x in fault["message"] for x in ("val1", "train2")
    )


def test_every_crop_of_a_training_image_is_named_and_shown(cli, tmp_path):
    root = write_dataset(tmp_path / "set", side=384, heads=(12,), train=4, test=3)
    source = Image.open(root / "images/train2.jpg")
    for n, (x, y) in enumerate([(0, 0), (128, 96)]):
        source.crop((x, y, x + 256, y + 256)).resize((384, 384)).save(root / f"images/test{n}.jpg")
    summary = json.loads(cli("data", "check", root, "--json", "--out", tmp_path / "page"))
    page = (tmp_path / "page/report.html").read_text()
    assert len(summary["faults"]) == 2 and page.count("<figure") == 7 + 2 * 2
    for n in range(2):
        assert f"test{n}.jpg (test) shows some of the same ground as train2.jpg (train)" in page
    assert summary["leaks"][1][1]["box"] == pytest.approx([1 / 3, 1 / 4, 1, 11 / 12], abs=0.03)

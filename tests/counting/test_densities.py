"""A density is right, or it is not `ok`."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

import wheatdet
from tests.helpers import field, rows, write_field, write_text
from wheatdet.counting.cut_heads import shares_inside
from wheatdet.data.boxes import as_boxes


@pytest.fixture(scope="module")
def model(demo_model):
    return wheatdet.load(demo_model)


def test_only_a_cut_head_counts_in_part():
    boxes = as_boxes([(100, 100, 180, 180), (0, 300, 20, 380), (460, 460, 500, 500)])
    shares = shares_inside(boxes, (0, 0, 500, 500), 80)  # a cut head is taken as 86 px long
    assert shares == pytest.approx([1, 20 / 86, (40 / 86) ** 2])


def test_density_does_not_depend_on_the_frame():
    model, totals = wheatdet.load(), {}
    images = [field((1280, 1280), 70, seed)[0].crop((128, 128, 1152, 1152)) for seed in range(8)]
    for side in (1024, 256):
        corners = [(x, y) for x in range(0, 1024, side) for y in range(0, 1024, side)]
        parts = (image.crop((x, y, x + side, y + side)) for image in images for x, y in corners)
        counts = [model.count(part, gsd_mm=0.3) for part in parts]
        totals[side] = sum(x.count for x in counts), np.mean([x.heads_per_m2 for x in counts])
    assert totals[256][0] > 1.1 * totals[1024][0]
    assert totals[256][1] == pytest.approx(totals[1024][1], rel=0.03)


@pytest.mark.parametrize("colour", ["black", "white", (200, 200, 200), "magenta"])
@pytest.mark.parametrize("kind", ["bars", "turned"])
def test_a_blank_border_is_not_ground(model, tmp_path, colour, kind):
    image, _ = field((768, 768), 30)
    if kind == "bars":
        padded = ImageOps.expand(image, (160, 0, 32, 96), colour)
    else:
        padded = image.rotate(15, Image.Resampling.BICUBIC, expand=True, fillcolor=colour)
    padded.save(tmp_path / "a.jpg", quality=92)
    count = model.count(tmp_path / "a.jpg", gsd_mm=0.3)
    assert count.area_m2 == pytest.approx((768 * 0.0003) ** 2, rel=0.03)
    assert model.count(tmp_path / "a.jpg", area_m2=0.053).area_m2 == pytest.approx(0.053)


@pytest.mark.parametrize("change", [lambda x: x, lambda x: 0 if x < 90 else x])
def test_bare_soil_and_black_shade_are_ground(model, change):
    for seed in range(10):
        image = field((512, 512), 3, seed)[0].point(change)
        assert model.count(image, gsd_mm=0.3).area_m2 == pytest.approx(0.1536**2)


@pytest.mark.parametrize(
    ("shown", "saved", "tags", "status"),
    [
        ((1024, 768), None, {40962: 1024, 40963: 768}, "ok"),
        ((1024, 576), None, {40962: 1024, 40963: 576}, "ok"),  # the camera's 16:9
        ((768, 768), None, {40962: 1024, 40963: 768}, "ok"),  # cropped on one axis
        ((600, 600), None, {40962: 1024, 40963: 768}, "review"),
        ((768, 768), None, {}, "review"),
        ((1024, 768), (512, 384), {40962: 1024, 40963: 768}, "ok"),  # resized
        ((683, 512), (1024, 768), {41988: 1.5}, "review"),
        ((512, 384), (1024, 768), {41988: 2.0}, "ok"),
        ((512, 384), (1024, 768), {41988: 2.0, 41989: 226, 271: "Apple"}, "ok"),
    ],
)
def test_crops_and_zooms(model, tmp_path, shown, saved, tags, status):
    """At 1 m this lens gives 0.3 mm per pixel on a sensor of 1024 x 768."""
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({41989: 113} | tags)
    field(shown, 25)[0].resize(saved or shown).save(tmp_path / "a.jpg", exif=exif, quality=95)
    count = model.count(tmp_path / "a.jpg", height_m=1)
    assert count.area_m2 == pytest.approx(np.prod(shown) * 0.0003**2, rel=0.02)
    assert count.status == status, count.note


def test_a_crop_of_the_camera_s_own_shape_is_flagged(model, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({41989: 113, 40962: 1024, 40963: 768})
    field((512, 384), 12)[0].save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert "cropped" in model.count(tmp_path / "a.jpg", height_m=1).note


@pytest.mark.parametrize(("gsd_mm", "flagged"), [(0.19, 4), (0.3, 0), (0.34, 0), (0.55, 4)])
def test_a_given_scale_is_checked_over_the_job(count, model, tmp_path, gsd_mm, flagged):
    for seed in range(4):
        write_field(tmp_path / f"in/{seed}.jpg", (1024, 1024), 45, seed)
    count("in", "--gsd-mm", gsd_mm)
    table, by_file = rows("out/counts.csv"), model.count("in", gsd_mm=gsd_mm)
    assert sum("wrong_scale" in x["reasons"] for x in table) == flagged
    assert [x["note"] for x in table] == [x.note for x in by_file.values()]
    assert [int(x["heads"]) for x in table] == [
        model.count(x, gsd_mm=gsd_mm).count for x in by_file
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: x.filter(ImageFilter.GaussianBlur(4)), "blurred"),
        (lambda x: x.point(lambda value: value // 8), "dark"),
        (lambda x: x.point(lambda value: min(3 * value, 255)), "overexposed"),
        (lambda x: x.point(lambda value: value * 0.7), ""),
        (lambda x: x.filter(ImageFilter.GaussianBlur(0.8)), ""),
    ],
)
def test_a_poor_photo_is_flagged_with_its_cause(model, change, cause):
    note = model.count(change(field((768, 768), 25)[0]), gsd_mm=0.3).note
    assert cause in note if cause else not note


def test_a_picture_given_twice_counts_once(count, tmp_path):
    heads = [len(write_field(tmp_path / f"in/{seed}.jpg", seed=seed)) for seed in range(2)]
    Path("in/0 (1).jpg").write_bytes(Path("in/0.jpg").read_bytes())
    Image.open("in/1.jpg").resize((640, 640)).save("in/1.tiff")
    write_text(Path("p.csv"), "image,plot", "0.jpg,A", "0 (1).jpg,A", "1.jpg,B")
    assert f"{sum(heads)} visible heads in 2 images" in count("in", "--plots", "p.csv")
    notes = [x["note"].partition(",")[0] for x in rows("out/counts.csv")]
    assert notes == ["a duplicate of in/0.jpg", "", "", "a duplicate of in/1.jpg"]
    assert [int(x["heads"]) for x in rows("out/plots.csv")] == heads


def test_nothing_is_skipped_in_silence(cli, count, model, demo_model, tmp_path):
    heads = [len(write_field(tmp_path / f"in/{seed}.jpg", seed=seed)) for seed in range(2)]
    for name in ("clip.AVI", "more.zip", "0.dng"):
        write_text(tmp_path / "in" / name, "x")
    cli("select", "in", "--n", 1, "--model", demo_model, "--out", "in/picked")
    said = count("in")
    assert f"{sum(heads)} visible" in said and "not .mp4 or .mov): in/clip.AVI" in said
    skipped = [x["file"].rsplit("/", 1)[0] for x in rows("out/skipped.csv")]
    assert skipped == ["in"] * 3 + ["in/picked/images"]
    with pytest.warns(UserWarning, match="Not counted"):
        assert len(model.count("in")) == 2
    assert len(model.count("in/picked")) == 1


def test_each_page_is_counted_and_no_overview(count, model):
    images, truths = zip(*(field(heads=4 + 4 * seed, seed=seed) for seed in range(3)), strict=True)
    images[0].save("stack.tif", save_all=True, append_images=[images[0].reduce(2), *images[1:]])
    count("stack.tif", "--overlays")
    table = rows("out/counts.csv")
    assert [int(x["heads"]) for x in table] == list(map(len, truths))
    assert (
        table[2]["image"] == "stack.tif#page=4" and len(list(Path("out/overlays").iterdir())) == 3
    )
    assert "first of its 3 pages" in model.count("stack.tif").note

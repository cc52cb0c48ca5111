"""Videos, overlapping photos and alleys in the page."""

import re

import cv2
from PIL import Image
from playwright.sync_api import expect

from tests.app.browsing import (
    apply,
    drop,
    edits,
    follow,
    open_picture,
    open_results,
    press,
    says,
    shows,
    table,
)
from tests.helpers import rows, write_text
from tests.walks.strips import HEIGHT, WIDTH, cut, film, with_alley


def at(page, point, size):
    """Where a point of the picture is on the screen."""
    stage = page.locator(".stage").bounding_box()
    sides = stage["width"], stage["height"]
    zoom = min(x / y for x, y in zip(sides, size, strict=True))
    return [stage[x] + sides[n] / 2 + (point[n] - size[n] / 2) * zoom for n, x in enumerate("xy")]


def test_a_dropped_video_is_checked_frame_by_frame(page, serve, count, tmp_path):
    (tmp_path / "in").mkdir()
    for top in (0, 200):
        cv2.imwrite(f"in/A2_at{top}_2026-06-15.jpg", cut(top, seed=1))
    count("in", "--gsd-mm", 0.3, "--plots", write_text(tmp_path / "layout.csv", "plot", "A1", "A2"))
    open_results(page, serve())
    follow(page, "Add photos")
    drop(page, film(tmp_path / "A1_2026-06-15.mp4", range(0, 800, 20)))
    press(page, "Preview")
    says(page, "A frame of")
    apply(page)
    expect(page.locator("button.line")).to_have_count(3)
    before = int(rows("out/plots.csv")[0]["heads"])

    page.locator("button.line", has_text=".mp4").click()
    page.locator(".stage .walk path").nth(2).click()
    shows(page, ".mp4#t=")
    expect(page.locator(".panel .walk path.open")).to_have_count(1)
    page.keyboard.down("Shift")
    for point in ((320, 200), (320, 25)):  # the second is in another frame's part
        page.mouse.click(*at(page, point, (WIDTH, HEIGHT)))
    page.keyboard.up("Shift")
    says(page, f"The whole video: {before + 1} heads")
    page.keyboard.press("c")
    expect(page.locator(".panel .walk path.checked")).to_have_count(1)
    press(page, "The whole video")
    expect(page.locator("#heads")).to_have_text(str(before + 1))
    page.keyboard.press("m")
    assert table(page, "plots.csv", "heads", "model_heads")[0] == (str(before + 1), str(before))

    open_picture(page, "A2_at0")
    expect(page.locator("#part")).to_contain_text("It answers for the bright part")
    page.get_by_role("button", name="A2_at200").click()
    shows(page, "A2_at200")


def test_the_crop_is_marked_beside_an_alley(page, serve, count, tmp_path):
    Image.fromarray(with_alley()).save("a.jpg", quality=92)
    count("a.jpg", "--gsd-mm", 0.3)
    size, badge = (1400, 2400), page.locator(".panel .badge").first
    open_results(page, serve())
    open_picture(page, "a.jpg")
    says(page, "has no crop, as in an alley")
    for top, bottom in ((20, 800), (1700, 2380)):
        press(page, "Mark the crop")
        with page.expect_response(lambda x: x.request.method == "POST"):
            for corner in ((20, top), (1380, top), (1380, bottom), (20, bottom)):
                page.mouse.click(*at(page, corner, size))
    expect(badge).to_have_text(re.compile("ok", re.IGNORECASE))
    says(page, re.compile(r"0\.1[78]\d* m²"))
    page.mouse.move(*at(page, (1380, 1700), size))
    page.mouse.down()
    page.mouse.move(*at(page, (1380, 2100), size), steps=4)
    page.mouse.up()
    says(page, re.compile(r"0\.15\d* m²"))
    press(page, "Clear the crop")
    press(page, "All of it is crop")
    expect(badge).to_have_text(re.compile("ok", re.IGNORECASE))
    says(page, "0.3024 m²")
    assert edits(tmp_path / "out") == ["crop"] * 3 + ["uncrop", "crop"]

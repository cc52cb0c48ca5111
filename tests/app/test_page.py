"""The page in Chromium."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.helpers import SQUARE, rows, write_field


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def on_screen(page, point, side=640):
    """A square picture fills the stage's height."""
    stage = page.locator(".stage").bounding_box()
    left = stage["x"] + (stage["width"] - stage["height"]) / 2
    return tuple(np.multiply(point, stage["height"] / side) + np.array([left, stage["y"]]))


def drag(page, start, end):
    page.mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=4)
    page.mouse.up()


def test_from_dropped_photos_to_a_table(page, serve, tmp_path):
    heads = [len(write_field(tmp_path / f"card/{x}.jpg", seed=x)) for x in (101, 102)]
    page.goto(serve().address)
    expect(page.get_by_text("None yet")).to_be_visible()
    press(page, "Count photos")
    page.locator("input[type=file]").set_input_files(sorted((tmp_path / "card").iterdir()))
    expect(page.get_by_text("Copied 2 files")).to_be_visible()
    page.locator("input[name=quadrat_m]").fill("50")
    press(page, "Preview")
    expect(page.locator("#error-scale")).to_contain_text("inner size in metres")
    page.get_by_text("I know the size of a pixel").click()
    page.locator("input[name=gsd_mm]").fill("0,3")
    (tmp_path / "layout.csv").write_text("plot,line\n101,a\n102,b\n103,c\n")
    page.locator("input[name=plots]").fill(str(tmp_path))
    page.get_by_role("button", name="Choose…").nth(1).click()
    press(page, "layout.csv")
    press(page, "Preview")
    expect(page.get_by_text("2 photos matched 2 of 3 plots")).to_be_visible()
    press(page, "Count all 2")
    with page.expect_download(timeout=90_000) as download:
        page.get_by_role("link", name="plots.csv").click(timeout=90_000)
    table = rows(download.value.path())
    assert [x["plot"] for x in table] == ["101", "102", "103"]
    assert np.abs(np.array([int(x["heads"]) for x in table[:2]]) - heads).max() <= 1


def test_checking_and_correcting(page, serve, trial):
    page.goto(serve().address)
    page.get_by_role("link", name="out").click()
    expect(page.locator("button.line").first).to_contain_text("<img src=x")  # the doubtful one
    expect(page.locator(".map")).to_contain_text("<b>4")
    press(page, "Check the counts")
    heads, density = page.locator("#heads"), page.locator("#density")
    expect(page.locator(".stage")).to_have_attribute("data-shown", re.compile("."))
    expect(density).to_have_text("\N{EN DASH}")
    press(page, "Place the frame")
    for corner in SQUARE:
        page.mouse.click(*on_screen(page, corner))
    expect(density).to_have_text(re.compile(r"\d"))

    page.keyboard.press("c")
    expect(page.locator(".panel h2")).to_have_text("A1_2026-06-15.jpg")
    page.reload()
    expect(page.locator(".stage")).to_have_attribute("data-shown", re.compile("."))
    before = int(rows(trial / "counts.csv")[0]["heads"])
    box = np.array([float(rows(trial / "detections.csv")[0][x]) for x in ("x1", "y1", "x2", "y2")])
    middle = box.reshape(2, 2).mean(axis=0)
    page.mouse.click(*on_screen(page, middle))
    expect(heads).to_have_text(str(before - 1))
    page.keyboard.press("z")
    expect(heads).to_have_text(str(before))
    page.keyboard.press("h")
    page.mouse.click(*on_screen(page, middle))  # changes nothing while the marks are hidden
    page.keyboard.press("h")
    page.keyboard.down("Shift")
    page.mouse.click(*on_screen(page, middle))
    page.keyboard.up("Shift")
    expect(heads).to_have_text(str(before + 1))
    page.keyboard.press("b")
    drag(page, middle, (30, 30))
    expect(heads).to_have_text(str(before))  # it is now outside the frame
    drag(page, SQUARE[2], (600, 600))
    page.get_by_label("Plot", exact=True).fill("<b>4")
    page.keyboard.press("Tab")
    press(page, "Leave it out")
    expect(page.locator(".panel .badge")).to_have_text("Left out")
    edits = {x["edit"]: x["action"] for x in rows(trial / "corrections.csv")}
    assert " ".join(edits.values()) == "corner head remove undo add add corner plot exclude"

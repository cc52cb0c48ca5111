"""What a person does in the page."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.helpers import rows


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def says(page, words):
    expect(page.get_by_text(words).first).to_be_visible()


def open_results(page, server, name="out"):
    page.goto(server.address)
    page.locator(".entry").get_by_role("link", name=name).first.click()
    expect(page.locator(".totals")).to_be_visible()


def shows(page, name):
    expect(page.locator(".panel h2")).to_contain_text(name)
    expect(page.locator(".stage")).to_have_attribute("data-shown", page.url.rpartition("/")[2])


def open_picture(page, name):
    page.locator("button.line", has_text=name).first.click()
    shows(page, name)


def apply(page, label=r"^(Count (all|it)|Apply)"):
    """Confirm a preview, and wait for the results."""
    page.locator(".preview").get_by_role("button", name=re.compile(label)).click()
    expect(page.locator(".totals")).to_be_visible()
    expect(page.locator(".error")).to_have_count(0)


def downloaded(page, name):
    with page.expect_download() as download:
        follow(page, name)
    return download.value.path()


def table(page, name, *columns):
    return [tuple(x[y] for y in columns) for x in rows(downloaded(page, name))]


def edits(results):
    """The action of each, in their order."""
    path = results / "corrections.csv"
    own = {x["edit"]: x["action"] for x in reversed(rows(path))} if path.exists() else {}
    return list(own.values())[::-1]


def on_screen(page, point, side=640):
    """A square picture fills the stage's height."""
    stage = page.locator(".stage").bounding_box()
    left = stage["x"] + (stage["width"] - stage["height"]) / 2
    return tuple(np.multiply(point, stage["height"] / side) + np.array([left, stage["y"]]))


def click(page, point):
    page.mouse.click(*on_screen(page, point))


def add_head(page, point):
    page.keyboard.down("Shift")
    click(page, point)
    page.keyboard.up("Shift")


def drag(page, start, end):
    page.mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=4)
    page.mouse.up()


def drop(page, *files):
    """As from a file manager, so folders too."""
    (zone := page.locator(".drop")).scroll_into_view_if_needed()
    box, browser = zone.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, files)), "dragOperationsMask": 1}
    with page.expect_response("**/api/dropped"):
        for kind in ("dragEnter", "dragOver", "drop"):
            place = {"x": box["x"] + 20, "y": box["y"] + 20}
            browser.send("Input.dispatchDragEvent", {"type": kind, "data": data, **place})
    says(page, "You can drop more")

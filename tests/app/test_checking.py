"""An edit is exactly what the person meant."""

import re
import shutil

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.app.browsing import (
    add_head,
    apply,
    click,
    drag,
    edits,
    follow,
    on_screen,
    open_picture,
    open_results,
    press,
    says,
    shows,
    table,
)
from tests.helpers import SQUARE, rows, write_field, write_framed, write_text
from wheatdet.results.count_results import CountResults

ECHO = 350  # milliseconds, after which a click at one place is a new one


def test_each_kind_of_edit(page, serve, trial):
    open_results(page, serve())
    expect(page.locator("button.line").first).to_contain_text("A3_<img src=x")  # the doubtful one
    expect(page.locator(".map")).to_contain_text("<b>4")
    press(page, "Check the counts")
    shows(page, "A3_")
    heads, density, badge = (page.locator(x).first for x in ("#heads", "#density", ".panel .badge"))
    expect(density).to_have_text("\N{EN DASH}")
    odd = {
        "triangle": [(100, 500), (500, 500), (310, 100), (290, 100)],
        "sliver": [(100, 300), (540, 300), (540, 340), (100, 340)],
        "tiny": [(20, 20), (60, 20), (60, 60), (20, 60)],
    }
    for number, corners in enumerate([*odd.values(), SQUARE], 1):
        press(page, "Place the frame")
        with page.expect_response(lambda x: x.request.method == "POST"):
            for corner in corners:
                click(page, corner)
        if corners is not SQUARE:
            says(page, "do not have the shape or the size of a frame")
            page.keyboard.press("z")
            says(page, "No single sampling frame")
        assert edits(trial).count("corner") == number
    expect(badge).to_have_text("OK")
    expect(density).to_have_text(re.compile(r"\d"))

    page.keyboard.press("c")
    shows(page, re.compile("A[12]_"))  # at random
    page.keyboard.press("m")
    open_picture(page, "A1_")
    page.reload()
    shows(page, "A1_")
    before = int(rows(trial / "counts.csv")[0]["heads"])
    box = np.array([float(rows(trial / "detections.csv")[0][x]) for x in ("x1", "y1", "x2", "y2")])
    middle = box.reshape(2, 2).mean(axis=0)
    page.mouse.dblclick(*on_screen(page, middle))
    expect(heads).to_have_text(str(before - 1))
    page.keyboard.press("z")
    expect(heads).to_have_text(str(before))
    page.keyboard.press("h")
    page.wait_for_timeout(ECHO)
    click(page, middle)  # changes nothing while the marks are hidden
    page.keyboard.press("h")
    page.wait_for_timeout(ECHO)
    add_head(page, middle)
    expect(heads).to_have_text(str(before + 1))
    page.keyboard.press("b")
    drag(page, middle, (30, 30))
    expect(heads).to_have_text(str(before))  # it is now outside the frame
    press(page, "Leave it out")
    expect(badge).to_have_text("Left out")
    assert edits(trial)[7:] == ["check", "remove", "undo", "add", "remove", "exclude"]
    page.keyboard.press("m")
    assert table(page, "plots.csv", "plot", "status")[0] == ("A1", "excluded")


def test_slips_of_the_hand(page, serve, trial):
    open_results(page, serve())
    open_picture(page, "A1_")
    page.get_by_role("button", name="Checked, go on").dblclick(delay=150)
    shows(page, "A2_")
    assert edits(trial) == ["check"]
    for _ in range(4):
        page.keyboard.down("z")  # held, so it repeats
    page.keyboard.up("z")
    shows(page, "A1_")
    says(page, "Undone: checking it")
    page.keyboard.press("y")
    expect(page.locator(".panel .badge")).to_have_text("✓ Checked")
    assert edits(trial) == ["check", "undo", "undo"]

    for late in (r"/pictures/\w+$", r"/pictures/\w+/\d"):  # the next photo's marks, or its pixels
        held, shown = [], page.url.rpartition("/")[2]
        page.route(re.compile(f"^(?!.*{shown}).*{late}"), lambda x, _, held=held: held.append(x))
        page.reload()  # or the browser may have fetched the next photo already
        shows(page, "A1_")
        page.keyboard.press("n")
        for _ in range(500):
            page.wait_for_timeout(20)
            if held:
                break
        assert held
        add_head(page, (300, 300))
        page.keyboard.press("c")
        for route in held:
            route.continue_()
        page.unroute_all()
        shows(page, "A2_")
        page.keyboard.press("p")
        shows(page, "A1_")
    assert len(edits(trial)) == 3

    plot = page.get_by_label("Plot", exact=True)
    plot.fill("<b>4")
    click(page, (200, 400))
    says(page, "Plot <b>4: ")
    plot.fill("A2")
    page.get_by_role("button", name="Leave it out").click(delay=300)
    says(page, "Take it back in")
    assert edits(trial)[3:] == ["plot", "plot", "exclude"]
    plot.fill("A77")
    page.get_by_role("button", name="Take it back in").click(delay=300)
    says(page, "The layout has no plot A77")
    expect(plot).to_have_value("A2")
    assert len(edits(trial)) == 6


def test_two_windows_on_one_photo(window, serve, trial):
    server, one, other = serve(), window(), window()
    for page in (one, other):
        open_results(page, server)
        open_picture(page, "A1_")
    before = int(one.inner_text("#heads"))

    def move(page, plot):
        page.get_by_label("Plot", exact=True).fill(plot)
        page.keyboard.press("Enter")

    for number, (first, second) in enumerate([
        (lambda x: add_head(x, (300, 300)), lambda x: add_head(x, (300, 300))),
        (lambda x: move(x, "A2"), lambda x: move(x, "A3")),
        (lambda x: drag(x, SQUARE[2], (540, 560)), lambda x: drag(x, SQUARE[2], (500, 500))),
    ], 1):  # fmt: skip
        for page, action, status in ((one, first, 200), (other, second, 400)):
            with page.expect_response(lambda x: x.request.method == "POST") as answer:
                action(page)
            assert answer.value.status == status
        says(other, "changed in another window, so that was not saved")
        expect(other.locator(".panel .body")).to_have_text(
            one.locator(".panel .body").text_content()
        )
        expect(other.get_by_label("Plot", exact=True)).to_have_value("A2" if number > 1 else "A1")
        assert len(edits(trial)) == number
    now = int(one.inner_text("#heads"))
    assert now > before

    tab = one.context.new_page()  # of the same browser, which is told at once
    tab.goto(one.url)
    shows(tab, "A1_")
    add_head(tab, (350, 250))
    expect(one.locator("#heads")).to_have_text(str(now + 1))


def test_duplicates_and_photos_without_a_plot_or_date(page, serve, count, tmp_path):
    for seed, name in enumerate(("A1_2026-06-15", "A2_2026-06-15", "stray")):
        write_field(tmp_path / f"in/{name}.jpg", (640, 640), seed=seed)
    shutil.copy(tmp_path / "in/A1_2026-06-15.jpg", tmp_path / "in/A3_2026-06-15.jpg")
    write_text(tmp_path / "layout.csv", "plot", "A1", "A2", "A3")
    count("in", "--gsd-mm", 0.3, "--plots", "layout.csv")
    open_results(page, serve())
    open_picture(page, "stray")
    expect(page.locator(".panel .badge")).to_have_text("! Look")
    says(page, re.compile("adds only its share|On 0.03"))
    page.get_by_label("Plot", exact=True).fill("A2")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Date")).to_have_value("2026-06-15")
    page.keyboard.press("m")
    page.locator("button.line", has_text="a duplicate of").click()
    press(page, "It is a duplicate")
    expect(page.locator(".panel .badge")).to_have_text("Left out")
    page.keyboard.press("z")
    press(page, "It is another photo")
    expect(page.locator(".panel .badge")).to_have_text("OK")
    page.keyboard.press("m")
    follow(page, "Count everything again")
    press(page, "Preview")
    apply(page)
    assert table(page, "plots.csv", "plot", "photos") == [("A1", "1"), ("A2", "2"), ("A3", "1")]


def test_the_checks_go_in_the_order_that_the_sample_follows(page, serve, count, tmp_path):
    for seed in range(6):
        write_field(tmp_path / f"in/sound{seed}.jpg", seed=seed)
        Image.new("RGB", (256 + seed, 256), (40 * seed, 90, 30)).save(f"in/bare{seed}.jpg")
    count("in", "--gsd-mm", 0.3)
    table = CountResults.open(tmp_path / "out").summary().by_subject
    order = sorted(table, key=lambda x: (table[x].status == "ok", x.key))
    open_results(page, serve())
    press(page, "Check the counts")
    for subject in order[:9]:
        shows(page, subject.path.name)
        page.keyboard.press("c")
    shows(page, order[9].path.name)
    page.keyboard.press("m")
    drawn = [x for x in order[:9] if x.key < order[9].key]
    says(page, f"In {len(drawn)} checked pictures")
    left_out = re.search(r"leaves out (\d+) doubtful", page.inner_text(".learning"))
    assert int(left_out[1] if left_out else 0) == 9 - len(drawn)


def test_a_frame_that_is_moved_far_shows_its_new_count(page, serve, count, tmp_path):
    small = np.array([(30, 30), (290, 30), (290, 290), (30, 290)])
    write_framed(tmp_path / "in/a.jpg", small, heads=40, colour=(30, 70, 200))
    count("in", "--quadrat-m", 0.078)
    open_results(page, serve())
    open_picture(page, "a.jpg")
    press(page, "Place the frame")
    for corner in small + 320:
        click(page, corner)
    says(page, "waits to be counted again")
    expect(page.locator("#density").first).to_have_text(re.compile(r"\d"), timeout=60_000)
    page.keyboard.press("c")
    says(page, "That was the last picture")
    assert edits(tmp_path / "out")[-1] == "check"

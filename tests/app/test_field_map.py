"""The map leads to the doubtful plots, and coming back keeps the place."""

from playwright.sync_api import expect

from tests.app.browsing import open_results, shows
from tests.helpers import write_field, write_framed, write_text

TRIAL = "2026_Winter_wheat_yield_trial_Rothamsted_"


def test_five_hundred_plots_with_long_names(page, serve, count, tmp_path):
    plots = (f"{TRIAL}{n + 1001},{n // 25 + 1},{n % 25 + 1}" for n in range(500))
    write_text(tmp_path / "layout.csv", "plot,row,column", *plots)
    write_framed(tmp_path / f"in/{TRIAL}1001_2026-06-22.jpg", colour=(30, 70, 200))
    for seed in (1030, 1480):
        write_field(tmp_path / f"in/{TRIAL}{seed}_2026-06-15.jpg", (640, 640), seed=seed)
    count("in", "--quadrat-m", 0.13, "--plots", "layout.csv")
    open_results(page, serve())
    page.get_by_label("Date").select_option(label="2026-06-15 (2 to look at)")
    expect(page.locator(".map .ring")).to_have_count(2)
    assert page.locator(".map .label").all_text_contents() == [str(n + 1001) for n in range(500)]
    page.get_by_label("Find").fill("1480")
    focused = page.locator(".map g:focus")
    page.locator(".map g[tabindex='0']").focus()
    for key, plot in (("ArrowRight", 1031), ("ArrowDown", 1056), ("n", 1480)):
        page.keyboard.press(key)
        expect(focused).to_contain_text(str(plot))
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    shows(page, "1480")
    page.keyboard.press("p")
    shows(page, "1030")
    page.keyboard.press("m")
    expect(focused).to_contain_text("1480")
    expect(page.get_by_label("Date")).to_have_value("2026-06-15")
    expect(page.get_by_label("Find")).to_have_value("1480")
    assert page.evaluate("scrollY") == top > 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator(".chip", has_text="1030").click()
    shows(page, "1030")

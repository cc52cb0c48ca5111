"""From files to a first count, in a browser."""

import re
import subprocess
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from tests.app.browsing import (
    add_head,
    apply,
    downloaded,
    drop,
    follow,
    open_picture,
    press,
    says,
    shows,
    table,
)
from tests.helpers import rows, write_field, write_text
from tests.jobs.test_mosaics import write_plots, write_raster


def new_count(page, server, model):
    page.goto(server.address)
    press(page, "Count photos")
    page.get_by_text("A model of your own").click()
    page.locator("input[name=model]").fill(str(model))


def test_from_dropped_photos_to_a_corrected_table(page, serve, demo_model, tmp_path):
    heads = [
        len(write_field(tmp_path / f"{x}.jpg", seed=n))
        for n, x in enumerate(("card/101", "102"), 101)
    ]
    new_count(page, serve(), demo_model)
    drop(page, tmp_path / "card")
    page.locator("input[type=file]").set_input_files(tmp_path / "102.jpg")
    expect(page.locator(".step .entry")).to_have_count(2)
    page.locator("input[name=quadrat_m]").fill("50")
    press(page, "Preview")
    expect(page.locator("#error-scale")).to_contain_text("Give the frame's inner size in metres")
    page.get_by_text("I know the size of a pixel").click()
    page.locator("input[name=gsd_mm]").fill("0,3")
    write_text(tmp_path / "north.csv", "plot,line", "101,a", "102,b", "103,c")
    page.locator("input[name=plots]").fill(str(tmp_path))
    page.get_by_role("button", name="Choose…").nth(1).click()
    press(page, "north.csv")
    press(page, "Preview")
    says(page, "2 photos matched 2 of 3 plots")
    says(page, "Dates: no date (2)")  # the day of the drop is not theirs
    apply(page)
    expect(page.locator("h1")).to_contain_text("north")
    open_picture(page, "101.jpg")
    before = int(page.inner_text("#heads"))
    add_head(page, (320, 320))
    expect(page.locator("#heads")).to_have_text(str(before + 1))
    page.keyboard.press("c")
    shows(page, "102.jpg")
    page.keyboard.press("m")
    plots = table(page, "plots.csv", "plot", "heads", "checked")
    assert plots[0] == ("101", str(before + 1), "yes") and plots[2][:2] == ("103", "")
    assert np.abs(np.array([before, int(plots[1][1])]) - heads).max() <= 1


def test_what_was_decided_is_shown_and_can_be_changed(page, serve, demo_model, tmp_path):
    for seed, name in enumerate(["A1", "A2", "A3", "A4", "A5", "A6", "A7", "A8", "stray"]):
        write_field(tmp_path / f"in/{name}.jpg", seed=seed, heads=16)
    lines = (f"A{n},{'ab'[n % 2]},{'xy'[n > 4]},L{n}" for n in range(1, 10))
    layout = write_text(tmp_path / "layout.csv", "plot,Kreuzung,Ort,line", *lines)
    new_count(page, serve(), demo_model)
    page.get_by_label("Photos", exact=True).fill(str(tmp_path / "in"))
    page.get_by_text("I know the size of a pixel").click()
    page.locator("input[name=gsd_mm]").fill("0.5")
    page.locator("input[name=plots]").fill(str(layout))
    page.locator("input[name=out]").fill(str(out := tmp_path / "a/b/c/d/far"))
    page.locator("input[name=date]").fill("2026-06-15")
    press(page, "Preview")
    expect(page.locator(".preview .warning")).to_contain_text("check the scale")
    says(page, "Dates: 2026-06-15 (9)")
    expect(page.get_by_label("Genotype column")).to_have_value("line")
    page.locator("input[name=gsd_mm]").fill("0.3")
    page.get_by_text("More about the layout").click()
    page.locator("input[name=site_column]").fill("Ort")
    press(page, "Preview")
    page.get_by_label("Genotype column").select_option("Kreuzung")
    says(page, "1 photo without a plot")
    expect(page.get_by_label("Site column")).to_have_value("Ort")
    expect(page.locator(".preview .warning")).to_have_count(0)
    page.get_by_label("Plot of in/stray.jpg").fill("A9")
    page.keyboard.press("Tab")
    says(page, "9 photos matched 9 of 9 plots")
    apply(page)
    assert all(x["heads"] and x["date"] == "2026-06-15" for x in rows(out / "plots.csv"))
    open_picture(page, "stray")
    says(page, "Plot A9 (b)")

    page.goto(serve().address)  # started again, above no results that it would find
    press(page, "Rename")
    page.get_by_label("Name").fill("North <i>field")
    page.keyboard.press("Enter")
    says(page, "North <i>field")
    page.reload()
    says(page, "North <i>field")
    press(page, "Take off the list")
    says(page, "is off this list")
    page.reload()
    says(page, "None yet")
    assert (out / "plots.csv").exists()


def test_a_mosaic_and_its_geopackage(page, serve, demo_model, ogrinfo, tmp_path):
    def layer(query):
        arguments = [ogrinfo, "-q", "-sql", query, path]
        said = subprocess.run(arguments, capture_output=True, text=True, check=True)
        assert not said.stderr
        return [int(x) for x in re.findall(r"= (\d+)", said.stdout)]

    def agree():
        expect(page.locator(".totals")).to_be_visible()
        shown = int(page.locator(".totals b").nth(1).inner_text())
        downloaded(page, "results.gpkg").replace(path)
        kept = "SELECT SUM(heads) FROM plots WHERE status != 'excluded'"
        assert layer("SELECT COUNT(*) FROM detections") == layer(kept) == [shown]
        return shown

    path, mosaic = tmp_path / "downloaded.gpkg", write_raster(tmp_path / "flight.tif")
    write_plots(tmp_path / "p.shp", [(0, 0, 900, 900), (900, 0, 1800, 900)], plot=["W", "E"])
    new_count(page, serve(), demo_model)
    drop(page, mosaic)
    expect(page.get_by_role("radio", name="It is a drone mosaic")).to_be_checked()
    drop(page, *tmp_path.glob("p.*"))
    assert Path(page.locator("input[name=plots]").input_value()).name == "p.shp"
    press(page, "Preview")
    apply(page)
    whole = agree()
    page.locator(".map g").first.click()
    shows(page, ": W")
    west = int(page.inner_text("#heads"))
    add_head(page, (300, 300))
    expect(page.locator("#heads")).to_have_text(str(west + 1))
    page.keyboard.press("c")
    shows(page, ": E")
    press(page, "Leave it out")
    says(page, "Take it back in")
    page.keyboard.press("m")
    assert agree() == west + 1 < whole

    follow(page, "Layout and scale")
    page.get_by_text("More about the layout").click()
    page.locator("input[name=inset_m]").fill("0.05")
    press(page, "Preview")
    apply(page)
    assert 0 < agree() < 0.6 * west


def test_the_fast_model_is_chosen_from_a_list(page, serve, tmp_path):
    write_field(tmp_path / "card/a.jpg")
    page.goto(serve().address)
    press(page, "Count photos")
    drop(page, tmp_path / "card")
    page.get_by_text("I know the size of a pixel").click()
    page.locator("input[name=gsd_mm]").fill("0.3")
    page.get_by_text("The fast model").click()
    press(page, "Preview")
    apply(page)
    says(page, "Counted with the fast model")

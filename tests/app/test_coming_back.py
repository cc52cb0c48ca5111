"""The second week: nothing is lost, and nothing ends in a dead end."""

import io
import re
import shutil

import numpy as np
import openpyxl
from playwright.sync_api import expect

from tests.app.browsing import (
    add_head,
    apply,
    downloaded,
    drop,
    follow,
    open_picture,
    open_results,
    press,
    says,
    table,
)
from tests.helpers import contents, rows, write_field, write_framed, write_text
from tests.jobs.test_corrections import checked_as_labelled
from wheatdet.app import forms
from wheatdet.app.requests import Form


def test_photos_are_archived_added_and_found_again(page, serve, trial, tmp_path):
    first = [(x["plot"], x["date"], x["heads"]) for x in rows(trial / "plots.csv")]
    (tmp_path / "in").rename(tmp_path / "archive")
    write_framed(tmp_path / "card/A1.jpg", seed=7, colour=(30, 70, 200))
    open_results(page, serve())
    says(page, "is no longer there. Its counts stay")
    follow(page, "Add photos")
    drop(page, tmp_path / "card/A1.jpg")
    press(page, "Preview")
    says(page, "New pictures: 1.")
    page.get_by_label("Their date").fill("2026-06-22")
    press(page, "Use this date")
    apply(page)
    plots = table(page, "plots.csv", "plot", "date", "heads")
    assert [x for x in plots if x[1] == "2026-06-15"] == first
    assert [x[0] for x in plots if x[1] == "2026-06-22" and x[2]] == ["A1"]

    page.locator("button.line", has_text="A2_").click()
    follow(page, "Say where the photos are")
    page.get_by_label("Photos", exact=True).fill(str(tmp_path / "archive"))
    press(page, "Preview")
    says(page, "There are no new pictures")
    says(page, "or with other tags: 3.")
    apply(page)
    assert table(page, "plots.csv", "plot", "date", "heads") == plots
    open_picture(page, "A2_")


def test_the_layout_and_the_scale_are_mended(page, serve, count, tmp_path):
    def lines():
        return [x for x, *_ in table(page, "plots.csv", "line")]

    for seed in (1, 2):
        write_field(tmp_path / f"in/{3 - seed}_{seed}.jpg", (640, 640), seed=seed)
    layout = write_text(tmp_path / "layout.csv", "plot,line", "1,a", "2,b")
    count("in", "--gsd-mm", 0.36, "--plots", "layout.csv", "--name-pattern", "*_{plot}")
    write_text(layout, "plot,line", "1,a", "2,mended")
    open_results(page, serve())
    open_picture(page, "2_1.jpg")
    add_head(page, (300, 300))
    page.keyboard.press("m")
    assert lines() == ["a", "b"]  # as the page shows it, until the user says
    follow(page, "Read it again")
    says(page, "get another genotype: 1, such as in/1_2.jpg, from b to mended")
    apply(page)
    assert lines() == ["a", "mended"]

    layout.unlink()
    page.reload()
    follow(page, "Say where the layout is")
    drop(page, write_text(tmp_path / "other.csv", "plot,line", "1,c", "2,d"))
    page.locator("input[name=name_pattern]").fill("*_plot")
    press(page, "Preview")
    expect(page.locator("#error-plots")).to_contain_text("Where the id is in a name must hold")
    follow(page, "Cancel")
    before = [float(x) for x, *_ in table(page, "plots.csv", "area_m2")]
    follow(page, "Layout and scale")
    drop(page, tmp_path / "other.csv")
    page.locator("input[name=gsd_mm]").fill("0.3")
    press(page, "Preview")
    says(page, "2 photos matched 2 of 2 plots")
    apply(page)
    assert table(page, "counts.csv", "plot") == [("2",), ("1",)] and lines() == ["c", "d"]
    after = [float(x) for x, *_ in table(page, "plots.csv", "area_m2")]
    assert np.allclose(np.divide(before, after), 1.44, rtol=1e-3)
    follow(page, "Count them at this scale")
    says(page, "To be counted again: 2.")
    apply(page)
    expect(page.locator(".warning")).to_have_count(0)


def test_a_download_is_never_the_user_s_own_file(page, serve, trial):
    def heads():
        data = io.BytesIO(downloaded(page, "Download the workbook").read_bytes())
        titles, first, *_ = openpyxl.load_workbook(data)["Plots"].values
        return first[titles.index("heads")]

    before = int(rows(trial / "plots.csv")[0]["heads"])
    open_results(page, serve())
    book = openpyxl.load_workbook(trial / "results.xlsx")
    book["Plots"].delete_rows(2)
    book.save(trial / "results.xlsx")
    own = (trial / "results.xlsx").read_bytes()
    assert heads() == before
    open_picture(page, "A1_")
    add_head(page, (300, 300))
    expect(page.locator("#heads")).to_have_text(str(before + 1))
    page.keyboard.press("m")
    follow(page, "Add photos")
    press(page, "Preview")
    apply(page)
    says(page, "results.xlsx was edited or is open")
    assert heads() == before + 1 and (trial / "results.xlsx").read_bytes() == own


def test_a_stopped_update_leaves_the_earlier_results(
    page, serve, trial, demo, demo_model, tmp_path
):
    tables = {x: y for x, y in contents(trial).items() if x.endswith(".csv")}
    shutil.copytree(demo / "images", tmp_path / "in/2026-06-22")
    open_results(page, serve())
    total = page.inner_text(".totals")
    follow(page, "Count everything again")
    page.get_by_text("The bundled model").click()
    press(page, "Preview")
    says(page, "New pictures: 72.")
    press(page, "Count all 75")
    says(page, "Counting…")
    press(page, "Stop")
    says(page, "An update was stopped")
    assert page.inner_text(".totals") == total and tables.items() <= contents(trial).items()
    assert len(table(page, "counts.csv", "heads")) == 3
    assert forms.update(trial, Form(recount=True)).options.model == str(demo_model.resolve())


def test_a_verdict_is_held_out_and_stays(page, serve, count, tmp_path):
    write_field(tmp_path / "x.jpg")
    count("x.jpg", out="x")
    too_high = np.quantile([float(x["score"]) for x in rows("x/detections.csv")], 0.25)
    truth = checked_as_labelled(count, 5, "--threshold", too_high)
    open_results(page, server := serve())
    says(page, "too few")
    press(page, "Calibrate on my checks")
    says(page, "Calibrated: better")
    verdict = page.inner_text(".verdict")
    press(page, "Export as a data set")
    says(page, "The checked pictures and their boxes are in")
    server.kill()
    (tmp_path / "out").rename(out := tmp_path / "renamed")

    open_results(page, serve(), "renamed")
    assert page.inner_text(".verdict") == verdict
    follow(page, "Recount the rest with it")
    apply(page)
    says(page, "Counted with calibrated-1.safetensors")
    says(page, "Check 10 pictures that it did not learn from")
    assert abs(sum(int(x["heads"]) for x in rows(out / "counts.csv")) - sum(truth)) <= 2
    assert "calibrated-1.safetensors" in (out / "report.html").read_text()
    follow(page, "Count everything again")
    page.get_by_text("The bundled model").click()
    press(page, "Preview")
    apply(page)
    says(page, "Counted with the bundled model")
    says(page, re.compile("In 5 checked pictures, the model counts"))
    follow(page, "Count everything again")
    page.get_by_text("The fast model").click()
    press(page, "Preview")
    apply(page)
    says(page, "Counted with the fast model")

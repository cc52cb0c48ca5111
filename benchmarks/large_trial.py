"""A trial of 10,000 photos: `report`, and the page. And how a job of 12-megapixel photos grows.

Only a sample is counted. The 10,000 are its journal, repeated under other names.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.common import WHEATDET, cost_of
from benchmarks.quadrats import canopy
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.data.tables.cells import as_csv
from wheatdet.results.library import Library
from wheatdet.results.log import Log
from wheatdet.results.records import Record

PLOTS, DATES, PHOTOS = 2000, ("2026-06-01", "2026-06-08", "2026-06-15"), 10_000
SAMPLE = 18
FRAME = np.array([(700, 250), (3300, 300), (3250, 2800), (750, 2750)])  # 0.76 m at 0.3 mm
OPTIONS = ("--quadrat-m", 0.76, "--plots", "layout.csv")


def name_of(number: int) -> Path:
    plot, date, take = number % PLOTS, DATES[number // PLOTS % 3], number // PLOTS // 3
    return Path(f"photos/T_{plot + 1}_canopy_{date} 10_0{take}_00.000+02_00.jpg")


def count_samples() -> None:
    rows = ((f"T_{n + 1}", n // 50 + 1, n % 50 + 1, f"L{n % 667}") for n in range(PLOTS))
    Path("layout.csv").write_bytes(as_csv([("plot_id", "row", "column", "genotype"), *rows]))
    Path("photos").mkdir()
    for number in range(SAMPLE):
        rgb = draw_frame(canopy(np.random.default_rng(number), 1000), FRAME, 70, hidden=0.1)
        Image.fromarray(rgb).save(name_of(number), quality=90)
        if number + 1 in (SAMPLE // 3, SAMPLE):
            cost = cost_of(*WHEATDET, "count", "photos", *OPTIONS, "--out", "out", "--overwrite")
            print(f"count, {number + 1} photos of 12 megapixels: {cost}", flush=True)


def grow_to(photos: int) -> None:
    """Each new name is a link to a sample's file, and passes for a picture of its own."""
    log = Log(Path("out"))
    library = Library(log.records())
    sample, records = {x.seen.name: x for x in library.entries}, list[Record]()
    for number in range(len(sample), photos):
        original, name = sample[name_of(number % SAMPLE).as_posix()], name_of(number).as_posix()
        assert original.count
        os.link(original.seen.name, name)
        photo = f"{original.seen.photo}x{number}"
        own = {"path": f"../{name}", "name": name, "clue": name, "photo": photo}
        records += [replace(original.seen, **own), replace(original.count, photo=photo)]
    for record in records:
        log.add(record)


@contextmanager
def opened(results: str) -> Iterator[Page]:
    """The page, at the first picture to check."""
    command = [*WHEATDET, "app", results, "--no-browser"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert server.stdout
    address = [server.stdout.readline() for _ in range(2)][1]
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(address.replace("/?", "/ear.svg?"))  # the server and the browser are up
            began = time.perf_counter()
            page.goto(address)
            page.locator("button.line").first.wait_for()
            print(f"The list opens in {time.perf_counter() - began:.2f} s")
            page.get_by_role("button", name="Check the counts").click()
            page.locator(".stage[data-shown]").wait_for()
            yield page
    finally:
        server.kill()


def time_the_next_photo() -> None:
    with opened("out") as page:
        for looking in (1000, 0):
            times = []
            for _ in range(11):
                page.wait_for_timeout(looking)
                times.append(page.evaluate(NEXT))
            print(f"The next photo, after {looking} ms at the last: {np.median(times):.0f} ms")


def time_zooming() -> None:
    parts = [canopy(np.random.default_rng(x), 800) for x in range(6)]
    whole = np.vstack([np.hstack(parts[row : row + 2]) for row in (0, 2, 4)])
    Image.fromarray(whole).resize((6667, 7500)).save("large.jpg")
    cost_of(*WHEATDET, "count", "large.jpg", "--gsd-mm", 0.37, "--out", "large")
    with opened("large") as page:
        gaps = page.evaluate(ZOOM)
        print(
            f"Zooming over {page.inner_text('#heads')} heads in 50 megapixels: a frame takes "
            f"{np.median(gaps):.0f} ms, and one in twenty over {np.quantile(gaps, 0.95):.0f} ms"
        )


ZOOM = """async () => {
    const gaps = [], frame = () => new Promise(requestAnimationFrame);
    for (const key of "++++----++++----") {
        dispatchEvent(new KeyboardEvent("keydown", {key}));
        for (let n = 0, last = await frame(); n < 10; n++)
            gaps.push(-last + (last = await frame()));
    }
    return gaps;
}"""
NEXT = """() => new Promise((done) => {
    const began = performance.now();
    const shown = () => requestAnimationFrame(() => done(performance.now() - began));
    const stage = document.querySelector(".stage"), before = stage.dataset.shown;
    const watch = new MutationObserver(() => stage.dataset.shown !== before && shown());
    watch.observe(stage, {attributes: true});
    dispatchEvent(new KeyboardEvent("keydown", {key: "n"}));
})"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        count_samples()
        for photos in (PHOTOS // 4, PHOTOS):
            grow_to(photos)
            cost_of(*WHEATDET, "report", "out")  # it writes detections.csv, as `count` would have
            cost = cost_of(*WHEATDET, "report", "out", repeats=3)
            print(f"report, {photos:,} photos: {cost}", flush=True)
        time_the_next_photo()
        time_zooming()


if __name__ == "__main__":
    main()

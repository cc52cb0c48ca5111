"""Remake the manual's pictures from the drawn sample: python docs/pictures.py

It needs the extra `dev`, and Chromium on the PATH.
"""

import base64
import csv
import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

import wheatdet
from wheatdet.data.sources.demo import draw_field
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.jobs.counting.sample import QUADRAT_M, write_sample

DOCS = Path(__file__).parent
STYLE = """<style>
main { display: inline-flex; gap: 48px; padding: 16px; font: 15px sans-serif; color: #1c2620 }
table { border-collapse: collapse } caption { font-weight: bold; text-align: left; padding: 6px 0 }
td, th { border: 1px solid #c5cbc6; padding: 4px 12px; white-space: pre }
th { background: #eef0ed; font-weight: normal; color: #66706a }
</style>"""


def save(screenshot: bytes, name: str) -> None:
    image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    if name.endswith(".png"):
        image = image.quantize(256, dither=Image.Dither.NONE)
    image.save(DOCS / name, optimize=True, quality=72)


def save_html(page: Page, html: str, name: str) -> None:
    page.set_content(f"{STYLE}<main>{html}</main>")
    save(page.locator("main").screenshot(), name)


def photo_in_rows() -> str:
    """As a data address: upright rows, with a frame that lies diagonally to them."""
    rng = np.random.default_rng(1)
    rows = [np.asarray(draw_field((190, 1500), 42, rng)[0]) for _ in range(8)]
    gap = np.full((1500, 60, 3), (74, 56, 40), np.uint8)
    corners = np.array([(1000, 130), (1620, 750), (1000, 1370), (380, 750)])
    rgb = draw_frame(np.hstack([y for x in rows for y in (x, gap)]), corners, 30, (225, 45, 35))
    Image.fromarray(rgb).reduce(4).save(data := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"


def camera() -> str:
    plants = "".join(
        f'<path d="M{x} 350V{y}m0 70l-11 -24m11 8l10 -22" stroke="#5d9150" stroke-width="2"/>'
        f'<ellipse cx="{x}" cy="{y}" rx="4" ry="12" fill="#a9c06c" stroke="#6d8240"/>'
        for x, y in zip(range(14, 300, 15), 232 + 5 * np.sin(np.arange(20) * 2.4), strict=True)
    )
    return f"""<svg width="900" height="366" fill="#1c2620">
      <text y="14" font-weight="bold">From the side</text>
      <text x="460" y="14" font-weight="bold">The photo</text>
      <path d="M150 62L38 222H262Z" fill="#e3eefa"/>{plants}
      <rect y="350" width="310" height="14" fill="#6b5139"/>
      <rect x="120" y="50" width="60" height="10" rx="3"/>
      <text x="112" y="60" text-anchor="end">Straight down</text>
      <path d="M105 350V222H195V350" fill="none" stroke="#e12d23" stroke-width="5"/>
      <path d="M296 60h16m-8 0V216m-8 0h16" stroke="#1c2620" stroke-width="1.5"/>
      <text x="314" y="132">0.8 to 1.2 m</text><text x="314" y="152">above the ears</text>
      <path d="M198 224L312 262" stroke="#e12d23"/>
      <text x="316" y="266">The frame is</text><text x="316" y="286">at ear height</text>
      <image x="460" y="30" width="440" height="330" href="{photo_in_rows()}"/>
    </svg>"""


def sheet(title: str, rows: Sequence[Sequence[str]]) -> str:
    letters = "".join(f"<th>{x}" for x in " ABCDE"[: len(rows[0]) + 1])
    lines = (f"<tr><th>{n}" + "".join(f"<td>{x}" for x in row) for n, row in enumerate(rows, 1))
    return f"<div><table><caption>{title}</caption><tr>{letters}{''.join(lines)}</table></div>"


def layouts(path: Path) -> str:
    titles, *plots = csv.reader(path.read_text("utf-8").splitlines())
    field = [["", *(f"Column {x}" for x in "1234")]]
    field += [[f"Row {n}", *(f"{x[0]}\n{x[3]}" for x in plots if x[1] == n)] for n in "123"]
    return sheet("As a list", [titles, *plots[:6], ["…"] * 4]) + sheet("As a map", field)


def report(page: Page, results: Path) -> None:
    page.set_viewport_size({"width": 900, "height": 2000})
    page.goto((results / "report.html").as_uri())
    top, bottom = (
        page.get_by_role("heading", name=x).evaluate("x => x.getBoundingClientRect().top")
        for x in ("Needs attention", "What was counted")
    )
    clip = page.screenshot(clip={"x": 0, "y": top - 12, "width": 900, "height": bottom - top})
    save(clip, "report.png")


def app(page: Page, results: Path) -> None:
    command = [sys.executable, "-m", "wheatdet", "app", str(results), "--no-browser"]
    env = os.environ | dict.fromkeys(("HOME", "USERPROFILE"), str(results.parent))
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            page.set_viewport_size({"width": 1280, "height": 720})
            page.goto(next(x for x in server.stdout if x.startswith("http")).strip())
            page.locator("h1 + small").evaluate("x => x.remove()")  # a temporary folder's path
            save(
                page.screenshot(clip={"x": 0, "y": 0, "width": 1280, "height": 612}), "results.png"
            )
            page.locator("button.line", has_text="P103").click()
            page.locator(".stage[data-shown]").wait_for()
            page.wait_for_timeout(2000)  # until the photo has faded in
            save(page.screenshot(), "page.jpg")
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        write_sample(root := Path(scratch))
        os.chdir(root)  # so that the tables name the photos from here on
        wheatdet.load().count("photos", quadrat_m=QUADRAT_M, plots="layout.csv", out="sample")
        os.chdir(DOCS)
        with playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-lcd-text"]
        ) as browser:
            page = browser.new_page()
            save_html(page, camera(), "camera.jpg")
            save_html(page, layouts(root / "layout.csv"), "layout.png")
            report(page, root / "sample")
            app(page, root / "sample")


if __name__ == "__main__":
    main()

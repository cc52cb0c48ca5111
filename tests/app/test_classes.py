from playwright.sync_api import expect

from tests.app.browsing import on_screen, open_picture, open_results, says
from tests.blue_heads import write_painted
from tests.helpers import rows
from wheatdet.results.count_results import CountResults


def test_a_key_changes_the_class_of_the_head_under_the_pointer(
    page, serve, cli, class_model, tmp_path
):
    write_painted(tmp_path / "in/a.jpg", (640, 640))
    cli("count", tmp_path / "in", "--model", class_model, "--out", tmp_path / "out")
    blue = int(rows(tmp_path / "out/counts.csv")[0]["class_blå"])
    head = next(x for x in rows(tmp_path / "out/detections.csv") if x["class"] == "plain")
    open_results(page, serve())
    open_picture(page, "a.jpg")
    page.mouse.move(
        *on_screen(page, [(float(head[f"{x}1"]) + float(head[f"{x}2"])) / 2 for x in "xy"])
    )
    for key, change in (("2", 1), ("k", 0), ("z", 1)):
        page.keyboard.press(key)
        expect(page.locator("#classes")).to_contain_text(f"blå: {blue + change} ")
    says(page, "Undone: changing a head")
    assert CountResults.open(tmp_path / "out").summary().counted[0].classes["blå"] == blue + 1

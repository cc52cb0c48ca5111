"""The main path in Firefox."""

from tests.app.firefox import waited_for
from tests.helpers import rows, write_field, write_text


def test_from_photos_to_a_corrected_table(firefox, serve, demo_model, tmp_path):
    for seed in (1, 2):
        write_field(tmp_path / f"card/A{seed}.jpg", seed=seed)
    layout = write_text(tmp_path / "card/layout.csv", "plot,row,column", "A1,1,1", "A2,1,2")
    firefox.call("Navigate", url=serve().address)
    firefox.click("//button[.='Count photos']")
    firefox.click("//summary[.='A model of your own']")
    for name, text in (("photos", layout.parent), ("plots", layout), ("model", demo_model)):
        firefox.type(f"//input[@name='{name}']", text)
    firefox.click("//input[@value='gsd_mm']")
    firefox.type("//input[@name='gsd_mm']", "0.3")
    firefox.click("//button[.='Preview']")
    firefox.click("//button[.='Count all 2']")
    firefox.find("//*[@class='opens']")
    firefox.click("//button[.='Check the counts']")
    stage = "//div[@data-shown]"
    firefox.click(stage)
    firefox.find("//button[starts-with(., 'Undo') and not(@disabled)]")
    heads = firefox.call("GetElementText", id=firefox.find("//*[@id='heads']"))
    name = firefox.call("GetElementText", id=firefox.find("//h2[contains(., '.jpg')]"))  # at random
    firefox.key("c")
    firefox.find(f"//h2[contains(., '.jpg') and .!='{name}']")
    firefox.key("z")
    firefox.find(f"//h2[.='{name}']")
    firefox.key("y")
    firefox.find("//span[.='✓ Checked']")
    firefox.key("m")
    firefox.click("//a[.='plots.csv']")
    path = firefox.downloads / "plots.csv"
    first = waited_for(lambda: path.exists() and rows(path))[name == "A2.jpg"]
    assert (first["heads"], first["checked"]) == (heads, "yes")
    assert abs(int(heads) - int(first["model_heads"])) == 1

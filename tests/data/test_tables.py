import pytest

from wheatdet.data.tables.reading import read_table
from wheatdet.errors import UserError

CLEAN = "image,area_m2,plot\nblé 1.jpg,0.25,007\nb.jpg,1250.5,=8\n"
SEMICOLONS = "image;area_m2;plot\nblé 1.jpg;0,25;007\nb.jpg;1250,5;=8\n"


def read(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(tmp_path / "t.csv", {"image": (), "area_m2": (), "plot": ()})
    return table.text("image"), table.numbers("area_m2").tolist(), table.text("plot")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,\n\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("image,area_m2,plot", ' Image ,"Area (m²)",PLOT'),
        CLEAN.replace("1250.5", '"1,250.5"'),
        "Trial 7, June\n\n" + CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace("1250,5", "1\N{NO-BREAK SPACE}250,5"),
        "sep=;\n" + SEMICOLONS.replace("1250,5", "1.250,5"),
    ],
)
def test_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == (["blé 1.jpg", "b.jpg"], [0.25, 1250.5], ["007", "=8"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image;area_m2;plot\na;1.250;1\n", "row 2: area_m2 is 1.250, which could be thousands"),
        ("image,area_m2,plot\n\na,0,25,1\n", "row 3: more cells"),
        ("image,area_m2,plot\na,nan,1\n", "not a number"),
        ("image,area_m2,plot\na,,1\n", "area_m2 is empty"),
        ('image,area_m2,plot\na,1,"x\nb,2,y\n', "after row"),
        ("image,area_m2,plot,Plot\na,1,1,2\n", "twice"),
        ("image,plot\na,1\n", "needs a header"),
    ],
)
def test_doubt_is_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)

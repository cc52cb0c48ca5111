import numpy as np
import pytest
from PIL import Image, ImageDraw

import wheatdet
from tests.helpers import SQUARE, field, rows, write_field, write_framed, write_text
from tests.shared import SHARED, needs_shared
from wheatdet.counting.cut_heads import completed
from wheatdet.counting.quadrat.finder import find_quadrat
from wheatdet.counting.quadrat.geometry import Quadrat, QuadratSize, polygon_area
from wheatdet.data.boxes import Detections, as_boxes, centres
from wheatdet.data.sources.drawn_frames import draw_frame
from wheatdet.errors import UserError

TITLES = "image,x1,y1,x2,y2,x3,y3,x4,y4"
OBLONG = np.array([(60, 190), (570, 170), (580, 430), (70, 440)])
TURNED = np.array([(90, 300), (330, 70), (560, 320), (310, 560)])


def found_in(rgb):
    return find_quadrat(Image.fromarray(rgb), rgb.shape[1::-1])


def corners_in(row):
    return np.array([float(row[x]) for x in TITLES.split(",")[1:]]).reshape(4, 2)


@pytest.mark.parametrize(
    ("corners", "options"),
    [
        (SQUARE, {}),
        (SQUARE, {"colour": (210, 40, 30), "hidden": 0.33}),
        (OBLONG, {"colour": (30, 70, 200), "crossbars": 3}),
        (TURNED, {"colour": (10, 10, 10), "hidden": 0.2}),
    ],
)
def test_the_inner_corners_are_found(corners, options):
    frame = found_in(draw_frame(np.asarray(field((640, 640), 20)[0]), corners, 10, **options))
    assert np.abs(frame.corners - corners).max() < 4


@needs_shared
def test_real_photos():
    errors = []
    for row in rows(SHARED / "quadrats" / "corners.csv"):
        frame = found_in(np.asarray(Image.open(SHARED / "quadrats" / row["image"])))
        errors.append(abs(frame.pixels / polygon_area(corners_in(row)) - 1) if frame else 1)
    assert sum(x <= 0.05 for x in errors) >= 9


@pytest.mark.parametrize("kind", ["wheat", "card", "seams", "ladder without its end"])
def test_no_frame_is_invented(kind):
    image, _ = field((640, 640), 20)
    if kind == "card":
        ImageDraw.Draw(image).rectangle((200, 200, 420, 380), "white")
    if kind == "seams":
        image.paste(image.crop((0, 0, 300, 300)).point(lambda x: x // 2), (150, 150))
    rgb = np.asarray(image)
    if kind.startswith("ladder"):
        rgb = np.c_["1", draw_frame(rgb, OBLONG, 10, crossbars=2)[:, :540], rgb[:, 540:]]
    assert found_in(rgb) is None


def test_the_frame_gives_the_area_and_bounds_the_count(count, tmp_path):
    inside = write_framed(tmp_path / "in/a.jpg", colour=(30, 70, 200))
    everywhere = len(write_field(tmp_path / "in/b.jpg", seed=1))
    count("in", "--quadrat-m", 0.13, "--overlays")
    framed, bare = rows("out/counts.csv")
    assert abs(int(framed["heads"]) - inside) <= 2 and inside < 8  # of 14; a bar may split a head
    assert (framed["area_m2"], framed["status"]) == ("0.0169", "ok")
    assert float(framed["heads_per_m2"]) == pytest.approx(int(framed["heads"]) / 0.0169, 1e-5)
    assert float(framed["scale"]) == pytest.approx(wheatdet.load(count.model).info.scale, rel=0.1)
    assert (bare["heads"], bare["heads_per_m2"], bare["status"]) == (str(everywhere), "", "review")
    (frame,) = rows("out/quadrats.csv")
    assert frame["source"] == "found" and np.abs(corners_in(frame) - SQUARE).max() < 4
    assert sum(x["image"] == "in/a.jpg" for x in rows("out/detections.csv")) == int(framed["heads"])
    across_the_top = np.asarray(Image.open("out/overlays/a.jpg").resize((640, 640)), int)[
        92:105, 250
    ]
    assert (across_the_top[:, 0] - across_the_top[:, 2]).max() > 60  # yellow, beside a blue bar
    one = wheatdet.load(count.model).count("in/a.jpg", quadrat_m=0.13)
    assert one.heads_per_m2 == pytest.approx(float(framed["heads_per_m2"]), 1e-5)


def test_a_frame_of_another_shape_gives_no_density(count, tmp_path):
    write_framed(tmp_path / "a.jpg", OBLONG)
    count("a.jpg", "--quadrat-m", 0.13)
    (row,) = rows("out/counts.csv")
    assert (row["status"], row["area_m2"]) == ("review", "") and "1 to 2.0" in row["note"]
    count("a.jpg", "--quadrat-m", "0,15x0,075", "--overwrite")
    assert rows("out/counts.csv")[0]["area_m2"] == "0.01125"


def test_corners_from_the_user(count, tmp_path):
    boxes = write_field(tmp_path / "in/a.jpg", heads=14)
    write_field(tmp_path / "in/b.jpg", seed=1)
    lines = ("a.jpg,10,10,440,440,440,10,10,440", "b.jpg,-200,0,400,0,400,600,-200,600")
    write_text(tmp_path / "q.csv", TITLES, *lines)
    assert "--quadrat-m" in count("in", "--quadrats", "q.csv", status=2)
    count("in", "--quadrat-m", 0.13, "--quadrats", "q.csv")
    first, second = rows("out/counts.csv")
    assert int(first["heads"]) == ((boxes[:, :2] + boxes[:, 2:]) / 2 < 440).all(axis=1).sum()
    assert second["area_m2"] == "" and "outside the photo" in second["note"]
    frame = rows("out/quadrats.csv")[0]
    assert frame["source"] == "user" and corners_in(frame)[1].tolist() == [440, 10]
    write_text(tmp_path / "q.csv", TITLES, "a.jpg,0,0,100,100,200,200,0,300")
    assert "row 2" in count("in", "--quadrat-m", 0.13, "--quadrats", "q.csv", out="b", status=2)


def test_a_frame_s_area_given_as_the_photo_s_is_flagged(count, tmp_path):
    write_framed(tmp_path / "a.jpg")
    count("a.jpg", "--area-m2", 0.03)
    assert "give --quadrat-m" in rows("out/counts.csv")[0]["note"]


@pytest.mark.parametrize("text", ["50", "0", "nan", "0.5x", "1x1x1", "half"])
def test_a_wrong_size_is_refused(text):
    with pytest.raises(UserError, match="metres"):
        QuadratSize.parse(text)


def test_the_tip_of_a_head_under_the_bar_is_not_counted():
    frame = Quadrat.of_user(np.array([0, 0, 400, 0, 400, 400, 0, 400]))
    tip, most, whole, small = (
        [100, 0, 160, 20],
        [350, 100, 400, 160],
        [0, 200, 70, 260],
        [200, 200, 215, 215],
    )
    found = completed(
        Detections(as_boxes([tip, most, whole, small]), np.ones(4)), frame.corners, 70
    )
    assert frame.holds(centres(found.boxes)).tolist() == [False, True, True, True]
    assert found.boxes[2:].tolist() == [whole, small]

import json
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from tests.helpers import TINY, write_dataset, write_text
from tests.shared import SHARED, needs_shared
from wheatdet.data.labels import checks
from wheatdet.data.labels.formats import read_dataset
from wheatdet.errors import UserError

ANSWERS = SHARED / "formats" / "expected.json"
SAMPLES = {
    name: answer
    for name, answer in (json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}).items()
    if "per_image" in answer and isinstance(answer, dict)
}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("a", "b", "c"):
        Image.new("RGB", (200, 100)).save(tmp_path / "images" / f"{name}.png")
    return tmp_path


def labels(path, text=None, **options):
    if text is not None:
        path.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    images = read_dataset(path, **options).images
    return {image.file.stem: image.boxes.astype(float).round(2).tolist() for image in images}


@pytest.mark.parametrize("name", SAMPLES or [pytest.param(None, marks=needs_shared)])
def test_other_people_s_files(name):
    answer, dataset = SAMPLES[name], read_dataset(SHARED / "formats" / name)
    assert dataset.format == answer["format"].replace("deepforest", "table")
    for image, (key, own) in zip(
        sorted(dataset.images, key=lambda x: (x.name.split("/")[-1], x.split)),
        sorted(answer["per_image"].items(), key=lambda x: (x[0].split("/")[-1], x[0])),
        strict=True,
    ):
        assert key.endswith(image.name)
        assert not (image.path and "/" in key) or image.path.as_posix().endswith(key)
        polygons = sum(shape.startswith("polygon") for shape in own.get("other_shapes", []))
        assert len(image.boxes) == own["boxes"] + polygons  # the answers leave polygons out
        if own["boxes"] and not own.get("of_which_rotated"):
            assert image.boxes[0].tolist() == pytest.approx(own["first_box"], abs=0.01)


@pytest.mark.parametrize("format", ["gwhd", "coco", "yolo", "cvat"])
def test_round_trip(cli, tmp_path, format):
    source = write_dataset(tmp_path / "in", heads=(3, 0), train=3, val=2)
    cli("data", "convert", source, "--to", format, "--out", tmp_path / "out")
    before, after = read_dataset(source), read_dataset(tmp_path / "out")
    assert after.format == format and labels(tmp_path / "out") == labels(source)
    assert {x.name: x.split for x in after.images} == {x.name: x.split for x in before.images}
    assert "not empty" in cli("data", "convert", source, "--to", format, "--out", source, status=2)


def test_aicrowd_and_wilds_editions(root):
    table = "image_name,BoxesString,domain\na,1 2 30 40;5 6 70 80,3\nb,no_box,11\n"
    expected = {"a": [[1, 2, 30, 40], [5, 6, 70, 80]], "b": []}
    assert labels(root / "train.csv", table) == expected
    (root / "official_val.csv").write_text(table)
    dataset = read_dataset(root)
    assert [(x.split, x.domain) for x in dataset.images] == [("val", "3"), ("val", "11")]
    assert [path.stem for path in dataset.unlabelled] == ["c"]


def test_kaggle_images_without_a_row_have_no_heads(root):
    (root / "images").rename(root / "train")
    (root / "test").mkdir()
    (root / "train" / "c.png").rename(root / "test" / "c.png")
    table = 'image_id,width,height,bbox,source\na,200.0,100,"[10.0, 20.0, 5.0, 6.0]",ethz_1\n'
    assert labels(root / "train.csv", table) == {"a": [[10, 20, 15, 26]], "b": []}


def test_names_as_typed_on_other_systems(root):
    (root / "images" / "a.png").rename(root / "images" / unicodedata.normalize("NFD", "Blé.png"))
    table = "image,xmin,ymin,xmax,ymax\nC:\\Essai\\BLÉ.PNG,1,2,3,4\nb.png,,,,\n"
    assert list(labels(root / "x.csv", table).values()) == [[[1, 2, 3, 4]], []]


def test_shapes_become_their_enclosing_box(root):
    cvat = """<annotations><image name="a.png" width="200" height="100">
        <box label="h" xtl="40" ytl="45" xbr="80" ybr="55" rotation="90"/>
        <polygon label="h" points="1,9;5,2;8,4"/>
        <ellipse label="h" cx="50" cy="50" rx="20" ry="5" rotation="90"/>
        <mask label="h" rle="0" left="3" top="4" width="5" height="6"/>
        <points label="h" points="1,1"/></image></annotations>"""
    expected = [[55, 30, 65, 70], [1, 2, 8, 9], [45, 30, 55, 70], [3, 4, 8, 10]]
    assert labels(root / "x.xml", cvat) == {"a": expected}
    shapes = [
        {"label": "h", "shape_type": "rectangle", "points": [[30, 40], [10, 20]]},
        {"label": "h", "shape_type": "circle", "points": [[50, 50], [53, 54]]},
    ]
    labelme = {"imagePath": "..\\images\\b.png", "shapes": shapes}
    assert labels(root / "b.json", labelme) == {"b": [[10, 20, 30, 40], [45, 45, 55, 55]]}
    assert labels(root / "c.txt", "0 .1 .1 .5 .2 .3 .9\n") == {"c": [[20, 10, 100, 90]]}


def coco(*annotations):
    return {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": 1} | x for x in annotations],
    }


def studio_point():
    mark = {"type": "keypointlabels", "original_width": 200, "original_height": 100}
    result = [mark | {"value": {"x": 5, "y": 5, "keypointlabels": ["h"]}}]
    return [{"data": {"image": "a.png"}, "annotations": [{"result": result}]}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.xml", '<annotations><image name="a.png"><points points="5,5"/></image></annotations>'),
        ("a.json", {"imagePath": "a.png", "shapes": [{"shape_type": "point", "points": [[5, 5]]}]}),
        ("x.json", studio_point()),
        ("x.json", coco({"keypoints": [5, 5, 2]})),
        ("x.json", coco({"bbox": [5, 5, 0, 0]})),
        ("a.txt", "0 .2 .2 0 0"),
        ("x.csv", "image,xmin,ymin,xmax,ymax\na.png,5,5,5,5"),
    ],
)
def test_an_image_with_only_points_is_unlabelled_and_never_empty(cli, root, name, text):
    assert labels(root / name, text) == {}
    summary = json.loads(cli("data", "check", root, "--json", status=1))
    assert (summary["images_without_boxes"], summary["unlabelled_images"]) == (0, 3)
    assert "a.png has marks but no boxes" in cli("train", f"data.root={root}", *TINY, status=2)


def test_a_box_of_another_class_does_not_label_heads_that_are_points(root):
    box = '<box label="{}" xtl="1" ytl="1" xbr="9" ybr="9"/>'.format
    point = '<points label="{}" points="5,5"/>'.format
    marks = {"a": box("ear"), "b": box("weed") + point("ear"), "c": box("weed") + point("weed")}
    images = "".join(f'<image name="{x}.png">{own}</image>' for x, own in marks.items())
    write_text(root / "x.xml", f"<annotations>{images}</annotations>")
    heads = read_dataset(root).heads_only("ear")
    assert {x.name: len(x.boxes) for x in heads.images} == {"a.png": 1, "c.png": 0}
    assert heads.unlabelled == [root / "images/b.png"]


@pytest.mark.parametrize(
    "shape",
    [{"bbox": [], "segmentation": []}, {}, {"segmentation": [[]]}, {"bbox": [1, 2, None, 4]}],
)
def test_a_coco_annotation_without_a_shape_is_named(root, shape):
    with pytest.raises(UserError, match="annotation 7 of image id 1 has neither"):
        labels(root / "x.json", coco({"id": 6, "bbox": [1, 1, 5, 5]}, {"id": 7} | shape))


def test_label_studio_s_short_export_is_named(root):
    box = {"x": 10, "y": 10, "width": 8, "height": 6, "original_width": 200}
    with pytest.raises(UserError, match="export the project as JSON instead"):
        labels(root / "x.json", [{"image": "a.png", "label": [box], "annotation_id": 1}])


def test_label_studio(root):
    def annotation(rotation, **flags):
        value = {"x": 50, "y": 20, "width": 20, "height": 10, "rotation": rotation}
        size = {"original_width": 200, "original_height": 100}
        return {"result": [{"type": "rectanglelabels", "value": value} | size]} | flags

    tasks = [
        {
            "data": {"image": "/data/upload/3/0a1b2c3d-a.png"},
            "annotations": [annotation(0, was_cancelled=True), annotation(90), annotation(0)],
        },
        {"data": {"image": "/data/local-files/?d=images%2Fb.png"}, "annotations": [{"result": []}]},
        {"data": {"image": "c.png"}, "annotations": [], "predictions": [annotation(0)]},
    ]
    # A quarter turn clockwise about the top-left corner, which is at (100, 20).
    assert labels(root / "x.json", tasks) == {"a": [[90, 20, 100, 60]], "b": []}


def test_classes_are_never_merged_unasked_and_crowds_are_not_heads(root):
    boxes = [
        {"image_id": 1, "bbox": [0, 0, 5, 5], "category_id": c, "iscrowd": k}
        for c, k in ((1, 0), (1, 1), (2, 0))
    ]
    kinds = [{"id": 1, "name": "ear"}, {"id": 2, "name": "weed"}]
    coco = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": boxes, "categories": kinds}
    labels(root / "x.json", coco)
    dataset = read_dataset(root)
    for name, message in ((None, "several classes .ear, weed."), ("head", "no class 'head'")):
        with pytest.raises(UserError, match=message):
            dataset.heads_only(name)
    assert [len(dataset.heads_only(x).images[0].boxes) for x in ("ear", "ear,weed")] == [1, 2]


def test_yolo_names_splits_and_unlabelled_images(root):
    (root / "labels").mkdir()
    (root / "labels" / "a.txt").write_bytes("\ufeff1 0,5 0,5 0,1 0,2\r\n\r\n".encode())
    (root / "labels" / "b.txt").touch()
    (root / "valid.txt").write_text("data\\images\\b.png\n")
    (root / "data.yaml").write_text("names: {0: weed, 1: ear}")
    assert labels(root / "data.yaml") == {"a": [[90, 40, 110, 60]], "b": []}
    dataset = read_dataset(root)
    assert dataset.classes == ["ear"] and len(dataset.unlabelled) == 1
    assert [image.split for image in dataset.images] == ["", "val"]


def test_two_formats_need_a_choice(root):
    labels(root / "x.csv", "image,xmin,ymin,xmax,ymax\na.png,1,2,3,4\n")
    labels(root / "b.txt", "0 .5 .5 .1 .2\n")
    with pytest.raises(UserError, match="several formats"):
        read_dataset(root)
    assert list(labels(root, format="table")) == ["a"]


def test_one_name_in_two_folders_is_not_guessed(root):
    (root / "images").rename(root / "north")
    shutil.copytree(root / "north", root / "south")
    labels(root / "x.csv", "image,xmin,ymin,xmax,ymax\na.png,1,2,3,4\nsouth/b.png,1,2,3,4\n")
    assert not read_dataset(root).faults  # exact copies are one picture
    (root / "south/a.png").write_bytes((root / "north/a.png").read_bytes() + b"\0")
    dataset = read_dataset(root)
    assert [fault.kind for fault in dataset.faults] == ["ambiguous_image"]
    assert dataset.images[1].path == root / "south" / "b.png"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.csv", "image_name,BoxesString\na,1 2 3\n", "row 2: BoxesString"),
        ("x.csv", "image_name,BoxesString\na,\n", "no_box"),
        ("x.csv", "image,xmin,ymin,xmax,ymax\na,1,2,3,\n", "lacks a coordinate"),
        ("a.txt", "0 50 50 10 10\n", "not pixels"),
        ("x.json", '{"images": [{"file_name": "a"}], "annotations": [', "as coco"),
        ("x.xml", '<!DOCTYPE a [<!ENTITY e "x">]><annotations>&e;</annotations>', "as cvat"),
        ("x.xml", "<annotations><track/></annotations>", "video tracks"),
    ],
)
def test_malformed_files_are_named(root, name, text, message):
    with pytest.raises(UserError, match=message):
        labels(root / name, text)


@needs_shared
def test_rotated_label_studio_boxes_hold_their_corner():
    path = SHARED / "formats/label_studio/sdk/data_obb.json"
    for task, image in zip(json.loads(path.read_text()), read_dataset(path).images, strict=True):
        for shape, box in zip(task["annotations"][0]["result"], image.boxes, strict=True):
            value, turn = shape["value"], np.radians(shape["value"]["rotation"])
            width, height = np.multiply((value["width"], value["height"]), image.size) / 100
            assert box[2] - box[0] == pytest.approx(
                abs(width * np.cos(turn)) + abs(height * np.sin(turn)), abs=0.01
            )
            assert box[0] - 0.01 <= value["x"] * image.size[0] / 100 <= box[2] + 0.01


BOX = [20, 10, 60, 30]  # in an image of 200 x 100
CORNERS = "image,xmin,ymin,xmax,ymax"


def coco(*annotations):
    entries = [{"image_id": 1, "category_id": 1} | x for x in annotations]
    return {"images": [{"id": 1, "file_name": "a.png"}], "annotations": entries}


def voc(name, corners, more=""):
    box = "".join(f"<{k}>{v}</{k}>" for k, v in zip(CORNERS.split(",")[1:], corners, strict=True))
    shape = f"<object><name>h</name><bndbox>{box}</bndbox>{more}</object>"
    return f"<annotation><filename>{name}</filename>{shape}</annotation>"


def studio(address, x=10, y=10, width=20, height=20):
    value = {"x": x, "y": y, "width": width, "height": height}
    shape = {
        "type": "rectanglelabels",
        "value": value,
        "original_width": 200,
        "original_height": 100,
    }
    return [{"data": {"image": address}, "annotations": [{"result": [shape]}]}]


TURN = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
HALVES = [(20, 10, 35, 30), (45, 10, 60, 30)]
CVAT_HALF = '<box label="h" group_id="4" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.csv", "ImageID,XMin,XMax,YMin,YMax,Confidence\na,.1,.3,.1,.3,1\n"),
        ("x.csv", "image_name,BoxesString\na,.1 .1 .3 .3\n"),
        ("x.json", coco({"bbox": [0.1, 0.1, 0.2, 0.2]})),
        ("x.csv", f"{CORNERS},width,height\na,20,10,60,30,40,20\n"),
        ("x.csv", f"{CORNERS},width,height\na,20,10,60,30,200,100\n"),
        ("x.csv", f"{CORNERS}\na,20,10,60,30\na,20,10,60,30\n"),
        ("a.txt", "0 .2 .2 .2 .2\n0 .2 .2 .2 .2\n"),
        ("a.png.txt", "0 .2 .2 .2 .2\n"),
        ("0a1b2c3d-a.txt", "0 .2 .2 .2 .2\n"),
        ("x.json", coco({"bbox": [60, 30, -40, -20]})),
        ("x.json", studio("a.png", 30, 30, -20, -20)),
        ("a.xml", voc("a.png", (30, 0, 50, 40), TURN)),
        (
            "x.xml",
            f'<annotations><image name="a.png">{"".join(CVAT_HALF.format(*x) for x in HALVES)}'
            "</image></annotations>",
        ),
        (
            "a.json",
            {
                "imagePath": "a.png",
                "shapes": [{"label": "h", "group_id": 0, "points": x} for x in HALVES],
            },
        ),
    ],
)
def test_one_head_however_it_is_written(root, name, text):
    assert labels(root / name, text) == {"a": [BOX]}
    assert not [fault for fault in checks.check(read_dataset(root)).faults if fault.fatal]


def test_heads_that_overlap_stay_apart(root):
    assert len(labels(root / "x.csv", f"{CORNERS}\na,20,10,60,30\na,21,10,60,30\n")["a"]) == 2


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("x.csv", f"{CORNERS},width,height\na,20,10,60,30,100,50\n", "size_mismatch"),
        ("x.csv", f"{CORNERS},conf\na,20,10,60,30,0.02\n", "scored_boxes"),
        ("x.json", coco({"bbox": [1, 1, 9, 9], "score": 0.4}), "scored_boxes"),
        ("a.txt", "0 .2 .2 .2 .2 0.93\n", "scored_boxes"),
        ("a.txt", "0 .1 .1 .3 .1 .3 .3 .1 .3 0.93\n", "scored_boxes"),
    ],
)
def test_labels_that_cannot_be_trusted(root, name, text, kind):
    labels(root / name, text)
    assert [(x.kind, x.fatal) for x in checks.check(read_dataset(root)).faults] == [(kind, True)]


@pytest.mark.parametrize(
    ("shape", "points"),
    [("[2, 3]", ".6 .7 2 .8 .9 1"), ("[2, 2]", ".6 .7 .8 .9"), ("[1, 3]", ".7 .8 2")],
)
def test_keypoints_are_not_a_polygon(root, shape, points):
    with pytest.raises(UserError, match="look like boxes with keypoints"):
        labels(root / "a.txt", f"0 .7 .8 .2 .2 {points}\n")
    (root / "data.yaml").write_text(f"kpt_shape: {shape}")
    assert labels(root) == {"a": [[120, 70, 160, 90]]}


def test_yaml_aliases_are_not_expanded(root):
    (root / "a.txt").write_text("0 .2 .2 .2 .2\n")
    lines = [f"l{i}: &l{i} [{', '.join([f'*l{i - 1}'] * 9)}]" for i in range(1, 30)]
    lines += [f"m{i}: &m{i} {{<<: [*m{i - 1}, *m{i - 1}]}}" for i in range(1, 60)]
    (root / "data.yaml").write_text(
        "\n".join(["l0: &l0 x", "m0: &m0 {a: 1}", *lines, "names: *l29"])
    )
    with pytest.raises(UserError, match="plain text"):
        read_dataset(root)


def test_voc_finds_its_own_site_s_photo_and_no_mask(tmp_path):
    for index, folder in enumerate(("JPEGImages_north", "JPEGImages_south", "SegmentationClass")):
        (tmp_path / folder).mkdir()
        Image.new("RGB", (200, 100), index * 50).save(
            tmp_path / folder / ("1.jpg", "1.png")[index // 2]
        )
    for site in ("north", "south"):
        write_text(tmp_path / f"Annotations_{site}/1.xml", voc("1.jpg", BOX))
    dataset = read_dataset(tmp_path)
    assert [x.file.parent.name for x in dataset.images] == ["JPEGImages_north", "JPEGImages_south"]
    assert not dataset.faults


def test_an_upload_s_name(root):
    (root / "images/a.png").rename(root / "images/plot (2).png")
    assert labels(root / "x.json", studio("/data/upload/1/5e6f7a8b-plot_2.png")) == {
        "plot (2)": [BOX]
    }
    Image.new("RGB", (200, 100), "red").save(root / "images/plot_2.png")
    assert [fault.kind for fault in read_dataset(root).faults] == ["ambiguous_image"]


def test_convert_says_when_nothing_is_left(cli, root, tmp_path_factory):
    for name, right in (("x.csv", 60), ("y.csv", 90)):
        labels(root / name, f"{CORNERS}\na,20,10,{right},30\n")
    out = tmp_path_factory.mktemp("out")
    assert "No image is left" in cli(
        "data", "convert", root, "--to", "gwhd", "--out", out, status=2
    )

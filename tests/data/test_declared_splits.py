import pytest
from PIL import Image

from tests.helpers import write_text
from wheatdet.data.labels.formats import read_dataset
from wheatdet.errors import UserError

TITLES = "image,xmin,ymin,xmax,ymax"


def draw(root, *names):
    for index, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (200, 100), (9 * index, 0, 0)).save(root / name)


def yolo_set(root, *names, suffix=""):
    draw(root, *(f"images/{name}.jpg" for name in names))
    for name in names:
        write_text(root / f"labels/{name}{suffix}.txt", "0 .5 .5 .2 .2")


def splits(root):
    return [x.split for x in sorted(read_dataset(root).images, key=lambda x: x.file)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "data.yaml": "train: [fit.txt, more.txt]\nval: tune.txt\ntest: z.txt\nnc: 1",
                "fit.txt": "./images/n/a.jpg",
                "more.txt": "/home/ana/set/images/n/b.jpg",
                "tune.txt": "C:\\set\\images\\s\\a.jpg",
                "z.txt": "images/s/b.jpg",
            },
            "train train val test",
        ),
        (
            {"data.yaml": "path: /x/y\ntrain: images/n\ntest: ../images/s\nnc: 1"},
            "train train test test",
        ),
        ({"data.yaml": "train: images\nval: images\ntest:\nnc: 1"}, "train train train train"),
        ({"obj.data": "classes = 1\nvalid = data/x.txt", "x.txt": "images/s/b.jpg"}, "   val"),
        (
            {
                "autosplit_train.txt": "n/a.jpg\ns/b.jpg",
                "autosplit_val.txt": "s/a.jpg",
                "autosplit_test.txt": "",
            },
            "train  val train",
        ),
    ],
)
@pytest.mark.parametrize("suffix", ["", ".jpg"])
def test_descriptions_and_lists(tmp_path, files, expected, suffix):
    yolo_set(tmp_path, "n/a", "n/b", "s/a", "s/b", suffix=suffix)
    for name, text in files.items():
        write_text(tmp_path / name, text)
    assert splits(tmp_path) == expected.split(" ")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Beauce", "Val_de_Loire", ["", ""]),
        ("Test Valley", "Valérie", ["", ""]),
        ("Grand_Val", "test_site", ["", ""]),
        ("train", "val-d'Oise", ["train", ""]),
        ("wheat_train", "wheat_val", ["train", "val"]),
        ("Val_de_Loire_test", "Val_de_Loire_train", ["test", "train"]),
        ("holdout", "train2017", ["test", "train"]),
    ],
)
@pytest.mark.parametrize("as_folders", [False, True])
def test_a_place_is_not_a_split(tmp_path, first, second, expected, as_folders):
    draw(tmp_path, "a.jpg", "b.jpg")
    for name, image in ((first, "a"), (second, "b")):
        path = tmp_path / (f"{name}/labels.csv" if as_folders else f"{name}.csv")
        write_text(path, TITLES, f"{image}.jpg,1,1,9,9")
    assert splits(tmp_path) == expected


def test_a_place_inside_a_split(tmp_path):
    yolo_set(tmp_path, "test/Val_de_Loire/a", "train/Val_de_Loire/a")
    assert splits(tmp_path) == ["test", "train"]


def test_a_table_of_all_images_beside_the_splits(tmp_path):
    draw(tmp_path, "a.jpg", "b.jpg")
    boxes = ("1,1,9,9", "20,20,40,40")
    write_text(tmp_path / "labels.csv", TITLES, *(f"{x}.jpg,{box}" for x in "ab" for box in boxes))
    for split, name in (("train", "a"), ("test", "b")):
        write_text(
            tmp_path / f"{split}_labels.csv", TITLES, *(f"{name}.jpg,{x}" for x in boxes[::-1])
        )
    assert splits(tmp_path) == ["train", "test"]
    assert not any(image.disputed for image in read_dataset(tmp_path).images)


@pytest.mark.parametrize(
    ("titles", "box"),
    [(TITLES, "1,1,9,9"), ("image_name,BoxesString", "1 1 9 9"), ("image_id,bbox", '"[1,1,8,8]"')],
)
def test_a_split_column(tmp_path, titles, box):
    draw(tmp_path, "a.jpg", "b.jpg")

    def read(word):
        write_text(
            tmp_path / "x.csv", f"{titles},Split", f"a.jpg,{box},Training", f"b.jpg,{box},{word}"
        )
        return splits(tmp_path)

    assert read("hold-out") == ["train", "test"]
    with pytest.raises(UserError, match="row 3: the split is 'reserve'"):
        read("reserve")

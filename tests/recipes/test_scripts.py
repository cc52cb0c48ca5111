import numpy as np
import pytest
from PIL import Image

from recipes import bundled, fast
from wheatdet.counting.counter import HeadCounter
from wheatdet.counting.sources import Photo
from wheatdet.data.labels.formats import gwhd
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.sources.demo import draw_field
from wheatdet.models.model_file import read_model


def drawn(folder, names, heads, rng):
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for name in names:
        picture, boxes = draw_field((512, 512), heads, rng)
        picture.save(file := folder / "images" / name)
        yield LabelledImage(name, file, boxes, name, domain="drawn")


@pytest.fixture
def shared(tmp_path):
    rng, shared = np.random.default_rng(0), tmp_path / "shared"
    for name, split in (("gwhd", "train"), ("gwhd", "val"), ("gwhd_more", "train")):
        names = [f"{name}_{split}_{i}.jpg" for i in range(3)]
        gwhd.write(list(drawn(shared / name, names, 12, rng)), shared / name, split)
    list(drawn(shared / "negatives", ["20170101-0.jpg", "20170102-0.jpg"], 0, rng))
    masked, _ = drawn(shared / "gwfss", ["a_0.jpg", "a_1.jpg"], 12, rng)
    mask = np.zeros((512, 512), np.uint8)
    for left, top, right, bottom in masked.boxes.astype(int):
        mask[top:bottom, left:right] = 1
    (shared / "gwfss/masks").mkdir()
    Image.fromarray(mask).save(shared / "gwfss/masks/a_0.png")
    return shared


def test_a_few_steps_on_drawn_pictures_give_models_like_the_bundled_ones(shared, tmp_path):
    short = ["trainer.max_steps=2", "data.batch_size=2", "data.workers=0", "augment.size=128"]
    for name, script in (("fast", fast), ("bundled", bundled)):
        script.main(tmp_path, *short, "model.pretrained=false", shared=shared)
        built = read_model(tmp_path / f"{name}.safetensors")
        assert built.info.architecture == read_model(name).info.architecture
        assert built.graph and built.info.rule and built.info.provenance["step"] == 2
        assert HeadCounter(built).count(Photo(shared / "gwfss/images/a_0.jpg")).count > 0

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from torch.utils.data import DataLoader

from tests.helpers import write_dataset, write_field
from wheatdet.data.augment import FieldAugment
from wheatdet.data.augment.crops import CropSequence
from wheatdet.data.images import cache
from wheatdet.data.images.reading import PADDING_COLOUR
from wheatdet.data.labels.training_set import prepare_data
from wheatdet.errors import UserError
from wheatdet.training import DetectorDataModule
from wheatdet.training.config import compose_config
from wheatdet.training.dataset import CropDataset


def prepared(root, *overrides):
    return prepare_data(compose_config([f"data.root={root}", *overrides])["data"], 0, 0.5, 37.5)


def crops_of(data, balance=0, cache_bytes=2**20, shared=False):
    return CropSequence(data, FieldAugment(64), 0, balance, cache_bytes, shared)


def test_no_two_crops_are_alike_and_the_cache_is_bounded(small_set):
    crops = crops_of(data := prepared(small_set), cache_bytes=60_000)
    pixels, _, images = zip(*(crops[position] for position in range(36)), strict=True)
    assert len({x.tobytes() for x in pixels}) == 36
    assert set(images[:12]) == set(data.train)
    assert 0 < crops.cache.memory.nbytes <= 60_000


def test_workers_share_one_cache(small_set, monkeypatch):
    crops = crops_of(prepared(small_set), shared=True)
    batches = list(DataLoader(CropDataset(crops, 2), None, sampler=range(0, 12, 2), num_workers=2))
    monkeypatch.setattr(cache, "read_scaled", lambda *_: pytest.fail("an image was decoded again"))
    assert np.array_equal(
        np.concatenate([x.images for x in batches]), [crops[x][0] for x in range(12)]
    )


@pytest.mark.parametrize(("balance", "share"), [(0, 3 / 12), (0.5, 1 / (1 + 3**0.5)), (1, 1 / 2)])
def test_balancing_draws_a_small_domain_more_often(small_set, balance, share):
    data = prepared(small_set)
    data.train[:] = [replace(x, domain="ab"[index >= 3]) for index, x in enumerate(data.train)]
    drawn = list(map(crops_of(data, balance).image_at, range(240)))
    assert set(drawn) == set(data.train)
    assert np.mean([x.domain == "a" for x in drawn]) == pytest.approx(share, abs=0.02)


def test_each_source_gets_its_share(small_set, tmp_path):
    other = write_dataset(tmp_path / "other", side=200, train=3)
    write_field(tmp_path / "soil/a.jpg", heads=0)
    extra, negatives = (
        f"+data.extra.x={{root:{other},share:0.2}}",
        f"data.negatives=[{tmp_path}/soil]",
    )
    crops = crops_of(prepared(small_set, extra, negatives))
    drawn = Counter(crops.image_at(position).file.parents[1] for position in range(500))
    assert drawn == pytest.approx({small_set: 370, other: 100, tmp_path: 30}, abs=1)


def test_a_model_s_own_labels_reach_the_crops(small_set, tmp_path):
    write_field(tmp_path / "new/a.jpg", (128, 128))
    data = prepared(small_set, f"data.unlabelled=[{tmp_path}/new]", "init=bundled")
    crops = crops_of(data.with_own_labels([{"boxes": [[40, 40, 90, 90]], "scale": 0.5}]))
    boxes = [own for _, own, image in map(crops.__getitem__, range(20)) if image.name == "a.jpg"]
    assert len(boxes) == 10 and sum(map(len, boxes)) >= 8


def test_another_source_cannot_bring_validation_images_back(small_set):
    with pytest.raises(UserError, match="no image to train on"):
        prepared(small_set, f"+data.extra.x={{root:{small_set},share:0.2,split:val}}")


def test_labelled_images_are_not_negatives(small_set):
    with pytest.raises(UserError, match="labelled with heads"):
        prepared(small_set, f"data.negatives=[{small_set}/images]")


def test_the_data_module_works_without_a_trainer(small_set):
    def epochs():
        data = DetectorDataModule(
            small_set, {"size": 64}, batch_size=4, crops_per_image=1, workers=0
        )
        data.setup()
        loader = data.train_dataloader()
        assert len(loader) == 3
        assert [int(x.truth.valid.sum()) for x in data.val_dataloader()] == [
            len(x.boxes) for x in data.data.val
        ]
        return np.concatenate([x.images for _ in range(2) for x in loader])

    assert len({x.tobytes() for x in epochs()}) == 24
    assert np.array_equal(epochs(), epochs())


def test_crops_of_several_sizes_share_a_batch(small_set):
    crop = {"_target_": "albumentations.CenterCrop", "height": 40, "width": 50, "p": 0.5}
    data = DetectorDataModule(small_set, {"size": 64, "transforms": [crop]}, workers=0)
    data.setup("fit")
    images = next(iter(data.train_dataloader())).images.numpy()
    padded = (images[:, 40:] == PADDING_COLOUR).all(axis=(1, 2, 3))
    assert images.shape == (8, 64, 64, 3) and 0 < padded.sum() < 8

import pytest

from wheatdet.data.boxes import as_boxes
from wheatdet.data.labels.label_set import LabelledImage
from wheatdet.data.labels.splits import train_and_val
from wheatdet.errors import UserError


def images(count, domains=1, split=""):
    return [
        LabelledImage(f"{split}{i}", None, as_boxes([]), "", domain=f"d{i % domains}", split=split)
        for i in range(count)
    ]


@pytest.mark.parametrize("count", [2, 10, 100])
def test_a_made_split_is_seeded_and_whole(count):
    every = images(count)
    train, val = train_and_val(every, 0.15, 0)
    assert (
        len(val) == max(round(0.15 * count), 1) and len({*train, *val}) == len(train + val) == count
    )
    assert train_and_val(every, 0.15, 0)[1] == val
    assert count < 100 or train_and_val(every, 0.15, 1)[1] != val


def test_enough_domains_are_split_whole():
    train, val = train_and_val(images(70, domains=7, split="train"), 0.15, 0)
    assert val and not {x.domain for x in train} & {x.domain for x in val}


def test_the_test_split_is_never_used():
    every = images(9, 3, "train") + images(3, 3, "val") + images(5, 3, "test")
    train, val = train_and_val(every, 0.15, 0, hold_out=["d1"])
    assert (len(train), len(val), {x.domain for x in val}) == (6, 4, {"d1"})
    with pytest.raises(UserError, match="outside the test split"):
        train_and_val(images(5, split="test"), 0.15, 0)

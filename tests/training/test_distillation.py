import itertools

import numpy as np
import pytest
import torch

import wheatdet
from tests.helpers import TINY, TINY_MODEL, field, rows, write_dataset
from wheatdet.data.boxes import ious
from wheatdet.data.labels.formats import gwhd, read_dataset
from wheatdet.jobs.evaluation.held_out import seen_by
from wheatdet.models.ensembles import joined
from wheatdet.models.model_file import read_model
from wheatdet.training.callbacks.distillation import View, unexplained


def outline(images):
    """Of the lit pixels of each image."""
    places = [image[..., 0].nonzero().flip(1) for image in images]
    return torch.stack([torch.cat([x.amin(0), x.amax(0) + 1]) for x in places]).float()


@pytest.mark.parametrize("choices", [*itertools.product((False, True), repeat=3)])
def test_a_head_found_in_any_view_returns_to_its_cell_and_box(choices):
    view, images = View(*choices), torch.zeros(1, 32, 32, 3)
    images[0, 9:15, 1:4] = 1
    seen = view.of(images)
    assert torch.equal(seen, images) == (not any(choices))
    scores = seen[..., 0].view(1, 4, 8, 4, 8).amax((2, 4))
    targets = view.undone(scores, scores[..., None] * outline(seen), 32)
    assert targets.quality[0].nonzero().tolist() == [[4]]
    assert targets.gt_boxes[0, 4].tolist() == [1, 9, 4, 15]


def test_the_unexplained_share_is_that_of_the_noise():
    torch.manual_seed(0)
    own, mixing = torch.randn(4, 5, 40, 40), torch.linalg.qr(torch.randn(5, 3))[0]
    aim = torch.einsum("bchw,cd->bdhw", own, mixing) + 7  # each channel's variance is 1
    assert unexplained(own, aim) < 1e-6
    assert unexplained(own, aim + 0.5 * torch.randn_like(aim)) == pytest.approx(0.2, abs=0.01)
    assert unexplained(own, torch.randn_like(aim)) == pytest.approx(1, abs=0.01)


def test_its_gradient_is_that_of_a_fit_that_follows_the_features():
    torch.manual_seed(0)
    own, aim = torch.randn(2, 4, 6, 6, requires_grad=True), torch.randn(2, 3, 6, 6)
    x, y = (maps.transpose(0, 1).flatten(1).T for maps in (own, aim))
    x = torch.cat([x, torch.ones(len(x), 1)], 1)
    exact = (x @ torch.linalg.pinv(x) @ y - y).square().mean() / y.var(0, correction=0).mean()
    ours, theirs = (torch.autograd.grad(loss, own)[0] for loss in (unexplained(own, aim), exact))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_a_student_learns_from_its_teacher_what_the_labels_lack(cli, demo_model, tmp_path):
    """Nine in ten heads have no label, so alone it would unlearn them."""
    root = write_dataset(tmp_path / "data", 320, (10,), train=6, val=1)
    gwhd.write(
        [x.keeping(np.arange(len(x.boxes)) < 1) for x in read_dataset(root).images[:6]],
        root,
        "train",
    )
    image, boxes = field(heads=12, seed=9)

    def score_of_heads(name, *overrides):
        own = [f"data.root={root}", f"run_dir={tmp_path / name}", f"init={demo_model}", *overrides]
        usual = [x for x in TINY if x not in TINY_MODEL]
        cli(
            "train",
            *usual,
            "augment.size=128",
            "epochs=1",
            "data.crops_per_image=16",
            "optimizer.warmup_steps=3",
            "data.rescale=false",
            "optimizer.lr=1.5e-3",
            *own,
        )
        found = wheatdet.load(tmp_path / name, scale="native").count(image).candidates
        return ((ious(boxes, found.boxes) > 0.5) * found.scores).max(axis=1).mean()

    taught = score_of_heads("taught", f"teacher={demo_model}", "distillation.weight=5")
    assert taught > 1.4 * score_of_heads("alone")


def test_a_taught_run_resumes_and_remembers_what_its_teachers_saw(
    cli, tiny, finished_run, small_set, demo_model, tmp_path
):
    joined([read_model(finished_run), read_model(demo_model)]).save(
        teacher := tmp_path / "t.safetensors"
    )
    other = write_dataset(tmp_path / "other", 160, train=2, val=1)
    cli(
        "train",
        *tiny,
        f"data.root={other}",
        f"teacher={teacher}",
        "epochs=1",
        "trainer.log_every_n_steps=1",
    )
    assert "loss_taught_score" in rows(tmp_path / "run/metrics.csv")[0]
    assert str(tmp_path).encode() not in (tmp_path / "run/last.ckpt").read_bytes()
    teacher.unlink()
    cli("train", f"resume={tmp_path / 'run'}")
    seen = [
        seen_by(read_model(x), small_set, None, None).train
        for x in (finished_run, tmp_path / "run")
    ]
    assert seen[0] < seen[1]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["teacher=fast", "model=ssd_multibox"], "one level each"),
        (["teacher=fast", "data.scale=1"], "Change data.scale"),
        (["distillation.weight=3"], "no effect without teacher"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused(cli, tiny, tmp_path, overrides, words):
    assert words in cli("train", *tiny, *overrides, status=2)
    assert not (tmp_path / "run").exists()

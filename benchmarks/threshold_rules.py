"""Rules for the counting threshold, by cross-validation over the domains of val and `abroad`.

The model must not have trained on `abroad`. Every rule overcounts val by the same amount.
"""

import numpy as np

from benchmarks.common import GWHD, MODEL, SHARED
from recipes.stages import VAL_BIAS
from wheatdet.jobs.evaluation.detect import detect_with_rooms
from wheatdet.jobs.evaluation.held_out import load_labels
from wheatdet.metrics.thresholds import RULE, counts_of, following
from wheatdet.models.model_file import read_model

RULES = {"fixed": {"power": 0.0}, "that of 0.2.0": {}} | {
    f"power {x}": RULE | {"power": x} for x in (15, 30, 45)
}


def main() -> None:
    model = read_model(MODEL)
    (home, home_rooms), (far, far_rooms) = (
        detect_with_rooms(model, load_labels(x, "val").images) for x in (GWHD, SHARED / "abroad")
    )
    results, rooms = home + far, home_rooms + far_rooms
    true, domains = (
        np.array([len(x.gt_boxes) for x in results]),
        np.array([x.domain for x in results]),
    )
    total, counts = round((1 + VAL_BIAS) * true[: len(home)].sum()), {}
    for name, rule in RULES.items():
        info = following(model.info, home, home_rooms, total, rule)
        counts[name] = counts_of(info, results, rooms)

    def squared(count: np.ndarray, own: np.ndarray) -> float:
        return float(np.mean((count - true)[own] ** 2) / true[own].mean() ** 2)

    each = [domains == x for x in np.unique(domains)]
    losses = np.array([[squared(x, own) for own in each] for x in counts.values()])
    chosen = (losses.sum(axis=1, keepdims=True) - losses).argmin(axis=0)  # without that domain
    is_far = np.arange(len(results)) >= len(home)
    for (name, count), loss, votes in zip(
        counts.items(), losses, np.bincount(chosen, minlength=len(counts)), strict=True
    ):
        print(
            f"{name}: rRMSE {squared(count, ~is_far) ** 0.5:.1%} on val, "
            f"{squared(count, is_far) ** 0.5:.1%} abroad, {loss.mean() ** 0.5:.1%} over domains; "
            f"bias abroad {count[is_far].sum() / true[is_far].sum() - 1:+.1%}; "
            f"chosen in {votes} of {len(each)} folds"
        )
    print(f"Cross-validated: {losses[chosen, range(len(each))].mean() ** 0.5:.1%} over domains")


if __name__ == "__main__":
    main()

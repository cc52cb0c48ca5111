import numpy as np
import pytest

from wheatdet.walks.alleys import bare_share
from wheatdet.walks.parts import lattice

SIZE = (1.6, 1.2)


def shares(density=400, rows=0, alley=0, crosswise=False):
    """In ten photos of such a stand, each turned another way."""
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, y = rng.uniform(-1.5, 1.5, (2, 9 * density))
        if rows:
            x = (np.round(x / rows) + rng.random()) * rows + rng.normal(0, 0.03, len(x))
        kept = (np.abs(y if crosswise else x) >= alley / 2) | (rng.random(len(x)) < 0.02)
        heads = (x + 1j * y)[kept] * np.exp(1j * rng.uniform(0, 7))
        heads = heads[(np.abs(heads.real) < SIZE[0] / 2) & (np.abs(heads.imag) < SIZE[1] / 2)]
        yield bare_share(heads, (lattice(512) - 0.5) * SIZE @ (1, 1j))


@pytest.mark.parametrize("stand", [(400, 0), (20, 0), (60, 0.15), (400, 0.25), (200, 0.33)])
def test_a_thin_stand_and_the_gaps_between_rows_are_crop(stand):
    assert not any(shares(*stand))


@pytest.mark.parametrize(("rows", "crosswise"), [(0, False), (0.15, False), (0.25, True)])
def test_an_alley_is_found_at_any_angle(rows, crosswise):
    assert all(0.2 < x < 0.5 for x in shares(rows=rows, alley=0.45, crosswise=crosswise))

import numpy as np
import pytest

from hearthline.graph.lookups import distinct, positions


@pytest.mark.parametrize("size", [0, 1, 2, 700, 5000])
def test_positions_agree_with_a_dictionary(size):
    chance = np.random.default_rng(size)
    pool = chance.integers(0, 2**64, 2 * size + 3, dtype=np.uint64)
    known, wanted = pool[:size], chance.choice(pool, 3 * size + 5)
    place = {key: at for at, key in enumerate(known)}
    assert positions(wanted, known).tolist() == [place.get(key, -1) for key in wanted]
    assert distinct(wanted[:size]).tolist() == sorted(set(wanted[:size].tolist()))

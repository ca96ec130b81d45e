from itertools import combinations

import numpy as np
from scipy import sparse

from hearthline.graph import groups, threads


def ints(*values):
    return np.array(values, np.int32)


def test_pairs_within_lists_each_pair_of_the_small_groups_once():
    codes = np.random.default_rng(0).integers(-1, 40, 200, dtype=np.int32)
    a, b = groups.pair_ends(groups.distinct_pairs(groups.pairs_within(codes, 5)))
    expected = [
        (i, j)
        for i, j in combinations(range(200), 2)
        if codes[i] == codes[j] >= 0 and (codes == codes[i]).sum() <= 5
    ]
    assert list(zip(a, b, strict=True)) == expected
    assert len(groups.pairs_within(codes, 5)) == len(expected)


def test_members_are_listed_by_group_without_the_code_minus_one():
    start, line = groups.Members.of(ints(2, -1, 0, 2, 0), groups=4)
    assert (start.tolist(), line.tolist()) == ([0, 2, 2, 4, 4], [2, 4, 0, 3])


def test_keys_are_found_in_any_order():
    random = np.random.default_rng(0)
    keys, wanted = np.flatnonzero(random.random(3000) < 0.5), random.integers(-5, 3005, 400)
    row = {key: row for row, key in enumerate(keys)}
    for asked in (wanted, np.sort(wanted), np.sort(wanted)[::40]):
        assert groups.rows_of_keys(keys, asked).tolist() == [row.get(key, -1) for key in asked]


def test_rows_of_marks_absent_pairs():
    keys = groups.pair_keys(ints(0, 2), ints(1, 5))
    assert groups.rows_of(keys, ints(2, 1, 0, 9), ints(5, 2, 1, 10)).tolist() == [1, -1, 0, -1]


def test_in_common_agrees_with_a_matrix_product():
    rng = np.random.default_rng(1)
    has = sparse.csr_array(rng.random((50, 30)) < 0.1)
    a, b = rng.integers(0, 50, (2, 400), dtype=np.int32)
    pair, i, j = groups.in_common(has.indptr.astype(np.int64), has.indices, a, b)
    assert (has.indices[i] == has.indices[j]).all()
    assert (np.bincount(pair, minlength=400) == (has * 1 @ has.T).toarray()[a, b]).all()


def test_dense_codes_follow_first_members():
    assert groups.dense_codes(ints(7, 2, 7, 0, 2)).tolist() == [0, 1, 0, 2, 1]


def test_commonest_ignores_missing_codes_and_takes_the_smallest_on_a_tie():
    found = groups.commonest(ints(0, 0, 0, 1, 1, 2, 3, 3, 3), ints(9, 4, 9, 8, 3, -1, -1, -1, 0))
    assert found.tolist() == [9, 9, 9, 3, 3, -1, 0, 0, 0]


def test_chunks_come_back_in_order():
    assert threads.in_chunks(lambda *span: span, 5, chunk=2) == [(0, 2), (2, 4), (4, 5)]
    assert threads.in_chunks(lambda *span: span, 0) == [(0, 0)]

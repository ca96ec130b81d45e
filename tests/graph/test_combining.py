import numpy as np

from hearthline.graph.combining import by_owner, by_site
from hearthline.graph.window import Places


def random_places(random, lines):
    line, antenna = np.nonzero(random.random((lines, 9)) < 0.4)
    masks = random.integers(2**63, size=(3, len(line), 2), dtype=np.uint64)
    return Places(np.searchsorted(line, np.arange(lines + 1)), antenna.astype(np.int32), *masks)


def entries(places):
    masks = np.hstack(places.masks)
    for line in range(len(places.start) - 1):
        for entry in range(places.start[line], places.start[line + 1]):
            yield line, places.antenna[entry], masks[entry]


def united(rows):
    union = {}
    for owner, place, masks in rows:
        if min(owner, place) >= 0:
            union[owner, place] = union.get((owner, place), 0) | masks
    return [(*key, union[key].tolist()) for key in sorted(union)]


def listed(places):
    return [(line, place, masks.tolist()) for line, place, masks in entries(places)]


def test_a_site_has_the_days_of_all_its_antennas():
    places, site = (
        random_places(np.random.default_rng(0), 30),
        np.int32([2, 0, -1, 2, 1, 0, 0, 3, 1]),
    )
    expected = united((line, site[antenna], masks) for line, antenna, masks in entries(places))
    assert listed(by_site(places, site)) == expected


def test_an_owner_has_the_days_of_its_lines_in_every_part():
    random = np.random.default_rng(1)
    parts = [random_places(random, lines) for lines in (20, 0, 7)]
    owner = random.integers(-1, 15, 27, dtype=np.int32)
    expected = united(
        (owner[first + line], antenna, masks)
        for first, part in zip((0, 20, 20), parts, strict=True)
        for line, antenna, masks in entries(part)
    )
    assert listed(by_owner(parts, owner, 15)) == expected

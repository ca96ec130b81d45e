import numpy as np
import pytest
from pydantic import ValidationError

from hearthline.income.labels import label
from hearthline.settings.income import IncomeSettings
from tests.income.towns import clients_of, window_of

DOLLARS = IncomeSettings(cut=340, bands=[135, 405, 1080, 2700], floor=54)


def chatty(lines):
    return window_of([(line, lines, 6, 0, 0) for line in range(lines)], lines, lines + 1)


def test_a_label_needs_more_than_five_voice_calls_in_either_direction():
    rows = [(0, 3, 3, 0, 0), (3, 0, 3, 0, 0), (1, 3, 5, 0, 9), (3, 2, 6, 0, 0)]
    labels = label(window_of(rows, 3, 4), clients_of(range(4), [100] * 4), DOLLARS)
    assert labels.usable.tolist() == [True, False, True, True]


@pytest.mark.parametrize(
    ("settings", "usable"),
    [(DOLLARS, [False, False, False, True]), (IncomeSettings(), [False, False, True, True])],
)
def test_the_floor(settings, usable):
    labels = label(chatty(4), clients_of(range(4), [-5, 0, 53.99, 54]), settings)
    assert labels.usable[:4].tolist() == usable


def test_the_top_hundredth_is_of_all_clients_on_the_network_or_not():
    clients = clients_of([*range(199), -1], np.arange(100, 300))
    assert np.flatnonzero(~label(chatty(199), clients, DOLLARS).usable[:199]).tolist() == [198]


def test_a_cut_off_belongs_to_the_class_above():
    labels = label(chatty(5), clients_of(range(5), [134.99, 135, 339.99, 340, 2700]), DOLLARS)
    assert labels.high.tolist() == [0, 0, 0, 1, 1, -1]
    assert labels.band.tolist() == [0, 1, 1, 1, 4, -1]
    assert labels.allowed_bands(np.array([False, True])).tolist() == [
        [True, True, False, False, False],
        [False, True, True, True, True],
    ]


@pytest.mark.parametrize("step", [0.01, 100])
def test_relative_cut_offs_split_evenly_and_are_nobody_s_amount(step):
    amounts = step * np.ceil(np.random.default_rng(0).lognormal(9, 1, 1001) / step)
    labels = label(chatty(1001), clients_of(range(1001), amounts), IncomeSettings())
    assert not np.isin([labels.cut, *labels.bands], amounts).any()
    assert labels.high[labels.usable].mean() == pytest.approx(0.5, abs=0.01)
    shares = np.bincount(labels.band[labels.usable]) / labels.usable.sum()
    assert shares == pytest.approx([0.2] * 5, abs=0.02)


@pytest.mark.parametrize("bands", [[1, 2, 3], [1, 3, 2, 4], [0, 1, 2, 3]])
def test_bad_bands_are_refused(bands):
    with pytest.raises(ValidationError):
        IncomeSettings(bands=bands)

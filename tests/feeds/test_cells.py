"""Times and numbers in their many spellings."""

from datetime import date

import pytest

from hearthline.errors import Refusal

MADRID = "timezone = 'Europe/Madrid'\n"


@pytest.fixture
def sightings(read):
    def sightings(times, toml="", month=date(2026, 3, 1)):
        rows = "".join(f"a;{time};A1\n" for time in times)
        return read("locations.csv", "line;observed_at;antenna\n" + rows, toml, month)

    return sightings


@pytest.fixture
def incomes(read):
    def incomes(values, toml=""):
        return read("bank.csv", "line;income\n" + "".join(f"a;{v}\n" for v in values), toml)

    return incomes


SPELLINGS = [
    *("2026-03-02T14:05:00", "2026-03-02 14:05", "2026-03-02 14:05:00.987654321"),
    *("2026/3/2 14:05:00", "02/03/2026 14:05", "2.3.26, 14:05:00", "2 Mar 2026 2:05 PM"),
    *("March 2, 2026 2:05:00 p.m.", "02-MAR-26 14:05:00,5", "02/Mar/2026:14:05:00 +0100"),
    *("20260302140500", "202603021405", "20260302T140500", "20260302 140500", "46083.586805556"),
    *("2026-03-02T13:05:00Z", "2026-03-02 13:05:00 UTC", "2026-03-02T18:35:00+05:30"),
    *("2026-03-02 07:05:00-06", "20260302T130500Z", "2026-03-02 15:05 GMT+2"),
    *("1772456700", "1772456700,25", "1772456700000", "1772456700000000", "1.7724567E+09"),
    *("02-MAR-26 02.05.00.000000000 PM", "2026-03-02-14.05.00.000000", "02MAR2026:14:05:00"),
    *("Mon Mar 02 14:05:00 2026", "Mon Mar  2 13:05:00 UTC 2026", "Mon, 02 Mar 2026 13:05:00 GMT"),
]


@pytest.mark.parametrize("spelling", [*SPELLINGS, "3/2/2026 2:05 pm"])
def test_a_time_in_any_spelling(sightings, spelling):
    assert sightings([spelling], MADRID).times() == ["2026-03-02 14:05:00"]


def test_spellings_may_be_mixed(sightings):
    assert sightings(SPELLINGS, MADRID).times() == ["2026-03-02 14:05:00"] * len(SPELLINGS)


@pytest.mark.parametrize(
    "time",
    [
        *("2026-02-30 10:00", "2026-03-02 25:00", "2026-03-02 10:61", "noon", "12", "10:00:00"),
        *("2026-03-02 10:00 CST", "1970-01-01 00:00:00", "9999-12-31 23:59:59", "9.9e+99"),
    ],
)
def test_an_impossible_time_is_rejected(sightings, time):
    found = sightings(["2026-03-20 12:00 AM", time], MADRID)
    assert found.times() == ["2026-03-20 00:00:00"]
    assert [line for line, _ in found.reader.rejects] == [3]


@pytest.mark.parametrize("time", ["2026-03-02T13:05:00Z", "1772456700"])
def test_absolute_times_need_a_zone(sightings, time):
    with pytest.raises(Refusal, match="HEARTHLINE_TIMEZONE"):
        sightings([time])


def test_daylight_saving_and_the_months_end(sightings):
    utc = [
        "2026-03-29 00:59:59",
        "2026-03-29 01:00:00",
        "2026-03-31 21:59:59",
        "2026-03-31 22:00:00",
    ]
    local = [
        "2026-03-29 01:59:59",
        "2026-03-29 03:00:00",
        "2026-03-31 23:59:59",
        "2026-04-01 00:00:00",
    ]
    assert sightings([f"{time}Z" for time in utc], MADRID).times() == local
    assert sightings(utc, MADRID + "feeds.locations.times_in = 'UTC'").times() == local
    assert sightings(local, MADRID + "feeds.locations.times_in = 'Europe/Paris'").times() == local
    assert sightings(local, MADRID).times() == local
    only = sightings(local, "feeds.locations.month_only = true")
    assert (only.times(), only.reader.filtered) == (local[:3], 1)


def test_the_deliverys_month_settles_the_order_of_a_date(sightings):
    assert sightings(["04/03/2026 1:00"]).times() == ["2026-03-04 01:00:00"]
    assert sightings(["04/03/2026 1:00"], month=date(2026, 4, 1)).times() == ["2026-04-03 01:00:00"]
    late = [f"{day:02}/02/2026 01:00" for day in range(1, 29)]
    assert sightings(late).times() == [f"2026-02-{day:02} 01:00:00" for day in range(1, 29)]


def test_an_order_that_nothing_settles_is_refused(read):
    text = "line,activated_on\na,01/02/2020\n"
    with pytest.raises(Refusal, match="date_order"):
        read("subscribers.csv", text)
    found = read("subscribers.csv", text, "feeds.subscribers.date_order = 'month_first'")
    assert found["activated_on"] == [date(2020, 1, 2)]
    assert read("subscribers.csv", text + "b,13/02/2020\n")["activated_on"][0] == date(2020, 2, 1)


def test_a_stated_format(sightings):
    found = sightings(
        ["260302140500", "260230140500"], "feeds.locations.time_format = '%y%m%d%H%M%S'"
    )
    assert (found.times(), found.reader.rejected) == (["2026-03-02 14:05:00"], 1)


def test_events_need_a_time_of_day(sightings):
    with pytest.raises(Refusal, match="without a time of day"):
        sightings(["2026-03-02"] * 10)
    assert len(sightings(["2026-03-02 00:00"] * 10).table) == 10


def test_dates_that_stand_for_none(read):
    text = "line,activated_on\na,1900-01-01\nb,9999-12-31\nc,0000-00-00\nd,2020-02-01T00:00:00Z\n"
    assert read("subscribers.csv", text)["activated_on"] == [None] * 3 + [date(2020, 2, 1)]


@pytest.mark.parametrize(
    "month", ["2026-02", "202602", "02/2026", "Feb 2026", "28/02/2026", "46054"]
)
def test_a_month_in_any_spelling(read, month):
    found = read("bank.csv", f"line,income,income_month\na,1,{month}\nb,1,\nc,1,9999-12-31\n")
    assert found["income_month"] == [date(2026, 2, 1), date(2026, 3, 1)]


@pytest.mark.parametrize(
    "spelling",
    [
        "1234.5",
        "1234,5",
        "1,234.50",
        "1.234,50",
        "1\u00a0234,5",
        "1'234.5",
        "$1,234.5",
        "1234,5 EUR",
        "1.2345e3",
        "１２３４.５",
    ],
)
def test_a_number_in_any_spelling(incomes, spelling):
    assert incomes([spelling, "7"])["income"] == [1234.5, 7]


def test_other_values_settle_the_decimal_mark(incomes):
    assert incomes(["1.234", "12,5"])["income"] == [1234, 12.5]
    assert incomes(["1.234", "12.5"])["income"] == [1.234, 12.5]
    assert incomes(["1,234", "1,234,567"])["income"] == [1234, 1234567]
    with pytest.raises(Refusal, match="decimal"):
        incomes(["1.234", "850"])
    assert incomes(["1.234", "850"], "feeds.bank.decimal = ','")["income"] == [1234, 850]


def test_a_bad_number_is_rejected_without_its_value(incomes):
    found = incomes(["1.5", "2.5", "(3.5)", "4,5", "about 77", "inf", "", "NaN", "1.2.3"])
    assert found["income"] == [1.5, 2.5, -3.5]
    assert [line for line, _ in found.reader.rejects] == [5, 6, 7, 8, 9, 10]
    assert not any(character.isdigit() for _, why in found.reader.rejects for character in why)


@pytest.mark.parametrize("time", ["26/03/02 14:05", "2088079500"])
def test_times_that_read_as_other_years_name_the_cure(sightings, time):
    with pytest.raises(Refusal, match=r"`time_format`.*`sql.observed_at`"):
        sightings([time], MADRID)

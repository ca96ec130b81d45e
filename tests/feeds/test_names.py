"""No line or number in a file's name is stored or shown."""

import pytest

from hearthline.errors import Refusal
from hearthline.feeds.names import hide_lines
from hearthline.feeds.survey import ignored

HASH = "f4a8c7a999b4d519caf5205075eff5a8"
BANDICOOT = "interaction,direction,correspondent_id,datetime\ncall,out,bo,2026-03-01 10:00\n"


@pytest.mark.parametrize(
    "part",
    [HASH, HASH.upper(), "ab12cd34", "+44 20 7946 0123", "442079460123", "(020) 7946-0123"],
)
def test_hashes_and_numbers_are_hidden(part):
    assert hide_lines(f"cdr_20260301_{part}.csv", "*") == "cdr_20260301_*.csv"


@pytest.mark.parametrize(
    "name", ["cdr_2026-03-01T14.csv", "cdr_202603011405_12", "part-00001.csv.bz2", "cdr/000000_0"]
)
def test_dates_and_counters_stay(name):
    assert hide_lines(name) == name


@pytest.mark.parametrize("line", [HASH, "u17", "tel442079460123"])
def test_a_file_named_for_its_line_is_read_under_another_name(read, key, line):
    found = read(f"cdr_{line}.csv", f"caller,callee,started_at\n{line},b,2026-03-01 10:00\n")
    assert (found.extract.name, found["caller"]) == ("cdr_(file 1 by name).csv", [key(line)])


def test_an_owner_is_hidden_whatever_it_looks_like(deliver, read_all, settings_of):
    toml = "identifiers = 'opaque'\nlayouts.bandicoot.owners_are_subscribers = true"
    folder = deliver({"zoe.csv": BANDICOOT, "zoe.png": "x", "manifest.json": '["yan.csv"]'})
    shown = [str(each.extract) for each in read_all(folder, toml)]
    shown += ignored(folder, settings_of(toml))
    for content in ("", BANDICOOT.replace("datetime", "when")):
        with pytest.raises(Refusal) as refusal:
            read_all(deliver({"zoe.csv": content}), toml)
        shown.append(str(refusal.value))
    assert len(shown) == 5 and not any("zoe" in text or "yan" in text for text in shown)


def test_faults_and_refusals_hide_it_too(read):
    assert read(f"bank_{HASH}.csv", "").faults == {
        "file_empty": "bank_(file 1 by name).csv is empty"
    }
    with pytest.raises(Refusal, match=r"^bank_\(file 1 by name\).csv has no column"):
        read("bank_442079460123.csv", "x,y\n1,2\n")

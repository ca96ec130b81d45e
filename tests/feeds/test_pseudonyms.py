import hmac
import random
from datetime import date

import phonenumbers
import pytest
from pydantic import ValidationError

from hearthline.errors import Refusal
from hearthline.feeds import delimited
from hearthline.feeds.phone_numbers import e164
from hearthline.feeds.pseudonyms import as_stored, formerly_stored, key_check
from hearthline.feeds.reader import Reader
from hearthline.feeds.survey import survey

PHONE = "identifiers = 'phone'\nhash_key = 'example-key'\n"
BRITISH = PHONE + "phone_region = 'gb'\n"
NUMBER = "+442079460123"


def hashed(number):
    return hmac.new(b"example-key", number.encode(), "sha256").hexdigest()


def test_the_documented_vector(settings_of):
    assert (
        as_stored("+44 20 7946 0123", settings_of(PHONE))
        == "517c845df6e1050ff1c1204e15b263fedb67f49cf7f6c536468dcd08c39fb48d"
    )


def test_every_spelling_of_a_number_is_one_line(read, key):
    spellings = [
        NUMBER,
        "442079460123",
        "0044 20 7946 0123",
        "(020) 7946-0123",
        "+44 (0)20 7946 0123",
    ]
    spellings += ["2079460123", "442079460123.0", "tel:+44.20.7946.0123", hashed(NUMBER).upper()]
    text = "line\n" + "\n".join(spellings)
    assert read("subscribers.csv", text, BRITISH)["line"] == [hashed(NUMBER)] * 9
    assert read("opt_out.csv", text, BRITISH)["key"] == [key(hashed(NUMBER))] * 9


def test_the_shortcut_agrees_with_the_library_in_every_region():
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        forms = [phonenumbers.format_number(number, form) for form in range(3)] if number else []
        for text in forms:
            if sum(map(str.isdigit, text)) >= 7:
                assert e164(text, region)[0] == forms[0], (region, text)


def test_remembered_keys_are_right_across_blocks(read, key, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    numbers = random.Random(0).choices([f"+44207946{n:04}" for n in range(500)], k=2000)
    found = read("opt_out.csv", "line\n" + "\n".join(numbers), PHONE)
    assert found["key"] == [key(hashed(number)) for number in numbers]


def test_national_numbers_need_a_region(read, settings_of):
    with pytest.raises(Refusal, match="HEARTHLINE_PHONE_REGION"):
        read("subscribers.csv", "line\n02079460123\n", PHONE)
    with pytest.raises(Refusal, match="country code"):
        as_stored("02079460123", settings_of(PHONE))
    assert read("subscribers.csv", "line\n442079460123\n", PHONE)["line"] == [hashed(NUMBER)]


def test_short_codes_and_senders_are_services(read, key):
    pairs = [
        f"{NUMBER},+442079460124",
        f"{NUMBER},*123#",
        f"MyBank,{NUMBER}",
        f"80800,{NUMBER}",
        "x,y",
    ]
    text = "caller,callee,started_at\n" + "".join(f"{pair},2026-03-01 10:00\n" for pair in pairs)
    found = read("cdr.csv", text, BRITISH)
    assert found["service"] == [False, True, True, True]
    assert found["callee"][2:] == [key(hashed(NUMBER))] * 2
    assert found.reader.rejects == [(6, "neither party is a line")]


@pytest.mark.parametrize(
    "number", ["5550123", "+44 20 7946-0123", "(020) 7946 0123", "442079460123.0"]
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cdr.csv", "caller,callee,started_at\nabc,{},2026-03-01 10:00"),
        ("subscribers.csv", "line\n{}"),
        ("bank.csv", "line,income\n{},1"),
        ("locations.csv", "line,observed_at,antenna\n{},2026-03-01 10:00,A"),
        ("known_households.csv", "line,household\n{},h"),
        ("opt_out.csv", "line\n{}"),
        ("corrections.csv", "line_a,line_b,relation\nabc,{},apart"),
    ],
)
def test_raw_numbers_are_refused_by_default(read, name, text, number):
    with pytest.raises(Refusal, match="HEARTHLINE_IDENTIFIERS") as refusal:
        read(name, text.format(number))
    assert "0123" not in str(refusal.value)
    assert len(read(name, text.format(number), "identifiers = 'opaque'").table) == 1


def test_a_stray_number_among_hashes_is_not_published(read):
    found = read("subscribers.csv", f"line\nab12cd34\n12345678\nef56ab78\n{NUMBER}\nfe56ab78\n")
    assert found["line"] == ["ab12cd34", "12345678", "ef56ab78", "fe56ab78"]
    digests = ["ab" * 16, "cd" * 16]
    assert read("subscribers.csv", "\n".join(["line", "2079460123", *digests]))["line"] == digests


def test_billing_sends_numbers_and_the_bank_hashes(deliver, read_all, settings_of):
    toml = "hash_key = 'example-key'\nfeeds.subscribers.identifiers = 'phone'"
    files = {
        "bank.csv": f"line,income\n{hashed(NUMBER).upper()},1",
        "subscribers.csv": f"line\n{NUMBER}",
    }
    bank, subscribers = read_all(deliver(files), toml)
    assert bank["key"] == subscribers["key"]
    assert as_stored(NUMBER, settings_of(toml)) == as_stored(hashed(NUMBER), settings_of(toml))


def test_other_columns_that_hold_numbers(read):
    text = f"line,account,contact,crm\n{NUMBER},02079460123,{NUMBER},90000001\n"
    text += "+442079460124,02079460123,none,90000002\n"
    passed = "pass_through = ['contact', 'crm']\n"
    found = read("subscribers.csv", text, BRITISH + passed)
    assert (found["account"], found["contact"]) == ([hashed(NUMBER)] * 2, [hashed(NUMBER), "none"])
    assert found["crm"] == ["90000001", "90000002"]
    text = f"line,account,crm\nabc,{NUMBER},90000001\n"
    with pytest.raises(Refusal, match="account holds phone numbers"):
        read("subscribers.csv", text, passed)
    stated = passed + "feeds.subscribers.not_phone_numbers = ['account']"
    assert read("subscribers.csv", text, stated)["account"] == [NUMBER]


def test_a_file_named_for_a_number_keeps_it_hidden(deliver, read_all):
    text = (
        "interaction,direction,correspondent_id,datetime\ncall,out,+442079460124,2026-03-01 10:00\n"
    )
    folder = deliver({f"{NUMBER}.csv": text, "manifest.json": '["+442079460125.csv"]'}, bare=True)
    owners = "layouts.bandicoot.owners_are_subscribers = true"
    calls, owner = read_all(folder, PHONE + owners)
    assert (owner["line"], calls["caller"]) == ([hashed(NUMBER)], owner["key"])
    assert calls.extract.name == "(file 1 by name).csv"
    assert "7946" not in calls.extract.model_dump_json(exclude={"modified_ns"})
    with pytest.raises(Refusal, match="raw phone numbers") as refusal:
        read_all(folder, owners)
    assert "7946" not in str(refusal.value)


def test_a_changed_key_shows(settings_of):
    assert key_check(settings_of("hash_key = 'unused'")) is None
    assert key_check(settings_of(PHONE)) == key_check(settings_of(BRITISH))
    assert key_check(settings_of(PHONE)) != key_check(settings_of(PHONE.replace("example", "new")))


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("identifiers = 'phone'", "HEARTHLINE_HASH_KEY"),
        ("feeds.bank.identifiers = 'phone'", "HEARTHLINE_HASH_KEY"),
        ("timezone = 'Mars/Olympus'", "time zone"),
        ("phone_region = 'UK'", "region"),
        ("pass_through = ['Plan; DROP']", "lower-case"),
        ("pass_through = ['household_id']", "taken"),
        ("feeds.bank.encoding = 'ansi-ish'", "encoding"),
        ("feeds.bank.time_format = '%Q'", "strptime"),
    ],
)
def test_bad_settings(settings_of, toml, message):
    with pytest.raises(ValidationError, match=message):
        settings_of(toml)


DRESSED = [
    f"sip:{NUMBER}@ims.example.net",
    f'"Ann" <SIP:{NUMBER};npdi@ims.example.net:5060;user=phone>',
    "sips:442079460123@10.0.0.1",
    f"tel:{NUMBER};ext=1",
    "442079460123F",
    "442079460123ffff",
]


@pytest.mark.parametrize("number", DRESSED)
def test_a_sip_address_or_a_filler_hides_no_number(read, key, number):
    text = 'caller,callee,started_at\n{0},"{1}",2026-03-01 10:00\n'
    text = text.format(hashed("+442079460124"), number.replace('"', '""'))
    found = read("cdr.csv", text, BRITISH)
    assert (found["callee"], found["service"]) == ([key(hashed(NUMBER))], [False])
    with pytest.raises(Refusal, match="raw phone numbers"):
        read("cdr.csv", text)


def test_a_hash_that_ends_like_a_filler_is_kept(read):
    lines = ["ab" * 8, "cd" * 8, "ef" * 8, "123456789012345f"]
    assert read("subscribers.csv", "\n".join(["line", *lines, "2079460123F"]))["line"] == lines


def test_a_number_without_its_plus_is_the_same_in_every_region():
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        for kind in (phonenumbers.PhoneNumberType.MOBILE, phonenumbers.PhoneNumberType.FIXED_LINE):
            number = phonenumbers.example_number_for_type(region, kind)
            form = phonenumbers.format_number(number, 0) if number else ""
            assert len(form) < 8 or e164(form[1:], region)[0] == form, region


@pytest.mark.parametrize(
    ("region", "number", "written", "former"),
    [
        ("DE", "+4915112345678", "4915112345678", "+494915112345678"),
        ("ID", "+62812345678", "62812345678", "+6262812345678"),
        ("MX", "+525512345678", "+52 1 55 1234 5678", "+5215512345678"),
        ("MX", "+525512345678", "5215512345678", "5215512345678"),
        ("MX", "+525512345678", "0445512345678", "0445512345678"),
    ],
)
def test_a_former_spelling_still_bars_its_line(
    deliver, settings_of, key, region, number, written, former
):
    settings = settings_of(f"{PHONE}phone_region = '{region}'")
    assert as_stored(written, settings) == hashed(number)
    assert hashed(former) in formerly_stored(number, settings)
    folder = deliver({"opt_out.csv": f"line\n{number}\n{written}\n{NUMBER}\n"})
    (extract,) = survey(folder, settings, only="opt_out")
    reader = Reader(folder, extract, date(2026, 3, 1), settings, barred=[key(hashed(former))])
    (batch,) = reader
    assert batch["key"].to_pylist() == [key(hashed(each)) for each in (former, former, NUMBER)]
    for spelling in formerly_stored(number, settings):
        assert reader.respelled[key(spelling)] == key(hashed(number))


@pytest.mark.parametrize("line", ["columns.line = 'id'", "sql.line = 'trim(id)'"])
def test_the_lines_own_column_is_passed_through_as_the_line(read, line):
    toml = f"{BRITISH}pass_through = ['id']\nignore_files = ['s*~*']\nlayouts.subscribers.{line}"
    assert read("subscribers.csv", "id\n02079460123\n", toml)["id"] == [hashed(NUMBER)]

"""Passed-through columns that are numbers or booleans."""

import pytest
from pydantic import ValidationError

from hearthline.errors import Refusal

TYPED = "pass_through = { crm = 'text', arpu = 'number', ok = 'boolean' }\n"


def subscribers(*values):
    return "line;crm;arpu;ok\n" + "".join(f"a{n};007;{row}\n" for n, row in enumerate(values))


def test_numbers_and_booleans_are_stored_in_one_spelling(read):
    words = "layouts.subscribers.values.ok = { Ja = 'Y' }"
    found = read(
        "subscribers.csv", subscribers("23,50;y", "1.234;Ja", ";N", "NULL;"), TYPED + words
    )
    assert found["crm"] == ["007"] * 4
    assert found["arpu"] == ["23.5", "1234", None, None]
    assert found["ok"] == ["true", "true", "false", None]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("Ana Ruiz;Y", "arpu on line 3 is not a number"), ("5;Ana", "ok on line 3 is not Y/N")],
)
def test_a_bad_value_is_refused_by_its_place_and_not_quoted(read, row, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        read("subscribers.csv", subscribers("1;Y", row), TYPED)
    assert "Ana" not in str(refusal.value)


@pytest.mark.parametrize("options", ["", f"identifiers = 'phone'\nhash_key = '{'k' * 32}'"])
def test_a_phone_number_is_not_stored_as_a_number(read, options):
    text = "line;crm;arpu;ok\n" + "a" * 64 + ";1;+442079460123;Y\n"
    with pytest.raises(Refusal, match="phone numbers"):
        read("subscribers.csv", text, TYPED + options)


def test_an_unknown_type_is_refused(settings_of):
    with pytest.raises(ValidationError, match=r"pass_through\.arpu: must be"):
        settings_of("pass_through.arpu = 'money'")

"""`sql.FIELD`, a layout's way to say what `columns` can't."""

import pytest

from hearthline.errors import Refusal

CALLS = "A Number,callee,sas,secs\n91ab,b,2088079500,7\n91cd,b,2088079500,secret\n"
LAYOUT = """
ignore_files = ["cdr~.csv"]
timezone = "Asia/Tokyo"
[layouts.cdr.sql]
caller = "substr(a_number, 3)"
started_at = "TIMESTAMP '1960-01-01' + to_seconds(sas::BIGINT)"
"""


def test_expressions_give_fields(read, key):
    toml = LAYOUT + 'kind = "list_transform([secs], lambda s: length(s))[1] -- its length"\n'
    found = read("cdr.csv", CALLS, toml + "[layouts.cdr.values]\nkind = {1 = 'sms', 6 = 'voice'}")
    assert (found["caller"], found["sms"]) == ([key("ab"), key("cd")], [True, False])
    assert found.times() == ["2026-03-02 14:05:00"] * 2
    assert found.reader.describe().startswith("callee, caller from sql")


@pytest.mark.parametrize("expression", ["secs::INT", "strptime(secs, '%d') IS NULL"])
def test_a_row_that_fails_is_rejected_without_its_value(read, expression):
    found = read("cdr.csv", CALLS, f'{LAYOUT}antenna = "{expression}"')
    assert (len(found.table), found.reader.rejects) == (1, [(3, "sql.antenna fails on this row")])


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("(SELECT content FROM read_text('hearthline.toml'))", "only its own row"),
        ("lag(secs) OVER ()", "only its own row"),
        ("unnest([1, 2])", "only its own row"),
        ("current_date", "only its own row"),
        ("now()", "only its own row"),
        ("max(secs)", "sql.antenna"),
        ("random()", "sql.antenna"),
        ("error(secs)", "sql.antenna"),
        ("no_such_function(secs)", "no_such_function"),
        ("secs +", "not one SQL expression"),
        ("1, 2", "not one SQL expression"),
        ("to_seconds(1)", "epoch"),
        ("sces", "no column sces"),
    ],
)
def test_a_mistaken_expression_is_refused(read, expression, message):
    with pytest.raises(Refusal, match=message) as refusal:
        read("cdr.csv", CALLS, f'{LAYOUT}antenna = "{expression}"')
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "field"),
    [("subscribers", "line"), ("subscribers", "account"), ("locations", "antenna")],
)
def test_a_result_passes_the_guards_on_numbers(read, name, field):
    text = "line,observed_at,note\nabc,2026-03-01 10:00,x442079460123\n"
    with pytest.raises(Refusal, match="phone numbers") as refusal:
        read(
            f"{name}.csv",
            text,
            f"ignore_files = ['{name}~*']\nlayouts.{name}.sql.{field} = \"'+' || note[2:]\"",
        )
    assert "7946" not in str(refusal.value)


def test_a_layouts_words_stay_text(read):
    toml = """layouts.subscribers = { values.account = { "o'k" = "'); --" }, skip.line = "it's" }"""
    assert read("subscribers.csv", "line,account\na,O'K\nit's,x\n", toml)["account"] == ["'); --"]


def test_no_built_in_layout_stands_in_for_a_mistaken_one(read):
    toml = "layouts.x = { feed = 'opt_out', files = 'opt*', sql.line = 'lien[3:]' }"
    with pytest.raises(Refusal, match="no column lien"):
        read("opt_out.csv", "line\n91a\n", toml)

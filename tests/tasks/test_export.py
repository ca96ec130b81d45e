"""Subject access: all that is stored about a line, and nothing about anyone else."""

import json
import re

import pandas as pd
import pytest

from hearthline.cli.export import export as export_command
from hearthline.commands.explain import explain
from hearthline.errors import Refusal
from hearthline.privacy.descriptions import TABLES
from hearthline.privacy.erase import erase
from hearthline.privacy.export import LISTS, export
from hearthline.privacy.lookup import keys_of
from hearthline.tasks.infer_income import infer_income
from hearthline.tasks.validate import validate
from hearthline.warehouse.tables import PARTITIONED, metadata
from hearthline.warehouse.tables.columns import Holds
from tests.deliveries import APR, JAN, MAR, Run, changed, rows

A_HOUSEMATE = """
    SELECT line, household_id, head_line FROM current_household_members
    JOIN current_households USING (household_id) JOIN current_line_income USING (line)
    WHERE size >= 3 AND NOT is_head AND source = 'bank' AND activated_on < '2026-01-01'
    ORDER BY line LIMIT 1
"""


def exported(settings, line, **options):
    """Each table's rows, as they are read back from the file."""
    tables = json.loads(export(settings, line, **options).as_json())["tables"]
    return {name: table["rows"] for name, table in tables.items()}


def test_every_column_that_names_a_line_is_declared_and_its_table_is_described():
    named_so = re.compile(r"(.*_)?(key|line)(_[ab])?|.*(household|lineage|person)_id")
    undeclared = [
        str(column)
        for table in metadata.tables.values()
        for column in table.c
        if named_so.fullmatch(column.name) and "holds" not in column.info
    ]
    # Erasure works both of these out again, and export knows the first by its name.
    assert sorted(undeclared) == ["hidden_households.household_id", "households.head_line"]
    personal = {name for name, table in PARTITIONED.items() if any(map(table.holding, Holds))}
    personal |= {table.name for table in LISTS}
    assert personal == set(TABLES), "describe it in privacy/descriptions.py"


def test_an_export_has_every_row_of_the_line_and_no_trace_of_another(_clean):
    ((line, household, _),) = rows(_clean, A_HOUSEMATE)
    (key,) = keys_of([line])
    found = exported(_clean, line.upper())
    for name, table in PARTITIONED.items():
        names_it = [f"{column} = {key}" for column in table.holding(Holds.KEY)]
        names_it = names_it or [f"{column} = '{line}'" for column in table.holding(Holds.LINE)]
        if names_it:
            where = " OR ".join(names_it)
            ((stored,),) = rows(_clean, f"SELECT count(*) FROM hearthline.{name} WHERE {where}")
            own = [row for row in found.get(name, []) if row.get("line", "") is not None]
            assert len(own) == stored, name
    incomes = rows(_clean, "SELECT income FROM raw.bank WHERE key = %s ORDER BY month", key)
    assert [(row["income"],) for row in found["bank"]] == incomes != []
    assert found["household_members"][-1]["household_id"] == household
    assert found["household_members"][-1]["passed_through"]["broadband"] in ("yes", "no")
    assert found["households"][-1]["head_line"] == "another line"
    assert "household_income" not in found

    everyone = rows(
        _clean,
        "SELECT line FROM raw.subscribers UNION SELECT caller_key::text FROM raw.cdr "
        "UNION SELECT callee_key::text FROM raw.cdr UNION SELECT key::text FROM raw.subscribers",
    )
    text = json.dumps(found)
    assert [each for (each,) in everyone if len(each) > 1 and each in text] == []

    own_antennas = """
        SELECT started_at::text, CASE WHEN caller_key = %s THEN antenna ELSE callee_antenna END
        FROM hearthline.cdr WHERE %s IN (caller_key, callee_key)
    """
    calls = [(row["started_at"], row["own_antenna"]) for row in found["cdr"]]
    assert sorted(calls, key=str) == sorted(rows(_clean, own_antennas, key, key), key=str)
    assert not {"antenna", "callee_antenna"} & set(found["cdr"][0])
    made = [row for row in found["cdr"] if row["caller"] == "this line" and row["is_text"]]
    assert sum(row["texts_out"] for row in found["monthly_pairs"]) == len(made) > 0
    by_day = {
        (row["observed_at"][:10], row["antenna"])
        for row in found["locations"]
        if "09" <= row["observed_at"][11:13] < "18"
    }
    days = {(day, row["antenna"]) for row in found["monthly_places"] for day in row["days"]}
    assert days >= by_day != set()


def test_where_lines_can_be_guessed_an_id_made_from_another_is_a_label(_clean):
    ((line, household, head),) = rows(_clean, A_HOUSEMATE)
    opaque = changed(_clean, identifiers="opaque")
    assert household not in export(opaque, line).as_json()
    assert exported(opaque, line)["households"][-1]["household_id"].startswith("household ")
    assert exported(opaque, head)["households"][-1]["household_id"] == household


def activating(line, day):
    return lambda lines: lines.assign(activated_on=lines.activated_on.mask(lines.line == line, day))


def test_each_holder_of_a_recycled_number_gets_only_their_own_records(published, edit):
    ((line, household, _),) = rows(published, A_HOUSEMATE)
    since = "2026-04-12"
    edit(published, "2026-04/subscribers.csv", activating(line, since))
    Run(published, APR).until(infer_income)
    new, old = exported(published, line), exported(published, line, held_on=MAR)
    assert max(row["started_at"] for row in old["cdr"]) < since
    assert min(row["started_at"] for row in new["cdr"]) >= since
    assert {row["month"] for table in new.values() for row in table} == {"2026-04"}
    assert "monthly_places" not in new  # April's mixes the two
    left = [row for row in old["household_events"] if row["event"] == "left"][-1]
    assert (left["household_id"], left["reason"]) == (household, "recycled")
    assert "left" not in [row["event"] for row in new["household_events"]]
    assert old["subscribers"][-1]["month"] == "2026-03"
    assert since in export(published, line).cautions[0]
    with pytest.raises(Refusal, match="later holder"):
        export(published, line, held_on=MAR.replace(year=1980))


def test_records_from_before_the_first_known_activation_are_left_out(_clean, fresh, edit):
    ((line, *_),) = rows(_clean, A_HOUSEMATE)
    assert export(_clean, line).cautions == []
    since = "2026-01-16"
    edit(fresh, "2026-01/subscribers.csv", activating(line, since))
    Run(fresh, JAN).until(infer_income)
    calls = "SELECT started_at::text FROM hearthline.cdr WHERE %s IN (caller_key, callee_key)"
    stored = sorted(time for (time,) in rows(fresh, calls, *keys_of([line])))
    assert stored[0] < since < stored[-1]

    found = exported(fresh, line)
    assert [row["started_at"] for row in found["cdr"]] == [t for t in stored if t >= since]
    assert min(row["observed_at"] for row in found["locations"]) >= since
    assert not {"monthly_pairs", "monthly_places", "edges"} & set(found)
    assert {"subscribers", "household_members"} <= set(found)
    (caution,) = export(fresh, line).cautions
    assert f"activated on {since}" in caution


def test_passed_through_columns_may_have_the_names_of_the_exports_own(published, edit):
    ((line, *_),) = rows(published, A_HOUSEMATE)
    names = ["started_at", "observed_at", "income_month", "state", "position", "head_line", "event"]
    passed = dict.fromkeys(names, "Texas")
    settings = changed(published, pass_through=["broadband", *names])
    edit(settings, "2026-04/subscribers.csv", lambda lines: lines.assign(**passed))
    Run(settings, APR).until(infer_income)
    rows(settings, "UPDATE hearthline.subscribers SET account = %s RETURNING 1", line)
    found = exported(settings, line)
    for table in ("subscribers", "household_members"):
        (april,) = [r for r in found[table] if (r["month"], r["line"]) == ("2026-04", "this line")]
        assert april["state"] == "not published"
        assert april["passed_through"].items() >= passed.items()
    others = [row for row in found["subscribers"] if row["line"] == "another line"]
    assert {name for row in others for name in row} == {"month", "state", "line", "account"}


def test_those_who_are_no_subscribers_are_found_even_in_an_unpublished_delivery(
    published, edit, monkeypatch, tmp_path, capsys
):
    ((line, _, head),) = rows(published, A_HOUSEMATE)
    client, opted_out = "c1" * 16, "d2" * 16
    listed = pd.read_csv(published.inbox / "2026-03/subscribers.csv", dtype=str)
    edit(
        published,
        "2026-04/bank.csv",
        lambda bank: pd.concat([bank, bank[:1].assign(line=client, income="4321.5")]),
    )
    edit(published, "2026-04/subscribers.csv", lambda lines: lines.assign(account=f"AC-{head}"))
    (published.inbox / "2026-04/opt_out.csv").write_text(f"line\n{opted_out}\n")
    Run(published, APR).until(validate)

    assert exported(published, opted_out)["opt_outs"][0]["lifted"] is False
    april = exported(published, line)["subscribers"][-1]
    assert (april["state"], april["account"][:8]) == ("not published", "withheld")
    called = pd.read_csv(published.inbox / "2026-03/cdr.csv", dtype=str).callee
    elsewhere = exported(published, called[~called.isin(listed.line)].mode()[0])
    assert f"{MAR:%Y-%m}" in {row["month"] for row in elsewhere["cdr"]}

    said = "\n".join(explain(published, [client], None))
    assert ("from the bank: 2026-04" in said, "4321" in said) == (True, False)
    monkeypatch.setenv("HEARTHLINE_DATABASE_URL", published.database_url.get_secret_value())
    monkeypatch.setenv("HEARTHLINE_HOME", str(published.home))
    out = tmp_path / "request.json"
    out.touch(0o644)
    export_command(client, out)
    assert json.loads(out.read_text())["tables"]["bank"]["rows"][0]["income"] == 4321.5
    assert (out.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o600, [out])
    assert capsys.readouterr() == ("The file is written. Rows in it: 1.\n", "")

    out.unlink()
    with pytest.raises(Refusal, match="ordinary file"):
        export_command(client, tmp_path)
    with pytest.raises(Refusal, match="Nothing is stored"):
        export_command("nobody", out)
    erase(published, client)
    with pytest.raises(Refusal, match="was erased"):
        export_command(client, out)
    assert list(tmp_path.iterdir()) == []

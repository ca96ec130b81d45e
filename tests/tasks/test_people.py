"""Second SIMs and changed numbers, through the tasks: what is published, and what is erased."""

import shutil
from types import SimpleNamespace

import pandas as pd
import pytest

from hearthline.cli.erase import erase as erase_command
from hearthline.commands.explain import explain
from hearthline.privacy.erase import erase
from hearthline.privacy.export import export
from hearthline.privacy.redaction import OTHERS_INCOME
from tests.deliveries import APR, MAR, changed, everything_stored, rows, run

STATED_NEW, INFERRED_NEW, LATER = "a1" * 16, "b2" * 16, "c3" * 16
MEMBER = """
    SELECT household_id, person_id, is_head, category, source
    FROM household_members JOIN line_income USING (month, line) WHERE month = %s AND line = %s
"""


def rewrite(path, change):
    change(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False)


def member(settings, month, line):
    found = rows(settings, MEMBER, month, line)
    names = "household", "person", "is_head", "category", "source"
    return SimpleNamespace(**dict(zip(names, found[0], strict=True))) if found else None


@pytest.fixture(scope="module")
def _linked(town, _clean, new_settings):
    """In April two banked heads take new numbers, of which the feed states one. It also states
    that two housemates' lines are one person's. The bank knows neither new number.
    """
    settings = changed(new_settings(copy=_clean), pass_through=["broadband"])
    shutil.copytree(town / "inbox", settings.inbox)
    april = settings.inbox / "2026-04"
    staying = set(pd.read_csv(april / "subscribers.csv", dtype=str).line)
    heads = rows(
        settings,
        """SELECT head_line, min(line) FROM current_households
        JOIN current_household_members USING (household_id)
        WHERE head_line IN (SELECT line FROM current_line_income WHERE source = 'bank')
          AND NOT is_head AND confidence > 0.9 GROUP BY 1""",
    )
    calls = pd.read_csv(april / "cdr.csv", dtype=str).groupby("caller").callee.nunique()
    heads = sorted((h for h in heads if set(h) <= staying), key=lambda h: (-calls.get(h[0], 0), h))
    lines = SimpleNamespace(inferred=heads[0][0], stated=heads[1][0], sims=heads[2])
    new = {lines.inferred: INFERRED_NEW, lines.stated: STATED_NEW}
    for feed in ("cdr", "locations", "subscribers"):
        rewrite(april / f"{feed}.csv", lambda table: table.replace(new))
    rewrite(april / "bank.csv", lambda table: table[~table.line.isin(new)])
    persons = dict.fromkeys([lines.stated, STATED_NEW], "customer-one")
    persons |= dict.fromkeys(lines.sims, "customer-two")

    def with_persons(table):
        table.loc[table.line.isin(new.values()), ["account", "activated_on"]] = "", "2026-04-01"
        return table.assign(person=table.line.map(persons).fillna("unknown"))

    for month in ("2026-03", "2026-04"):
        rewrite(settings.inbox / month / "subscribers.csv", with_persons)
    run(settings, MAR, APR)
    return settings, lines


@pytest.fixture
def linked(_linked, new_settings):
    """A copy that a test may change."""
    original, lines = _linked
    settings = changed(new_settings(copy=original), pass_through=["broadband"])
    shutil.copytree(original.inbox, settings.inbox)
    return settings, lines


def test_a_new_number_keeps_its_person_household_headship_and_income(_linked):
    settings, lines = _linked
    for old, new, source in [
        (lines.stated, STATED_NEW, "bank"),
        (lines.inferred, INFERRED_NEW, "inferred"),
    ]:
        before, after = member(settings, MAR, old), member(settings, APR, new)
        assert vars(after) == vars(before) | {"source": source}
        events = "SELECT event, line, reason, previous_line FROM household_events WHERE month = %s"
        assert {row for row in rows(settings, events, APR) if row[1] in (old, new)} == {
            ("renumbered", new, None, old),
            ("left", old, "renumbered", None),
            ("joined", new, "renumbered", None),
        }


def test_one_person_has_one_household_and_one_income(_linked):
    settings, lines = _linked
    first, second = (vars(member(settings, APR, line)) | {"is_head": None} for line in lines.sims)
    assert first == second
    assert rows(settings, "SELECT household_id, people FROM current_households ORDER BY 1") == rows(
        settings,
        "SELECT household_id, count(DISTINCT person_id) FROM current_household_members "
        "GROUP BY 1 ORDER BY 1",
    )
    # The placeholder links nothing, and nothing else is inferred.
    surplus = "SELECT count(*) - count(DISTINCT person_id) FROM current_household_members"
    assert rows(settings, surplus) == [(1,)]
    assert "customer-" not in everything_stored(settings)


def test_households_have_their_sites_and_residents_elsewhere(_linked):
    settings, _ = _linked
    ((homes, placed, estimated, expected_f1),) = rows(
        settings,
        """SELECT count(home_antenna), count(*) FILTER (WHERE site = home_site),
            bool_and(people_elsewhere >= 0), min(expected_f1)
        FROM current_households AS h JOIN months USING (month)
        LEFT JOIN antennas AS a ON (a.month, antenna) = (h.month, home_antenna)""",
    )
    assert (placed, estimated) == (homes, True)
    assert homes > 250
    assert 0.7 < expected_f1 < 1


def test_explain_says_how_lines_are_linked(_linked):
    settings, lines = _linked
    assert "feed gives them the same" in explain(settings, list(lines.sims), None)[-1]
    told = "\n".join(explain(settings, [INFERRED_NEW], None))
    assert "1 former number, inferred" in told
    assert "as the bank reports for another line" in told
    ((mate,),) = rows(
        settings,
        "SELECT min(line) FROM current_household_members WHERE household_id = %s AND NOT is_head",
        member(settings, APR, INFERRED_NEW).household,
    )
    told = explain(settings, [INFERRED_NEW, mate], None)
    assert "are one household" in told[0]
    assert "include those of its person's other lines" in told[-1]


def test_an_export_withholds_an_income_that_came_over_an_inferred_link(linked):
    settings, _ = linked
    alone = "UPDATE hearthline.households SET size = 1 RETURNING 1"
    rows(settings, alone)  # since only a household of one line has its income exported
    for line, source in ((STATED_NEW, "bank"), (INFERRED_NEW, "inferred")):
        tables = export(settings, line).document["tables"]
        (own,), (home,) = (tables[name]["rows"] for name in ("line_income", "household_income"))
        figures = [own[name] for name in ("category", "band", "p_high", "likely_high")]
        figures += [home[name] for name in ("category", "band", "p_high", "high_lines")]
        assert own["source"] == source
        assert {figure == OTHERS_INCOME for figure in figures} == {source == "inferred"}


def test_erasure_follows_stated_links_and_only_lists_inferred_ones(linked):
    settings, lines = linked
    persons = [member(settings, APR, line).person for line in (STATED_NEW, INFERRED_NEW)]
    for old, new in ((lines.stated, STATED_NEW), (lines.inferred, INFERRED_NEW)):
        for line, other in ((old, new), (new, old)):
            text = export(settings, line).as_json()
            assert ('"event": "renumbered"' in text, other in text) == (True, False)
    assert "other lines of its stated person: 1" in erase(settings, lines.stated)
    shown = []
    assert INFERRED_NEW not in erase(settings, lines.inferred, show_inferred=shown.extend)
    assert shown == [INFERRED_NEW]
    renamed = member(settings, APR, INFERRED_NEW).person
    event = "SELECT previous_line FROM household_events WHERE event = 'renumbered' AND line = %s"
    assert rows(settings, event, INFERRED_NEW) == [(None,)]
    stored = everything_stored(settings)
    digits = [str(int.from_bytes(bytes.fromhex(each[1:]), signed=True)) for each in persons]
    traces = [lines.stated, STATED_NEW, lines.inferred, *persons, *digits]
    assert [trace for trace in traces if trace in stored] == []
    assert renamed.startswith("P")

    # A line that arrives later with an erased person's key is kept out too.
    path = settings.inbox / "2026-04" / "subscribers.csv"
    rewrite(path, lambda table: table.replace({STATED_NEW: LATER}))
    run(settings, APR)
    assert LATER not in everything_stored(settings)
    assert member(settings, APR, INFERRED_NEW).person not in persons


@pytest.mark.parametrize("terminal", [False, True])
def test_erase_names_inferred_lines_only_at_a_terminal(linked, terminal, monkeypatch, capsys):
    settings, lines = linked
    monkeypatch.setenv("HEARTHLINE_DATABASE_URL", settings.database_url.get_secret_value())
    monkeypatch.setenv("HEARTHLINE_HOME", str(settings.home))
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    erase_command(INFERRED_NEW)
    output = capsys.readouterr().out
    assert "and stay: 1" in output
    assert (lines.inferred in output) == terminal


def test_an_opt_out_follows_stated_links_and_nothing_is_linked_to_it(linked):
    settings, lines = linked
    april = settings.inbox / "2026-04"
    person = member(settings, APR, INFERRED_NEW).person
    listed = [lines.stated, lines.sims[0], lines.inferred]
    (april / "opt_out.csv").write_text("\n".join(["line", *listed, ""]))
    run(settings, APR)
    assert [member(settings, APR, line) for line in (STATED_NEW, *lines.sims)] == [None] * 3
    assert rows(settings, "SELECT FROM raw.subscribers WHERE line = %s", STATED_NEW) == []
    assert member(settings, APR, INFERRED_NEW).person != person
    assert rows(settings, "SELECT FROM household_events WHERE event = 'renumbered'") == []

    (april / "opt_out.csv").write_text(f"line,lifted\n{lines.sims[0]},true\n")
    run(changed(settings, people={"infer": False}), APR, accept=["restatement"])
    assert (
        member(settings, APR, lines.sims[0]).person == member(settings, APR, lines.sims[1]).person
    )
    assert member(settings, APR, STATED_NEW) is None

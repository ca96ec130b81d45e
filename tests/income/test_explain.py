import numpy as np

from hearthline.income.explain import explain_income
from tests.income.towns import town


def told(found, line):
    row, evidence = (table.slice(line, 1).to_pylist()[0] for table in (found.lines, found.evidence))
    return explain_income(row, evidence)


def test_each_source_is_explained():
    city = town()
    found = city.estimate()
    assert "as the bank reports" in told(found, np.flatnonzero(city.banked)[0])[0]
    assert told(found, 1499)[0].startswith("No income is published")
    line = np.flatnonzero(~city.banked)[0]
    contacts = np.sum((city.window.pairs.a == line) | (city.window.pairs.b == line))
    verdict, counts, household, *_ = told(found, line)
    assert f"{found.lines['p_high'][line].as_py():.0%} chance" in verdict
    assert counts.startswith(f"It has {contacts} contacts")
    assert "1 other line" in household


def test_the_direction_of_evidence_is_told_only_for_a_crowd():
    city = town()
    found = city.estimate()
    evidence = found.evidence.to_pandas()
    assert (evidence.contacts_lean.notna() == (evidence.client_contacts >= 5)).all()
    for line in np.flatnonzero(~city.banked & (evidence.client_contacts == 1))[:20]:
        assert not any("contacts and theirs" in sentence for sentence in told(found, line))
    leaning = evidence.contacts_lean[~city.banked].dropna()
    assert np.corrcoef(leaning, np.log(city.income[leaning.index]))[0, 1] > 0.4
    assert town(400).estimate().evidence.to_pandas().places_lean.isna().all()

"""The DAGs and operators without a scheduler. Airflow is imported only in child processes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hearthline.local.airflow import environment, exported, metadata_template
from tests.deliveries import JAN, TASK_IDS, changed, rows
from tests.orchestration.stack import write_inbox


@pytest.fixture
def python(tmp_path):
    def run(script, **variables):
        env = environment(tmp_path) | {"HEARTHLINE_HOME": str(tmp_path)} | variables
        done = subprocess.run(
            [sys.executable, "-c", script], env=env, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return run


def test_parsing_imports_nothing_heavy_and_each_task_has_its_own_class(python):
    output = python("""
import sys, hearthline_dags.monthly, hearthline_dags.maintenance, hearthline_operators.plugin
heavy = {"duckdb", "great_expectations", "matplotlib", "numba", "pandas", "scipy", "sklearn"}
print("heavy:", sorted(heavy & set(sys.modules)))
tasks = hearthline_dags.monthly.dag.topological_sort()
print("order:", [task.task_id for task in tasks])
classes = {getattr(hearthline_operators, task.task_type) for task in tasks}
print("documented classes:", len({each.__doc__ for each in classes if each.__doc__}))
""")
    assert "heavy: []" in output
    assert f"order: {TASK_IDS}" in output
    assert f"documented classes: {len(TASK_IDS)}" in output


def test_the_manuals_dag_publishes_under_its_own_task_ids(python, settings, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "ours.py").write_text(manual.split("```python")[1].split("```")[0])
    shutil.copy(metadata_template(), tmp_path)
    output = python(
        f"""
import runpy
dag = runpy.run_path("{tmp_path}/dags/ours.py")["dag"]
print("ended in", dag.test(run_conf={{"period": "2026-01"}}).state)
""",
        AIRFLOW__CORE__DAGS_FOLDER=str(tmp_path / "dags"),
        **exported(changed(settings, inbox=write_inbox(tmp_path / "city", [JAN]))),
    )
    assert "ended in success" in output
    assert rows(settings, "SELECT month FROM months") == [(JAN,)]


def test_a_backfills_dates_give_the_same_months_from_any_zone(python):
    output = python("""
import pendulum
from airflow.timetables.base import TimeRestriction
from hearthline_operators import MonthlyTimetable

def months(first, last):
    dates, found, interval = TimeRestriction(first, last, True), [], None
    ask = MonthlyTimetable().next_dagrun_info
    while info := ask(last_automated_data_interval=interval, restriction=dates):
        interval = info.data_interval
        assert info.run_after.month == info.logical_date.month
        found.append(info.logical_date.month)
    return found

for zone in ("Etc/GMT+12", "America/Mexico_City", "UTC", "Asia/Kathmandu", "Pacific/Kiritimati"):
    first, last = (pendulum.datetime(2026, month, 1, tz=zone) for month in (1, 6))
    for end in (last, last.end_of("day")):
        assert months(first, end) == [1, 2, 3, 4, 5, 6], zone
assert months(pendulum.datetime(2026, 1, 2), pendulum.datetime(2026, 3, 31, 23, 59)) == [2, 3]
print("all", "agree")
""")
    assert "all agree" in output


def test_settings_come_from_airflows_connection_and_variables(python):
    connection = {
        "conn_type": "postgres",
        "host": "/no/such/folder",
        "login": "loader",
        "password": "p@ss /word",
        "schema": "homes",
        "extra": {"sslmode": "require", "options": "-c work_mem=1GB", "cursor": "dictcursor"},
    }
    output = python(
        """
import os, pytest
from psycopg2.extensions import parse_dsn
from hearthline.errors import Unreachable
from hearthline.warehouse.connection import libpq_url
from hearthline_operators.secrets import airflow_settings, settings_for_alerts
found = airflow_settings()
assert parse_dsn(libpq_url(found)) == dict(
    user="loader", password="p@ss /word", host="/no/such/folder", dbname="homes",
    sslmode="require", options="-c work_mem=1GB")
assert found.hash_key.get_secret_value() == "0123456789abcdef" * 4
assert [url.get_secret_value() for url in found.alerts.urls] == ["json://a.invalid", "json://b.invalid"]

# Airflow shows an outage of its secrets backend as missing secrets. That is retried, and alerts.
for name, kind in [("CONN_HEARTHLINE", "connection"), ("VAR_HEARTHLINE_SECRET_HASH_KEY", "var")]:
    del os.environ["AIRFLOW_" + name]
    with pytest.raises(Unreachable, match="no (Postgres )?" + kind):
        airflow_settings()
    assert len(settings_for_alerts().alerts.urls) == 2
print("all", "found")
""",
        HEARTHLINE_IDENTIFIERS="phone",
        AIRFLOW_CONN_HEARTHLINE=json.dumps(connection),
        AIRFLOW_VAR_HEARTHLINE_SECRET_HASH_KEY="0123456789abcdef" * 4,
        AIRFLOW_VAR_HEARTHLINE_SECRET_ALERT_URLS="json://a.invalid\njson://b.invalid",
    )
    assert "all found" in output


def test_a_fault_keeps_its_frames_but_not_the_row_that_it_quotes(python):
    output = python("""
from types import SimpleNamespace
from hearthline_operators.base import as_task
def faulty_step():
    raise ValueError("555" + "0100")
task = SimpleNamespace(task_id="load", map_index=0)
with as_task({"ti": task, "params": {}, "dag_run": SimpleNamespace(conf={})}):
    faulty_step()
""")
    assert "in faulty_step" in output
    assert "AirflowException: An unexpected ValueError" in output
    assert "5550100" not in output

"""The DAGs and operators without a scheduler. Airflow is imported only in child processes."""

import json
import subprocess
import sys

import pytest

from hearthline.local.airflow import environment


@pytest.fixture
def python(tmp_path):
    def run(script, **variables):
        env = environment(tmp_path) | {"HEARTHLINE_HOME": str(tmp_path)} | variables
        done = subprocess.run(
            [sys.executable, "-c", script], env=env, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return run


def test_parsing_imports_nothing_heavy(python):
    output = python("""
import sys, hearthline_dags.monthly, hearthline_dags.maintenance, hearthline_operators.plugin
heavy = {"duckdb", "great_expectations", "matplotlib", "numba", "pandas", "scipy", "sklearn"}
print("heavy:", sorted(heavy & set(sys.modules)))
""")
    assert "heavy: []" in output


def test_settings_come_from_airflows_connection_and_variables(python):
    connection = {
        "conn_type": "postgres",
        "host": "db.invalid",
        "login": "loader",
        "password": "p@ss/word",
        "schema": "homes",
        "extra": {"sslmode": "require"},
    }
    output = python(
        """
from hearthline_operators.secrets import airflow_settings
found = airflow_settings()
assert found.database_url.get_secret_value() == (
    "postgresql://loader:p%40ss%2Fword@db.invalid/homes?sslmode=require")
assert found.hash_key.get_secret_value() == "0123456789abcdef" * 4
assert [url.get_secret_value() for url in found.alerts.urls] == ["json://a.invalid", "json://b.invalid"]
print("all", "found")
""",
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
with as_task({"ti": SimpleNamespace(task_id="load", map_index=0)}):
    faulty_step()
""")
    assert "in faulty_step" in output
    assert "AirflowException: An unexpected ValueError" in output
    assert "5550100" not in output

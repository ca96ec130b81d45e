"""`hearthline run`, as a user meets it."""

import os
import re
import shutil
import signal
import subprocess
from types import SimpleNamespace

import psutil
import pytest

from hearthline.lifecycle.overview import month_states
from tests.deliveries import FEB, JAN, MAR, changed, rows, run, tables
from tests.orchestration.stack import HEARTHLINE, load_held, until, write_inbox


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    return write_inbox(tmp_path_factory.mktemp("city"), [JAN, FEB, MAR])


def start(settings, *arguments, **variables):
    env = os.environ | {
        "HEARTHLINE_HOME": str(settings.home),
        "HEARTHLINE_DATABASE_URL": settings.database_url.get_secret_value(),
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([HEARTHLINE, "run", *arguments], env=env | variables, **pipes)


def finish(process):
    output, errors = process.communicate()
    assert "Traceback" not in output + errors
    return process.returncode, output, errors


@pytest.fixture(scope="module")
def january(new_settings, inbox, tmp_path_factory):
    """A run of January after February, by a user of Airflow, whose `load` loses its connection."""
    settings, theirs = new_settings(), tmp_path_factory.mktemp("their-airflow")
    run(changed(settings, inbox=inbox), FEB)
    variables = {
        "AIRFLOW_HOME": str(theirs),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{theirs}/theirs.db",
    }
    cut = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event = 'advisory'"""
    with load_held(settings) as blocker:
        process = start(settings, "2026-01", "--inbox", inbox, **variables)
        until(lambda: blocker.exec_driver_sql(cut).fetchall())
    status, output, errors = finish(process)
    assert (status, errors) == (0, "")
    return SimpleNamespace(settings=settings, output=output, theirs=theirs)


def test_a_month_wakes_later_ones(january, settings, inbox):
    assert re.findall(r"^\S.*", january.output, re.MULTILINE) == ["2026-01", "2026-02 (woken)"]
    assert len(re.findall(r"^  publish +\d+\.\d s$", january.output, re.MULTILINE)) == 2
    run(changed(settings, inbox=inbox), JAN, FEB)
    assert tables(january.settings) == tables(settings)


def test_the_users_own_airflow_is_left_alone(january):
    assert list(january.theirs.iterdir()) == []


def test_a_lost_connection_is_retried(january):
    assert january.output.partition("2026-02 (woken)")[0].count("  load ") == 2


def test_a_gap_is_named_and_can_be_accepted_with_any_text(settings, inbox):
    run(changed(settings, inbox=inbox), JAN)
    status, _, errors = finish(start(settings, "2026-03", "--inbox", inbox))
    assert status == 1
    assert "2026-02" in errors
    reason = "{{ 7 * 7 }} isn't $HOME"
    accepting = ("--accept", "gap", "--reason", reason)
    assert finish(start(settings, "2026-03", "--inbox", inbox, *accepting))[0] == 0
    assert (reason,) in rows(settings, "SELECT accepted_because FROM check_results")


def test_a_failed_check_ends_the_run_at_once_with_its_cause(settings, inbox):
    shutil.copytree(inbox, settings.inbox)
    (settings.inbox / "2026-01" / "cdr.csv").write_text("caller,callee,started_at\n")
    status, output, errors = finish(start(settings, "2026-01", "2026-02"))
    assert status == 1
    assert "cdr" in errors
    assert output.count("  validate ") == 1
    assert [(state.month, state.state) for state in month_states(settings)] == [(JAN, "refused")]


@pytest.mark.parametrize("victim", ["command", "child"])
def test_a_run_that_is_cut_short_says_so_and_leaves_nothing_running(settings, inbox, victim):
    process = start(settings, "2026-01", "--inbox", inbox)
    next(line for line in process.stdout if "reduce" in line)
    (child,) = psutil.Process(process.pid).children()
    if victim == "command":
        process.terminate()
    else:
        child.send_signal(signal.SIGKILL)
    status, _, errors = finish(process)
    assert status == 1
    assert ("stopped" if victim == "command" else "killed") in errors
    assert not child.is_running()
    assert [state.state for state in month_states(settings)] == ["crashed"]


def test_a_run_that_is_killed_with_its_command_is_not_left_running(settings, inbox, alerts):
    process = start(settings, "2026-01", "--inbox", inbox)
    next(line for line in process.stdout if "open_month" in line)
    process.kill()
    process.communicate()
    until(lambda: [state.state for state in month_states(settings)] == ["crashed"])
    assert [alert.kind for alert in alerts] == ["crashed"]


@pytest.mark.parametrize(
    ("arguments", "variables", "named"),
    [
        (["2026-01", "2026-04"], {}, "2026-04"),
        (["2026-02", "2026-01"], {}, "earlier month first"),
        (["January"], {}, "YYYY-MM"),
        (["2026-01", "--accept", "gap"], {}, "--reason"),
        (["2026-01"], {"HEARTHLINE_SHARDS": "0"}, "shards"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(settings, inbox, arguments, variables, named):
    status, output, errors = finish(start(settings, *arguments, "--inbox", inbox, **variables))
    assert (status, output) == (1, "")
    assert named in errors
    assert list(settings.home.iterdir()) == []


def test_an_unreachable_database_is_refused_without_its_password(settings, inbox, tmp_path):
    url = f"postgresql://someone:hunter2@/nothing?host={tmp_path}"
    process = start(settings, "2026-01", "--inbox", inbox, HEARTHLINE_DATABASE_URL=url)
    status, output, errors = finish(process)
    assert (status, output) == (1, "")
    assert "HEARTHLINE_DATABASE_URL" in errors
    assert "hunter2" not in errors

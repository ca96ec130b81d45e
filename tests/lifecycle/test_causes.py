"""How errors are worded."""

import errno
import os
from types import SimpleNamespace

import pytest

from hearthline.lifecycle.causes import describe
from hearthline.queries import scratch
from hearthline.warehouse.connection import connect


def error_of(code, module="hearthline.tasks.load", **names):
    try:
        exec(code, {"__name__": module, "line": "5550100", **names})
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("raise ValueError('Expected one label per line.')", ": Expected one label per line. "),
        ("assert not line, 'The keys are sorted'", ": The keys are sorted. "),
        ("line.missing", "has no attribute 'missing'"),
    ],
)
def test_our_own_error_keeps_its_message(code, said):
    assert said in describe(error_of(code))


@pytest.mark.parametrize(
    "code",
    [
        "int(line + 'x')",
        "{}[line]",
        "import ipaddress; ipaddress.ip_address(line)",
        "try: int(line + 'x')\nexcept ValueError as error: raise error",
    ],
)
def test_a_librarys_message_is_hidden_even_if_it_is_raised_in_our_frame(code):
    error = error_of(code)
    assert "5550100" in str(error)
    assert "5550100" not in describe(error)


def test_a_full_spill_folder_is_not_a_lack_of_memory(tmp_path):
    with scratch(0.03, tmp_path) as db:
        db.execute("SET threads = 1; SET max_temp_directory_size = '1MB'")  # by default, its disk
        error = error_of(
            "db.execute('CREATE TABLE t AS SELECT random() FROM range(9999999)')", db=db
        )
    assert type(error).__name__ == "OutOfMemoryException"
    assert describe(error).startswith("A disk is full: the one that holds the home folder")


def test_a_full_database_is_named_although_the_next_statement_fails_too(settings):
    code = """
try:
    pg.exec_driver_sql("BEGIN; DO $$ BEGIN RAISE disk_full; END $$")
finally:
    pg.exec_driver_sql("SELECT 1")
"""
    with connect(settings) as pg:
        error = error_of(code, pg=pg)
    assert "InFailedSqlTransaction" in str(error)
    assert describe(error).startswith("A disk is full: the one that holds the database")


def test_a_full_home_explains_a_kill(tmp_path, monkeypatch):
    assert "A disk is full" in describe(OSError(errno.EDQUOT, os.strerror(errno.EDQUOT)))
    assert "killed" in describe(None, tmp_path)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
    assert f"A disk is full: the one that holds {tmp_path}" in describe(None, tmp_path)

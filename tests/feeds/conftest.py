"""Deliveries written by a test and read back."""

import tomllib
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pytest

from hearthline.feeds.extract import Extract
from hearthline.feeds.keys import line_keys
from hearthline.feeds.reader import Reader
from hearthline.feeds.survey import survey
from hearthline.settings.feeds import ReadingSettings

FILLERS = {"cdr": "caller,callee,started_at\na,b,2026-03-01 10:00\n", "subscribers": "line\na\n"}


@dataclass
class Read:
    extract: Extract
    reader: Reader
    table: pa.Table

    def __getitem__(self, column):
        return self.table[column].to_pylist()

    def times(self, column="at"):
        return [str(value) if value else None for value in self[column]]

    @property
    def faults(self):
        return self.extract.faults | self.reader.faults


def _read(folder, extract, month, settings):
    assert Extract.model_validate_json(extract.model_dump_json()) == extract
    reader = Reader(folder, extract, month, settings)
    table = pa.concat_tables([reader.schema.empty_table(), *reader])
    assert reader.rows_read == len(table) + reader.filtered + reader.rejected
    return Read(extract, reader, table)


@pytest.fixture
def settings_of():
    return lambda toml="": ReadingSettings(settle_seconds=0, **tomllib.loads(toml))


@pytest.fixture
def key():
    return lambda line: int(line_keys(pa.array([line]))[0])


@pytest.fixture
def deliver(tmp_path_factory):
    """Write files, beside a small file for each required feed unless `bare`."""

    def deliver(files, bare=False):
        folder = tmp_path_factory.mktemp("delivery")
        fillers = {} if bare else {f"{feed}~.csv": text for feed, text in FILLERS.items()}
        for name, content in (fillers | files).items():
            (folder / name).parent.mkdir(exist_ok=True, parents=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return deliver


@pytest.fixture
def read_all(settings_of):
    def read_all(folder, toml="", month=date(2026, 3, 1)):
        settings = settings_of(toml)
        extracts = [each for each in survey(folder, settings) if "~" not in each.name]
        return [_read(folder, extract, month, settings) for extract in extracts]

    return read_all


@pytest.fixture
def read(deliver, read_all):
    def read(name, content, toml="", month=date(2026, 3, 1)):
        (only,) = read_all(deliver({name: content}), toml, month)
        return only

    return read

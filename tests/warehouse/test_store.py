"""Rows come back as they were written, by either way of reading."""

from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pytest

from hearthline.warehouse.connection import connect
from hearthline.warehouse.store import empty_rows, postgres_store
from hearthline.warehouse.tables import records
from hearthline.warehouse.tables.partitioned import Owner, Shard

AWKWARD = {
    pa.string(): ["", "A1", 'a,"b"\r\n', "\\.", "Peña ÿ", "NULL", "\\N"],
    pa.int64(): [0, -(2**63), 2**63 - 1],
    pa.int32(): [0, -1, 2**31 - 1],
    pa.uint32(): [0, 1, 2**31, 2**32 - 1],
    pa.float64(): [0.1, -1e300, 5e-324],
    pa.float32(): [0.1, 33.0],
    pa.bool_(): [True, False],
    pa.date32(): [date(1, 1, 1), date(1970, 1, 1), date(9999, 12, 31)],
    pa.timestamp("us"): [datetime(1900, 1, 1), datetime(2026, 3, 1, 23, 59, 59)],
}
NULLABLE = {"duration_s", "antenna", "callee_antenna", "income_month", "income", "age", "client"}
TABLES = (records.cdr, records.bank, records.monthly_pairs, records.monthly_places)


def drawn(table, count):
    chance, schema = np.random.default_rng(count), empty_rows(table).schema
    nullable = NULLABLE if table is not records.monthly_places else ()
    columns = {
        field.name: pa.array(AWKWARD[field.type] + [None] * (field.name in nullable), field.type)
        for field in schema
    }
    rows = {
        name: pool.take(chance.integers(len(pool), size=count)) for name, pool in columns.items()
    }
    return pa.table(rows | {"file_row": np.arange(count)}).select(schema.names)


def test_rows_survive_the_round_trip_in_any_shards(settings, monkeypatch):
    monkeypatch.setattr("hearthline.warehouse.scans.PAGES_AT_ONCE", 1)
    with connect(settings), postgres_store(settings) as store:
        for number, count in enumerate([0, 1, 1500]):
            for table in TABLES:
                owner, rows = Owner(number, date(2026, 1, 1), shards=3), drawn(table, count)
                store.append(table, owner, rows)
                store.commit()
                order = [(name, "ascending") for name in rows.column_names]
                for query in (table.scan(owner), table.select(owner)):
                    assert store.read(query).sort_by(order) == rows.sort_by(order)
            for shards in (2, 3):
                parts = [
                    store.read(records.cdr.scan(owner, shard=Shard(n, shards)))["file_row"]
                    for n in range(shards)
                ]
                assert sorted(np.concatenate(parts)) == list(range(count))


def test_appends_of_a_task_that_fails_are_not_stored(settings):
    owner = Owner(1, date(2026, 1, 1))
    with connect(settings):
        with pytest.raises(ZeroDivisionError), postgres_store(settings) as store:
            store.create(records.bank, owner)
            store.append(records.bank, owner, drawn(records.bank, 5))
            raise ZeroDivisionError
        with postgres_store(settings) as store:
            assert len(store.read(records.bank.scan(owner))) == 0

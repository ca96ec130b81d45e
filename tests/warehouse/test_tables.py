"""The tables that the code declares are those that the migrations make."""

from hearthline.warehouse.connection import connect
from hearthline.warehouse.tables import metadata
from tests.deliveries import rows

COLUMNS = """
    SELECT relname, attname, format_type(atttypid, NULL)
    FROM pg_class AS c JOIN pg_attribute ON attrelid = c.oid
    WHERE relnamespace = 'hearthline'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
      AND attnum > 0 AND NOT attisdropped AND relname <> 'alembic_version'
"""


def test_declared_columns_and_types_are_the_migrated_ones(settings):
    with connect(settings) as pg:
        declared = {
            (table.name, column.name, column.type.compile(pg.dialect).lower())
            for table in metadata.tables.values()
            for column in table.c
        }
    assert declared == set(rows(settings, COLUMNS))

"""Every table of the schema `hearthline`, in SQLAlchemy Core.

The migrations in `sql/migrations` create them, and a test checks that the two agree. A column
that names a person says so with a constructor from `columns`, which is how erasure finds it.
"""

from hearthline.warehouse.tables import figures, graph, months, records, results
from hearthline.warehouse.tables.columns import metadata
from hearthline.warehouse.tables.partitioned import PARTITIONED

__all__ = ["PARTITIONED", "figures", "graph", "metadata", "months", "records", "results"]

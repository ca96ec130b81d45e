"""A task's DuckDB, and the store that it reads tables from and writes them to."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa
from filelock import FileLock, Timeout

from hearthline.queries import Connection, query, scratch
from hearthline.settings import Settings
from hearthline.warehouse.store import Store
from hearthline.warehouse.tables.partitioned import Scan


@dataclass(frozen=True)
class Workspace:
    db: Connection
    store: Store

    def fetch(self, name: str, rows: sa.Select | Scan) -> None:
        """Copy stored rows into a DuckDB table, which spills to disk past `memory_gb`."""
        self.db.register("fetched", self.store.stream(rows))
        self.db.execute(f"CREATE OR REPLACE TABLE {name} AS FROM fetched")
        self.db.unregister("fetched")

    def compute(self, name: str) -> pa.Table:
        """The rows of the query `sql/tables/NAME.sql`."""
        return self.db.sql(query(name)).to_arrow_table()

    def for_another_thread(self) -> "Workspace":
        """The same tables on a connection of its own, which starts with no variables."""
        return Workspace(self.db.cursor(), self.store)


@contextmanager
def workspace(settings: Settings, store: Store) -> Iterator[Workspace]:
    with scratch_folder(settings) as folder, scratch(settings.memory_gb, folder / "spill") as db:
        yield Workspace(db, store)


@contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    """A private folder that goes when its task ends or, if that is killed, when the next starts."""
    parent = settings.home / "scratch"
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(parent / "sweep.lock"):
        for old in parent.glob("task-*"):
            with suppress(Timeout, FileNotFoundError), FileLock(old / "in-use", timeout=0):
                shutil.rmtree(old)
        folder = Path(tempfile.mkdtemp(prefix="task-", dir=parent))
        in_use = FileLock(folder / "in-use")
        in_use.acquire()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        in_use.release()

"""A task's DuckDB, and the frames that it reads and writes.

A frame is a named table that belongs to a delivery or a build, kept as Parquet parts on a shelf.
The warehouse's shelf is a Postgres table; a folder serves where nothing may be stored.
"""

import shutil
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from hearthline.queries import Connection, scratch
from hearthline.settings import Settings

# The frames that are split into shards, and the keys that choose a row's shard.
SHARDED_BY = {
    "cdr": ("caller", "callee"),
    "stray_calls": ("caller", "callee"),
    "pairs": ("lo", "hi"),
    "locations": ("key",),
    "stray_sightings": ("key",),
    "places": ("key",),
}
# Small parts pass through the driver faster than large ones.
PART_ROWS = 250_000
PARQUET = "FORMAT parquet, COMPRESSION lz4_raw, FILE_SIZE_BYTES '16MB'"
# Columns with few distinct values. Trying a dictionary on the others costs more than it saves.
REPETITIVE = ["antenna", "callee_antenna", "home_antenna", "file", "delivered", "first_month"]


class Shard(NamedTuple):
    number: int = 0
    of: int = 1

    def select(self, frame: str) -> str:
        """The condition that keeps this shard's rows. A pair has one shard, in either order."""
        if self.of == 1 or frame not in SHARDED_BY:
            return "true"
        halves = " + ".join(f"({key} >> 1)" for key in SHARDED_BY[frame])
        return f"({halves}) % {self.of} = {self.number}"


WHOLE = Shard()


class Shelf(Protocol):
    def put(self, owner: int, frame: str, shard: Shard, part: Path) -> None:
        """Take a part. Its file is gone afterwards."""

    def get(self, owner: int, frame: str, shard: Shard, into: Path) -> list[Path]:
        """The parts that may hold the shard's rows, copied into the folder if need be."""


@dataclass
class FolderShelf:
    """Keeps new frames in a folder, and looks for all others on the shelf behind it."""

    folder: Path
    behind: Shelf | None = None
    parts: dict[tuple[int, str], list[Path]] = field(default_factory=dict)

    def put(self, owner: int, frame: str, shard: Shard, part: Path) -> None:
        parts = self.parts.setdefault((owner, frame), [])
        parts.append(part.rename(self.folder / f"{owner}-{frame}-{len(parts)}.parquet"))

    def get(self, owner: int, frame: str, shard: Shard, into: Path) -> list[Path]:
        if (owner, frame) not in self.parts and self.behind:
            return self.behind.get(owner, frame, shard, into)
        return self.parts.get((owner, frame), [])


class Workspace:
    """Parts go to the shelf on another thread, while the task goes on computing."""

    def __init__(self, db: Connection, folder: Path, shelf: Shelf, porter: Executor) -> None:
        self.db, self._folder, self._shelf, self._porter = db, folder, shelf, porter
        self._names = count()
        self._under_way: deque[Future[None]] = deque()

    def open(
        self, frame: str, owners: Iterable[int], shard: Shard = WHOLE, view: str | None = None
    ) -> None:
        """Make a view of the frame's rows, from all the owners together."""
        paths = self._fetch(frame, owners, shard)
        rows = self.db.read_parquet(paths, union_by_name=True, hive_partitioning=False)
        rows.filter(shard.select(frame)).create_view(view or frame)

    def dataset(self, frame: str, owners: Iterable[int], coded: str | None = None) -> ds.Dataset:
        """The frame for Arrow, which reads it in one order. A `coded` column is a dictionary."""
        parquet = ds.ParquetFileFormat(dictionary_columns=[coded] if coded else [])
        return ds.dataset(self._fetch(frame, owners, WHOLE), format=parquet)

    def read(self, frame: str, owner: int, *columns: str) -> pa.Table:
        return self.dataset(frame, [owner]).to_table(list(columns) or None)

    def save(self, frame: str, owner: int, rows: str, shards: int = 1) -> None:
        """Add a query's rows to a frame, in no particular order."""
        shards = shards if frame in SHARDED_BY else 1
        for shard in (Shard(number, shards) for number in range(shards)):
            target = self._folder / f"out-{next(self._names)}"
            self.db.execute(
                f"COPY (FROM ({rows}) WHERE {shard.select(frame)}) TO ? ({PARQUET})", [str(target)]
            )
            for part in target.iterdir():
                self._under_way.append(
                    self._porter.submit(self._shelf.put, owner, frame, shard, part)
                )

    def write(self, frame: str, owner: int, table: pa.Table, shards: int = 1) -> None:
        """Add a table's rows to a frame. In one shard they keep their order."""
        if shards > 1 and frame in SHARDED_BY:
            self.db.register("written", table)
            return self.save(frame, owner, "FROM written", shards)
        for start in range(0, max(len(table), 1), PART_ROWS):
            part = self._folder / f"out-{next(self._names)}.parquet"
            write_part(table.slice(start, PART_ROWS), part)
            self._under_way.append(self._porter.submit(self._shelf.put, owner, frame, WHOLE, part))
        self.settle(leaving=32)

    def settle(self, leaving: int = 0) -> None:
        """Wait until the parts are on the shelf, and raise whatever kept one from it."""
        while len(self._under_way) > leaving:
            self._under_way.popleft().result()

    def _fetch(self, frame: str, owners: Iterable[int], shard: Shard) -> list[str]:
        self.settle()
        paths: list[str] = []
        for owner in owners:
            parts = self._shelf.get(owner, frame, shard, self._folder)
            if not parts:  # even an empty frame has a part
                raise LookupError(f"the frame {frame} of {owner} is gone")
            paths += map(str, parts)
        return paths


def write_part(rows: pa.Table, target: Path | pa.NativeFile) -> None:
    pq.write_table(
        rows, target, compression="lz4", use_dictionary=REPETITIVE, write_statistics=False,
        store_schema=False,
    )  # fmt: skip


@contextmanager
def workspace(settings: Settings, shelf: Shelf) -> Iterator[Workspace]:
    with (
        scratch_folder(settings) as folder,
        scratch(settings.memory_gb, folder / "spill") as db,
        ThreadPoolExecutor(1) as porter,
    ):
        work = Workspace(db, folder, shelf, porter)
        yield work
        work.settle()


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

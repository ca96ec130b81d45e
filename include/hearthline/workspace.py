"""A task's DuckDB, and the frames that it reads and writes.

A frame is a named table that belongs to a delivery or a build, kept as Parquet parts on a shelf.
The warehouse's shelf is a Postgres table; a folder serves where nothing may be stored.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow as pa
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
PARQUET = "FORMAT parquet, COMPRESSION lz4_raw"


class Shard(NamedTuple):
    number: int = 0
    of: int = 1
    lines: tuple[int, ...] = ()  # if given, only the rows that name one of these keys

    def select(self, frame: str) -> str:
        """The condition that keeps this shard's rows. A pair has one shard, in either order."""
        keys = SHARDED_BY.get(frame)
        if keys and self.lines:
            return " OR ".join(f"{key} = {line:d}::UBIGINT" for key in keys for line in self.lines)
        if keys and self.of > 1:
            return f"({' + '.join(f'({key} >> 1)' for key in keys)}) % {self.of} = {self.number}"
        return "true"


WHOLE = Shard()


class Shelf(Protocol):
    def put(self, owner: int, frame: str, shard: Shard, part: Path) -> None:
        """Keep a part. The file may be moved."""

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
    def __init__(self, db: Connection, folder: Path, shelf: Shelf) -> None:
        self.db, self.folder, self.shelf = db, folder, shelf
        self._names = count()

    def open(
        self, frame: str, owners: Iterable[int], shard: Shard = WHOLE, view: str | None = None
    ) -> None:
        """Make a view of the frame's rows, from all the owners together."""
        paths: list[str] = []
        for owner in owners:
            parts = self.shelf.get(owner, frame, shard, self.folder)
            if not parts:  # even an empty frame has a part
                raise LookupError(f"the frame {frame} of {owner} is gone")
            paths += map(str, parts)
        rows = self.db.read_parquet(paths, union_by_name=True, hive_partitioning=False)
        rows.filter(shard.select(frame)).create_view(view or frame)

    def read(self, frame: str, owner: int, columns: str = "*") -> pa.Table:
        """A frame that `write` saved, with its rows in their order."""
        self.open(frame, [owner], view="stored")
        with self._in_order():
            return self.db.sql(f"SELECT {columns} FROM stored").to_arrow_table()

    def save(self, frame: str, owner: int, rows: str, shards: int = 1) -> None:
        """Add a query's rows to a frame, in no particular order."""
        shards = shards if frame in SHARDED_BY else 1
        for shard in (Shard(number, shards) for number in range(shards)):
            target = self.folder / f"out-{next(self._names)}"
            self.db.execute(
                f"COPY (FROM ({rows}) WHERE {shard.select(frame)}) TO ? "
                f"({PARQUET}, FILE_SIZE_BYTES '64MB')",
                [str(target)],
            )
            for part in sorted(target.iterdir(), key=lambda path: (len(path.name), path.name)):
                self.shelf.put(owner, frame, shard, part)
            shutil.rmtree(target)

    def write(self, frame: str, owner: int, table: pa.Table) -> None:
        """Save a table whose order matters."""
        for start in range(0, max(len(table), 1), 1_000_000):
            part = self.folder / f"out-{next(self._names)}.parquet"
            self.db.register("written", table.slice(start, 1_000_000))
            with self._in_order():
                self.db.execute(f"COPY written TO ? ({PARQUET})", [str(part)])
            self.shelf.put(owner, frame, WHOLE, part)
        self.db.unregister("written")

    @contextmanager
    def _in_order(self) -> Iterator[None]:
        self.db.execute("SET preserve_insertion_order = true")
        yield
        self.db.execute("SET preserve_insertion_order = false")


@contextmanager
def workspace(settings: Settings, shelf: Shelf) -> Iterator[Workspace]:
    with scratch_folder(settings) as folder, scratch(settings.memory_gb, folder / "spill") as db:
        yield Workspace(db, folder, shelf)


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

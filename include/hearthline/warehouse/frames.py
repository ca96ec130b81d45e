"""The warehouse's shelf of frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hearthline.settings import Settings
from hearthline.warehouse.connection import Postgres
from hearthline.workspace import Shard, scratch_folder, write_part

_copies: list[Path] = []


@contextmanager
def local_copies(settings: Settings) -> Iterator[None]:
    """For a process that runs a whole month: fetch no part twice, nor one that it wrote."""
    with scratch_folder(settings) as folder:
        _copies.append(folder)
        try:
            yield
        finally:
            _copies.pop()


@dataclass(frozen=True)
class Frames:
    pg: Postgres
    writer: str = ""

    def put(self, owner: int, frame: str, shard: Shard, part: Path) -> None:
        (stored,) = self.pg.execute(
            "INSERT INTO hearthline.frames (owner, frame, shard, shards, writer, parquet) "
            "VALUES (%s, %s, %s, %s, %s, %b) RETURNING part, xmin AS version",
            [owner, frame, shard.number, shard.of, self.writer, part.read_bytes()],
        ).fetchall()
        if _copies:
            part.rename(_copies[-1] / _file_name(*stored))
        else:
            part.unlink()

    def get(self, owner: int, frame: str, shard: Shard, into: Path) -> list[Path]:
        parts = self.pg.execute(
            "SELECT part, xmin AS version FROM hearthline.frames "
            "WHERE owner = %s AND frame = %s AND (shards <> %s OR shard = %s) ORDER BY part",
            [owner, frame, shard.of, shard.number],
        ).fetchall()
        folder = _copies[-1] if _copies else into
        paths = [folder / _file_name(*stored) for stored in parts]
        for (part, _), path in zip(parts, paths, strict=True):
            if not path.exists():
                draft = path.with_suffix(".draft")
                draft.write_bytes(self.content(part))
                draft.rename(path)
        return paths

    def content(self, part: int) -> bytes:
        return self.pg.execute(
            "SELECT parquet FROM hearthline.frames WHERE part = %s", [part], binary=True
        ).fetchall()[0][0]

    def table(self, part: int) -> pa.Table:
        return pq.read_table(pa.BufferReader(self.content(part)))

    def replace(self, part: int, rows: pa.Table) -> None:
        """Only erasure and retention change a frame."""
        content = pa.BufferOutputStream()
        write_part(rows, content)
        self.pg.execute(
            "UPDATE hearthline.frames SET parquet = %b WHERE part = %s",
            [memoryview(content.getvalue()), part],
        )

    def empty(self, owner: int, frame: str, part: int) -> None:
        """Leave of the frame one part with no rows, which every shard reads."""
        self.replace(part, self.table(part).schema.empty_table())
        self.pg.execute(
            "UPDATE hearthline.frames SET shard = 0, shards = 1, writer = %s WHERE part = %s",
            [self.writer, part],
        )
        self.pg.execute(
            "DELETE FROM hearthline.frames WHERE owner = %s AND frame = %s AND part <> %s",
            [owner, frame, part],
        )

    def forget(self) -> None:
        """Remove whatever an earlier try of this writer left."""
        self.pg.execute("DELETE FROM hearthline.frames WHERE writer = %s", [self.writer])


def _file_name(part: int, version: str) -> str:
    """Erasure rewrites a part, and a copy of the old version must not be read."""
    return f"part-{part}-{version}.parquet"

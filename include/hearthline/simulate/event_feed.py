"""Write the files of `cdr` or `locations`, holding late rows back for the next month."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from hearthline.simulate.cities import City
from hearthline.simulate.land import Ints
from hearthline.simulate.traits import Traits
from hearthline.simulate.whereabouts import DAY

UNQUOTED = csv.WriteOptions(quoting_style="none", quoting_header="none", batch_size=16_384)


class EventFeed:
    def __init__(self, name: str, city: City, traits: Traits) -> None:
        self._city, self._rng = city, traits.stream(f"late {name}")
        numbered = [f"{name}-{index + 1:03}" for index in range(city.files)]
        self._stems = numbered if city.files > 1 else [name]
        self._late: list[pa.Table] = []

    @contextmanager
    def delivery(self, folder: Path, days: int) -> Iterator[None]:
        """Open a month's files. Each takes an equal stretch of the month."""
        self._paths = [folder / f"{stem}.csv" for stem in self._stems]
        self._borders = np.linspace(0, days * DAY, len(self._paths) + 1)
        self._writers: dict[Path, csv.CSVWriter] = {}
        with ExitStack() as self._stack:
            late, self._late = self._late, []
            for rows in late:
                self._append(self._paths[0], rows)
            yield

    def write(self, second: Ints, **columns: object) -> None:
        """Add rows, given in order of their second in the month."""
        rows = pa.table(columns)
        if share := self._city.late_rows:
            # The nearer the month's end, the likelier a row is to miss the delivery.
            late = self._rng.random(len(rows)) < share * 4 * (second / self._borders[-1]) ** 3
            on_time = ~late | (self._rng.random(len(rows)) < self._city.late_repeats)
            self._late.append(rows.filter(late))
            rows, second = rows.filter(on_time), second[on_time]
        edges = np.searchsorted(second, self._borders)
        for path, start, stop in zip(self._paths, edges[:-1], edges[1:], strict=True):
            self._append(path, rows[start:stop])

    def _append(self, path: Path, rows: pa.Table) -> None:
        if path not in self._writers:
            writer = csv.CSVWriter(path, rows.schema, write_options=UNQUOTED)
            self._writers[path] = self._stack.enter_context(writer)
        if len(rows):
            self._writers[path].write(rows)

"""Take frames through the DAG's steps, month after month, on tables that are kept in memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from hearthline.notebook.deliveries import Deliveries, read_frames
from hearthline.queries import scratch
from hearthline.settings import Settings
from hearthline.summaries.monthly import summarise_delivery
from hearthline.summaries.roster import store_numbers
from hearthline.summaries.sources import Sources
from hearthline.summaries.staging import Stage, create_shared_tables, signed
from hearthline.summaries.totals import store_graph
from hearthline.summaries.workspace import workspace
from hearthline.tasks.carry_ids import store_households
from hearthline.tasks.detect_households import store_groups
from hearthline.warehouse.memory_store import MemoryStore
from hearthline.warehouse.tables.partitioned import WHOLE, Owner


@dataclass(frozen=True)
class Builds:
    """One build for each month of the frames. Each method does the work of the tasks it names."""

    store: MemoryStore
    settings: Settings
    deliveries: Deliveries
    months: list[Sources]

    def load(self, sources: Sources, feeds: dict[str, pa.Table]) -> None:
        """`load`, `reduce` and, without its checks, `validate`."""
        create_shared_tables(self.store, sources.delivery)
        stage = Stage(self.store, sources.delivery, self.settings.home, signed([]), self.settings)
        for number, (feed, rows) in enumerate(feeds.items()):
            stage.add_rows(number, feed, rows, 0)
        with workspace(self.settings, self.store) as work:
            summarise_delivery(work, sources.delivery, WHOLE, self.settings)
            store_numbers(work, sources, signed([]))

    def build_graph(self, sources: Sources) -> None:
        with workspace(self.settings, self.store) as work:
            store_graph(work, sources, WHOLE, self.settings)

    def find_households(self) -> None:
        """`build_graph`, `detect_households` and `carry_ids`, for each month in turn."""
        for sources in self.months:
            self.build_graph(sources)
            with workspace(self.settings, self.store) as work:
                store_groups(work, sources, self.settings)
            store_households(self.store, sources, signed([]), self.settings)


@contextmanager
def loaded(
    feeds: Mapping[str, Any], month: date | str | None, settings: Settings
) -> Iterator[Builds]:
    """Load every month. Nothing is left on disk afterwards."""
    with TemporaryDirectory(prefix="hearthline-") as home, scratch() as db:
        settings = settings.model_copy(update={"home": Path(home)})
        deliveries = read_frames(feeds, month, settings)
        owners = [Owner(number, each) for number, each in enumerate(deliveries.rows, 1)]
        months = [
            Sources(owner, owners[: at + 1], owners[at - 1] if at else None)
            for at, owner in enumerate(owners)
        ]
        builds = Builds(MemoryStore(db), settings, deliveries, months)
        for sources in months:
            builds.load(sources, deliveries.rows.pop(sources.month))
        yield builds

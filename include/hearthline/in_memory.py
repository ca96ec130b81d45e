"""A month's evidence straight from an inbox, with no Postgres: for benchmarks and tests."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from hearthline.feeds.survey import survey
from hearthline.graph.window import Clients, Window
from hearthline.lifecycle.inbox import folder_of
from hearthline.months import add_months, month_range
from hearthline.queries import scratch
from hearthline.settings import Settings
from hearthline.summaries import roster
from hearthline.summaries.evidence import as_clients, read_graph, read_incomes
from hearthline.summaries.monthly import summarise_delivery
from hearthline.summaries.sources import Sources
from hearthline.summaries.staging import Stage, create_shared_tables, signed
from hearthline.summaries.totals import store_graph
from hearthline.summaries.workspace import workspace
from hearthline.warehouse.memory_store import MemoryStore
from hearthline.warehouse.tables.partitioned import WHOLE, Owner


@dataclass(frozen=True)
class Evidence:
    window: Window
    subscribers: pa.Table  # key, line, account and activated_on, in node order
    clients: Clients


def read_window(inbox: Path, month: date, settings: Settings | None = None) -> Evidence:
    """From whichever of the window's deliveries the inbox holds."""
    with TemporaryDirectory() as home, scratch() as db:
        settings = (settings or Settings()).model_copy(update={"home": Path(home), "inbox": inbox})
        store, nobody = MemoryStore(db), signed([])
        months = month_range(add_months(month, 1 - settings.window.bank_months), month)
        owners = [Owner(n, m) for n, m in enumerate(months) if folder_of(settings, m).is_dir()]
        for count, owner in enumerate(owners, 1):
            folder = folder_of(settings, owner.month)
            create_shared_tables(store, owner)
            for number, extract in enumerate(survey(folder, settings)):
                Stage(store, owner, folder, nobody, settings).add(number, extract)
            sources = Sources(owner, owners[:count], owners[count - 2] if count > 1 else None)
            with workspace(settings, store) as work:
                summarise_delivery(work, owner, WHOLE, settings)
                roster.store_numbers(work, sources, nobody)
        with workspace(settings, store) as work:
            store_graph(work, sources, WHOLE, settings)
            graph = read_graph(work, sources, settings)
            clients = as_clients(read_incomes(work, sources, settings), graph.node_keys)
        subscribers = roster.read_subscribers(store, sources)
        unsigned = subscribers.set_column(0, "key", [graph.window.lines.key])
        return Evidence(graph.window, unsigned, clients)

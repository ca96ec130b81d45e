"""Read a published month's relationship graph, for `explain` and `compare`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hearthline.graph.services import without_services
from hearthline.lifecycle.stored_graph import ensure_graph
from hearthline.settings import Settings
from hearthline.summaries.evidence import Graph, read_graph
from hearthline.summaries.sources import Sources
from hearthline.summaries.workspace import Workspace, workspace
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres
from hearthline.warehouse.store import postgres_store


@contextmanager
def published_graph(
    settings: Settings, pg: Postgres, build: Build, only: list[int] | None = None
) -> Iterator[tuple[Workspace, Sources, Graph]]:
    """Yield the build's graph without service numbers, rebuilding it if it is not stored.

    With `only`, it holds just the pairs and places of the lines with those keys.
    """
    settings, sources = ensure_graph(settings, pg, build)
    with postgres_store(settings) as store, workspace(settings, store) as work:
        stored = read_graph(work, sources, settings, only)
        people, _ = without_services(stored.window, settings.households)
        yield work, sources, replace(stored, window=people)

"""A published month's evidence, added up again from its deliveries for a command that needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hearthline.errors import Refusal
from hearthline.graph.gather import Evidence
from hearthline.graph.recount import recount
from hearthline.settings import Settings
from hearthline.steps.evidence import gather_people
from hearthline.steps.task import STORED_DATA, sources_of
from hearthline.warehouse import builds, deliveries
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres, hold
from hearthline.warehouse.frames import Frames
from hearthline.workspace import WHOLE, FolderShelf, Workspace, scratch_folder, workspace


@contextmanager
def published_evidence(
    settings: Settings, pg: Postgres, build: Build, only: list[int] | None = None
) -> Iterator[tuple[Workspace, Evidence]]:
    hold(pg, STORED_DATA, shared=True)
    window = type(settings.window).model_validate(build.settings["window"])
    settings = settings.model_copy(update={"window": window})
    # A stale month's own sources may be gone, so it is given those that it would read now.
    served = builds.where(pg, "state = 'published' AND month <= %s", build.month)
    sources = replace(
        sources_of(build),
        deliveries={b.month: b.delivery_id for b in served},
        previous=served[-2].id if len(served) > 1 else None,
    )
    if deliveries.where(pg, "expired AND id = ANY(%s)", [*sources.within(window.months).values()]):
        raise Refusal(f"Retention has dropped events of {build.month:%Y-%m}. Choose a later month.")
    with scratch_folder(settings) as kept:
        shelf = FolderShelf(kept, Frames(pg))
        if sources != sources_of(build):
            with workspace(settings, shelf) as work:
                recount(work, sources, WHOLE, settings)
        with workspace(settings, shelf) as work:
            yield work, gather_people(work, sources, settings, only)

"""A build's evidence as arrays, gathered once where several tasks share a process."""

from dataclasses import replace

from hearthline.graph.gather import Evidence, gather
from hearthline.graph.services import without_services
from hearthline.graph.sources import Sources
from hearthline.settings import Settings
from hearthline.steps.task import Task
from hearthline.workspace import Workspace

_kept: dict[object, Evidence] = {}


def evidence_of(task: Task) -> Evidence:
    build = (task.settings.database_url, task.build.id, task.build.recipe)
    if build not in _kept:
        release()
        _kept[build] = gather_people(task.work, task.sources, task.settings)
    return _kept[build]


def release() -> None:
    _kept.clear()


def gather_people(
    work: Workspace, sources: Sources, settings: Settings, only: list[int] | None = None
) -> Evidence:
    """The evidence without the pairs of service numbers and bulk senders."""
    evidence = gather(work, sources, settings, only)
    window, services = without_services(evidence.window, settings.households)
    return replace(evidence, window=window, services=services)

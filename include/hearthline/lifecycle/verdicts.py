"""Store the outcomes of a build's checks, and refuse the month if one of them blocks it."""

from hearthline.lifecycle.task import Task, log
from hearthline.quality.data_docs import data_docs
from hearthline.quality.suite import Verdict
from hearthline.warehouse import acceptances, checks, documents
from hearthline.warehouse.connection import transaction


def enforce(task: Task, stage: str, verdict: Verdict) -> None:
    """Store the verdict of `delivery` or `results`, and refuse the month if a check blocks it."""
    pg, build = task.pg, task.build
    if build.is_trial:  # its outcomes are only shown, with its differences
        checks.save(pg, build.id, stage, acceptances.apply(pg, build.month, verdict.outcomes))
        return
    with transaction(pg):
        acceptances.bind(pg, build, verdict.outcomes)
        outcomes = acceptances.apply(pg, build.month, verdict.outcomes)
        checks.save(pg, build.id, stage, outcomes)
        pages = data_docs(stage, build.month, verdict.findings, checks.of_build(pg, build.id))
        documents.save(pg, build.id, pages)
    for outcome in outcomes:
        if not (outcome.passed or outcome.blocks):
            label = "Accepted" if outcome.accepted_because else "Warning"
            log.info("%s: %s: %s.", label, outcome.name, outcome.observed)
    checks.refuse_if_blocked(build.month, outcomes)

"""Estimate each line's and household's income, and fill their tables."""

import numpy as np

from hearthline.graph.sites import at_sites, find_sites
from hearthline.income.estimate import estimate
from hearthline.income.line_places import line_places
from hearthline.settings import Settings
from hearthline.steps.evidence import evidence_of, release
from hearthline.steps.task import computing
from hearthline.warehouse import builds, results

ROOMY_GB = 4  # from this memory setting on, the model fits two folds at a time


def infer_income(settings: Settings, build: int) -> None:
    with computing(settings, build, "infer_income") as task:
        evidence = evidence_of(task)
        members = task.work.read("members", build, "key", "line", "household_id")
        household = task.work.read("grouping", build, "household")["household"].to_numpy()
        frugal = settings.memory_gb < ROOMY_GB
        places = line_places(at_sites(evidence.window, find_sites(evidence.window)))
        found = estimate(
            evidence.window, evidence.clients, household, places, settings.income, frugal
        )
        release()
        one_member = np.empty(len(found.households), np.int64)
        one_member[household] = np.arange(len(household))
        ids = members["household_id"].take(one_member)
        tables = {
            "line_income": found.lines.append_column("line", members["line"]),
            "household_income": found.households.append_column("household_id", ids),
        }
        results.fill(settings, task.build, tables)
        task.work.write(
            "income_evidence", build, found.evidence.append_column("key", members["key"])
        )
        income = {
            name: getattr(found, name)
            for name in ("cut", "bands", "scores", "thresholds", "figures")
        }
        builds.add_figures(task.pg, build, income=income, income_notes=found.notes)

"""Check the build's results before anyone sees them."""

import numpy as np
import sqlalchemy as sa

from hearthline.graph.lookups import distinct, positions
from hearthline.lifecycle.task import computing
from hearthline.lifecycle.verdicts import enforce
from hearthline.quality.restatement import restated
from hearthline.quality.results import STAGE, Results, check_results
from hearthline.settings import Settings
from hearthline.summaries.published import read_keyed
from hearthline.warehouse import figures
from hearthline.warehouse.tables import graph, results


def validate_results(settings: Settings, build: int) -> None:
    with computing(settings, build, "validate_results") as task:
        pg, store, sources = task.pg, task.store, task.sources
        lines = store.read(graph.lines.scan(sources.build, only=["key", "months_gone"]))
        subscribers = lines["key"].to_numpy()[lines["months_gone"].to_numpy() == 0]
        members = read_keyed(store, results.household_members, sources.build, "is_head")["key"]
        housed = distinct(members.to_numpy())
        incomes = sa.select(sa.func.count()).select_from(
            results.line_income.partition(sources.build)
        )
        counts = figures.household_counts(pg, build)
        facts = Results(
            subscribers=len(subscribers),
            member_rows=len(members),
            distinct_members=len(housed),
            lines_without_household=np.count_nonzero(positions(subscribers, housed) < 0),
            income_rows=store.read(incomes)[0][0].as_py(),
            sizes=figures.household_sizes(pg, build),
            last_sizes=sources.previous and figures.household_sizes(pg, sources.previous.id),
            # A reset of activation dates makes every line a recycled one, and ends every ID.
            lines_compared=counts["lines_compared"] + counts["recycled"],
            lines_kept_id=counts["lines_kept_id"],
            notes=figures.notes(pg, build),
            restated=restated(pg, task.work, task.build),
        )
        enforce(task, STAGE, check_results(pg, task.build, facts, settings))

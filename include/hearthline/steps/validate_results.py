"""Check the build's results before anyone sees them."""

from hearthline.graph.sources import define_roster
from hearthline.quality.results import Results, check_results
from hearthline.settings import Settings
from hearthline.steps.judging import enforce
from hearthline.steps.task import computing
from hearthline.warehouse import builds, results


def validate_results(settings: Settings, build: int) -> None:
    with computing(settings, build, "validate_results") as task:
        pg, figures = task.pg, task.build.figures
        define_roster(task.work, task.sources)
        task.work.open("members", [build])
        subscribers, distinct, homeless = task.work.db.sql("""SELECT
            (SELECT count(*) FROM roster),
            (SELECT count(DISTINCT key) FROM members),
            (SELECT count(*) FROM roster
             ANTI JOIN (FROM members WHERE household_id NOTNULL) USING (key))
        """).fetchall()[0]
        last = builds.where(pg, "id = %s", task.build.previous_id)
        facts = Results(
            month=task.build.month,
            subscribers=subscribers,
            member_rows=results.count(pg, "household_members", build),
            distinct_members=distinct,
            lines_without_household=homeless,
            income_rows=results.count(pg, "line_income", build),
            sizes=figures["sizes"],
            last_sizes=last[0].figures["sizes"] if last else None,
            # A reset of activation dates makes every line a recycled one, and ends every ID.
            lines_compared=figures["identity"]["lines_compared"] + figures["recycled"],
            lines_kept_id=figures["identity"]["lines_kept_id"],
            notes=figures["household_notes"] + figures["income_notes"],
        )
        enforce(task, check_results(facts, settings.checks))

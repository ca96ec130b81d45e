"""The checks that judge a delivery before anything is computed from it."""

from collections.abc import Sequence

from hearthline.quality import files, people, traffic
from hearthline.quality.comparison import Comparison
from hearthline.quality.due import feeds_due
from hearthline.quality.profile import profile_delivery
from hearthline.quality.suite import Check, Verdict, checks_in, run_checks
from hearthline.quality.user_suites import run_user_checks
from hearthline.settings import Settings
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import builds, profiles
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres

STAGE = "delivery"
CHECKS = checks_in(vars(files), vars(traffic), vars(people))


def check_delivery(
    pg: Postgres,
    work: Workspace,
    build: Build,
    settings: Settings,
    checks: Sequence[Check] = CHECKS,
) -> Verdict:
    """Check the build's delivery, comparing it with the newest published month before it."""
    previous = next(reversed(builds.published_before(pg, build.month)), None)
    profile = profile_delivery(pg, work, build, previous, settings)
    profiles.save(pg, build.id, profile)
    due = feeds_due(settings, build.month, profile.last_delivered)
    facts = Comparison(profile, profiles.read(pg, previous) if previous else None, due)
    ours = run_checks(pg, build, STAGE, checks, facts, settings.checks)
    return ours + run_user_checks(pg, build, STAGE, settings.suites_folder)

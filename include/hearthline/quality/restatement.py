"""The check `restatement`: a published month must not change much just because a setting did."""

from collections.abc import Iterator

from hearthline.findings import Share
from hearthline.quality.chance import slack
from hearthline.quality.differences import Differences, compare_builds
from hearthline.quality.suite import Measure
from hearthline.settings.changes import changed_methods
from hearthline.settings.checks import CheckSettings
from hearthline.summaries.workspace import Workspace
from hearthline.warehouse import builds
from hearthline.warehouse.builds import Build
from hearthline.warehouse.connection import Postgres

FEW_LINES = 10  # this many lines may always change; chosen as about three homes
NO_SKILL_AUC = 0.5  # the AUC of random guessing


def restated(pg: Postgres, work: Workspace, build: Build) -> Differences | None:
    """How the build differs from the published one, if someone asked for it under other settings.

    A stale month that is recomputed automatically inherits the `request` of the build that it
    replaces, so it gives None.
    """
    for old in builds.where(pg, builds.IS_PUBLISHED, builds.c.id == build.replaces_id):
        if build.request != old.request and changed_methods(old.settings, build.settings):
            return compare_builds(pg, work, old, build)
    return None


def restatement_measures(found: Differences, limits: CheckSettings) -> Iterator[Measure]:
    # Naming the revision keeps an acceptance from covering a later restatement of the same size.
    since = f"against revision {found.revision} with a new {' and '.join(found.settings)}"
    for of, lines, share, happened in (
        ("ids", found.ids_changed, limits.max_ids_restated, "changed their ID"),
        ("categories", found.categories_lost, limits.max_categories_lost, "lost their category"),
    ):
        most = max(int(share * found.lines), FEW_LINES)
        observed = f"{Share(part=lines, whole=found.lines)} lines {happened} {since}"
        yield Measure(lines, observed, f"at most {most:,} that {happened}", high=most, of=of)

    before, after = found.before, found.after
    scores = []  # each with its margin of sampling error
    if before.auc is not None:
        auc = NO_SKILL_AUC if after.auc is None else after.auc
        scores.append(("auc", "income AUC", before.auc, auc, slack(before.auc, before.lines)))
    if before.held_out_f1 is not None and after.held_out_f1 is not None:
        f1 = before.held_out_f1
        room = f1 - (before.held_out_f1_low or f1)
        scores.append(("f1", "household F1", f1, after.held_out_f1, room))
    for of, name, old, new, room in scores:
        least = old - limits.max_score_drop - min(room, limits.max_score_drop)
        observed = f"{name} went from {old:.2f} to {new:.2f} {since}"
        yield Measure(new, observed, f"{name} of {least:.2f} or more", low=least, of=of)

"""The names that operators type to accept a check. Importing them leaves GX unloaded."""

from hearthline.findings import NEVER_ACCEPTED
from hearthline.quality import delivery, results
from hearthline.quality.user_suites import read_user_checks
from hearthline.settings import Settings

CHECK_NAMES = tuple(check.name for check in (*delivery.CHECKS, *results.CHECKS))
ACCEPTABLE_NAMES = tuple(name for name in CHECK_NAMES if name not in NEVER_ACCEPTED)


def acceptable_names(settings: Settings) -> list[str]:
    """Ours, and those of the user's suites."""
    return [*ACCEPTABLE_NAMES, *(check.name for check in read_user_checks(settings.suites_folder))]

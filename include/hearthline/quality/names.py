"""The checks' names, as `--accept` takes them. This module does not load Great Expectations."""

from hearthline.findings import NEVER_ACCEPTED
from hearthline.quality import delivery, results
from hearthline.quality.user_suites import read_user_checks
from hearthline.settings import Settings

CHECK_NAMES = tuple(check.name for check in (*delivery.CHECKS, *results.CHECKS))
ACCEPTABLE_NAMES = tuple(name for name in CHECK_NAMES if name not in NEVER_ACCEPTED)


def acceptable_names(settings: Settings) -> list[str]:
    """The names of the shipped checks that can be accepted, and of those in the user's suites."""
    return [*ACCEPTABLE_NAMES, *(check.name for check in read_user_checks(settings.suites_folder))]

"""The names that operators type to accept a check. Importing them leaves GX unloaded."""

from hearthline.findings import NEVER_ACCEPTED
from hearthline.quality import delivery, results

CHECK_NAMES = tuple(check.name for check in (*delivery.CHECKS, *results.CHECKS))
ACCEPTABLE_NAMES = tuple(name for name in CHECK_NAMES if name not in NEVER_ACCEPTED)

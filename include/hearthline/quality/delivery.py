"""The suite that judges a delivery before anything is computed from it."""

from hearthline.findings import Profile
from hearthline.quality import files, people, traffic
from hearthline.quality.comparison import Comparison
from hearthline.quality.suite import Verdict, checks_in, run_suite
from hearthline.settings.checks import CheckSettings

CHECKS = checks_in(vars(files), vars(traffic), vars(people))


def check_delivery(
    profile: Profile, last: Profile | None, settings: CheckSettings, documents: bool = True
) -> Verdict:
    """`last` is the profile of the newest published month before this one."""
    facts = Comparison(profile, last)
    return run_suite("delivery", profile.month, CHECKS, facts, settings, documents)

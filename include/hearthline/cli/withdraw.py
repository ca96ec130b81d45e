"""`hearthline withdraw`"""

from hearthline.cli.options import Home, Month
from hearthline.months import parse_month


def withdraw(month: Month, home: Home = None) -> None:
    """Unpublish a wrong month."""
    from hearthline.cli.session import existing_warehouse
    from hearthline.lifecycle import withdraw as step

    day = parse_month(month)
    with existing_warehouse() as settings:
        print(step.withdraw(settings, day))

"""`hearthline status`: list the months and their states."""

from hearthline.cli.options import Home
from hearthline.cli.tables import print_table, rounded


def status(home: Home = None) -> None:
    """Show each month's state, headline figures, failed checks and changes since publication."""
    from hearthline.cli.session import has_warehouse
    from hearthline.lifecycle.overview import month_states
    from hearthline.local.postgres import warehouse
    from hearthline.settings import load_settings

    settings, states = load_settings(), []
    if has_warehouse(settings):
        with warehouse(settings) as running:
            states = month_states(running)
    if not states:
        print(f"No month has been run in {settings.home}. Start with `hearthline run`.")
        return
    print_table(
        ["month", "state", "revision", "lines", "households", "IDs kept", "income AUC"],
        [
            [
                f"{s.month:%Y-%m}",
                s.state,
                s.revision,
                s.lines,
                s.households,
                rounded(s.ids_kept),
                rounded(s.income_auc),
            ]
            for s in states
        ],
    )
    for state in states:
        notes = [state.message.splitlines()[0]] if state.message else []
        if state.changes:
            notes.append(f"{state.changes} To apply that, run the month again.")
        for check in state.failures:
            effect = "blocks" if check.blocks else "warns"
            if check.accepted_because:
                effect = f"accepted: {check.accepted_because}"
            notes.append(f"{check.name} ({effect}): {check.observed}; expected {check.expected}.")
        if notes:
            print(f"\n{state.month:%Y-%m}", *notes, sep="\n  ")

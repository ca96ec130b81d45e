"""The words in which an export explains itself to the person whom it is about."""

ABOUT = [
    "This file holds what is stored about one phone line in the system that estimates households "
    "and income categories. It has the records that were delivered to the system, and what the "
    "system inferred from them. Inferences are estimates, and may be wrong.",
    "Each row has the `month` that it was stored for, and a `state`: `published` if that month's "
    "results are in use, `trial` if it comes from a test of other settings, and `not published` "
    "if it was refused, replaced, withdrawn or is unfinished. A record that was delivered twice "
    "is listed twice. Times are local, and `null` means that nothing is stored.",
    "What would identify other people is left out. Their numbers appear as `another line`, and "
    "that includes numbers that were inferred to be yours, since they may not be. Where they were "
    "during a call is not given. An ID that could lead to someone else is replaced by a label such "
    "as `household 1`. A household's income category is that of its best-off member, so it is "
    "given only for a household of one line.",
]
OTHER_HOLDERS = "This number has had another holder, whose records are left out."
BEFORE_ACTIVATION = (
    "Records from before this line was activated, and summaries that cover those days, are left "
    "out. The number may have been someone else's then."
)

# The columns that rows are sorted by, where they have them.
ORDER = ["month", "state", "started_at", "observed_at", "income_month"]

_PAIR_COUNTS = (
    "`out` is from this line and `in` is to it. `timed` counts calls of known length; `night`, "
    "`evening`, `work` and `weekend` count calls and texts at those times; `days` counts the days "
    "with any."
)
_PLACES = (
    "The dates on which the line used each antenna: at night (`nights`, dated by the evening), "
    "from 09:00 to 18:00 (`days`), and in between (`shoulder_hours`)."
)
_CALLS = (
    "`own_antenna` is the antenna that this line used, `duration_s` is in seconds, and `service` "
    "means that the other party was a service or withheld its number."
)

# Each table that can hold a line, in reading order: its title, and what its rows mean.
TABLES = {
    "opt_outs": (
        "Opt-out",
        "The line was listed as opted out in this month. `lifted` means that it has opted in "
        "again, and `matched` that a delivery had records of it, which were not stored.",
    ),
    "opted_out_persons": (
        "Opt-out of the line's user",
        "The line is left out because its user opted out. `person` is a digest of the operator's "
        "key for that user.",
    ),
    "hidden_lines": ("Hidden from analysts", "Since the opt-out, analysts see none of its rows."),
    "erased": ("Erasure", "A digest of the line keeps it out of later deliveries."),
    "opt_out": ("Opt-out lists", "The line's entries in the opt-out lists that were delivered."),
    "subscribers": (
        "Subscription",
        "The operator's record of the line. `machine` means a device that is not a phone, and "
        "`person` is a digest of the operator's key for its user. `passed_through` has any further "
        "columns that the operator added. A row of another line is listed if its account is named "
        "after this one.",
    ),
    "bank": (
        "Income and age from the bank",
        "The bank's figures for the client who gave it this number. With `is_deposit`, the amount "
        "is one of several payments in `income_month`.",
    ),
    "known_households": ("Survey", "The household that a survey or a register gave for the line."),
    "survey_pairs": (
        "The survey against the inferred household",
        "How many housemates the survey gives, how many were inferred, and how many are in both.",
    ),
    "corrections": (
        "Corrections",
        "The operator stated that the line does or does not live with another (`together`).",
    ),
    "household_members": (
        "Inferred household",
        "The household that the line was placed in, and the probability that this is right "
        "(`confidence`). Its head is its longest-standing line. Lines that are taken for one "
        "person's share a `person_id`. The other columns are copied from the subscription.",
    ),
    "households": (
        "About that household",
        "Its lines (`size`), persons (`people`), billing accounts, payers (accounts and prepaid "
        "lines), and expected residents on other networks (`people_elsewhere`); the antenna and "
        "mast where it spends its nights; the month in which it was first found; and a number for "
        "its wider circle of contacts (`community`). `lineage_id` is its first ID.",
    ),
    "household_events": (
        "Changes of household",
        "What happened to the line or its household since the month before. `renumbered` means "
        "that a person was taken to have changed from `previous_line` to `line`.",
    ),
    "household_ties": (
        "Ties within the household",
        "The strength of each tie to a housemate (`weight`), their calls and texts, the nights "
        "that both spent at one antenna, and whether they share an account.",
    ),
    "id_changes": ("Changes of household ID", "The ID changed when the month was computed again."),
    "line_income": (
        "Income category",
        "`category` is high or low, and `band` runs from 1 (lowest) to 5. `p_high` is the "
        "probability of a high income, and `p_lower` a cautious estimate of it. `source` says "
        "whether this is the bank's figure or was inferred.",
    ),
    "household_income": ("The household's income category", "The same, for the household."),
    "income_evidence": (
        "Why that income category",
        "The numbers of the line's contacts, of bank clients among them and of housemates. Each "
        "`lean` is how far its contacts, its places or its own habits point to a high income "
        "(above 0) or a low one. `over_inferred_link` means that it is the bank's figure for "
        "another line that was taken to be the same person's. That line may be someone else's, so "
        "the figure is withheld.",
    ),
    "persons": (
        "Links between one person's lines",
        "The line's entry in the register of second SIMs and changed numbers. `stated` is a digest "
        "of the operator's key for its user, and `chain` joins a number to those that followed it.",
    ),
    "line_places": (
        "Inferred home and daytime places",
        "Where the line seems to live, internal numbers for its masts by night and by day, and how "
        "many masts it used.",
    ),
    "links": (
        "Why it does or doesn't live with other lines",
        "The probability that the line lives with another. The other columns show how much each "
        "kind of evidence spoke for that (above 0) or against it.",
    ),
    "cdr": ("Calls and texts", f"One row for each record. {_CALLS}"),
    "locations": ("Sightings", "The times at which the line was seen at an antenna."),
    "monthly_pairs": ("Contacts in each month", f"One row for each contact. {_PAIR_COUNTS}"),
    "monthly_places": ("Places in each month", _PLACES),
    "edges": (
        "Contacts over recent months",
        f"{_PAIR_COUNTS} `recent` counts the calls and texts of the last month.",
    ),
    "stray_calls": (
        "Calls and texts near or outside the month's ends",
        f"Working copies of some of the calls and texts. {_CALLS}",
    ),
    "stray_sightings": (
        "Sightings near or outside the month's ends",
        "Working copies of some of the sightings.",
    ),
    "groups": ("Working copy of the household", "`household` is an internal number for it."),
    "ties": ("Working copy of the ties", "As in the ties within the household."),
    "lines": (
        "Working copy of the subscription",
        "`months_gone` counts the months since the line was last a subscriber.",
    ),
    "numbers": (
        "The number's history",
        "When it was activated, since when its holder has had it if it had another before, and the "
        "last month in which it was a subscriber.",
    ),
    "founders": ("Household IDs made from the line", "How many it has been the first head of."),
    "left_out": (
        "Left out of the computation",
        "The line's records did not count, because it had opted out or is a `machine`.",
    ),
}


def describe(table: str) -> tuple[str, str]:
    """A table's title and meaning. One that nobody has described is exported all the same."""
    return TABLES.get(table, (table, "The line's rows in this table."))

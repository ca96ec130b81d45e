"""The sentences that open the report: the month's size, what changed, and how income is spread."""

from hearthline.findings import SMALLEST_GROUP
from hearthline.report.data import ReportData
from hearthline.report.groups import income_share, people, percent


def sentences(data: ReportData) -> dict[str, str]:
    """A short paragraph under each heading."""
    return {"Homes": _size(data), "Changes": _changes(data), "Income": _income(data)}


def _size(data: ReportData) -> str:
    if data.lines < SMALLEST_GROUP:
        return "There are too few subscriber lines to describe."
    text = (
        f"The {data.lines:,} subscriber lines belong to {people(data.total('people'))} people, "
        f"who live in {people(data.homes)} homes."
    )
    if share := percent(data.homes - data.sizes.get(1, 0), data.homes):
        text += f" {share.capitalize()} of the homes have more than one line."
    return text


def _changes(data: ReportData) -> str:
    if len(data.history) < 2:
        return "This is the first month, so there is nothing to compare it with yet."
    before, now = data.history[-2:]
    gain = now["households"] - before["households"]
    homes = f"{abs(gain):,} {'more' if gain > 0 else 'fewer'} home{'s' * (abs(gain) > 1)} than"
    new, lost = (people(now["changes"].get(name, 0)) for name in ("new_lines", "cancelled_lines"))
    text = (
        f"There {'is' if abs(gain) == 1 else 'are'} {homes if gain else 'as many homes as'} in "
        f"{before['month']:%B %Y}. {new.capitalize()} lines are new, and {lost} were cancelled."
    )
    if now["lines_compared"] >= SMALLEST_GROUP:
        kept = now["lines_kept_id"] / now["lines_compared"]
        text += f" Of the lines that stayed, {kept:.1%} kept their household ID."
    return text


def _income(data: ReportData) -> str:
    if not data.income_is_estimated:
        text = "No income was estimated this month"
        if not data.lines_with_income:
            return f"{text}, so no line or home has an income category."
        return (
            f"{text}. Only the {people(data.lines_with_income)} lines that the bank itself "
            "reports have an income category."
        )
    if data.lines_with_income < SMALLEST_GROUP:
        return "Too few lines have an income category to describe."
    meaning = (
        "the upper half of the bank's clients" if data.cut_is_median else "at least your income.cut"
    )
    text = f"About {income_share(data.share_high)} of lines have a high income (meaning {meaning})"
    areas = [row for row in data.areas if row["area"] and row["share_high"] is not None]
    if len({row["share_high"] for row in areas}) > 1:
        low, high = (
            f"{income_share(row['share_high'])} in {row['area']}"
            for row in (pick(areas, key=lambda row: row["share_high"]) for pick in (min, max))
        )
        text += f", from {low} to {high}"
    high_homes = data.total("homes_high")
    known_homes = high_homes + data.total("homes_low")
    if known_homes < SMALLEST_GROUP:
        return f"{text}."
    return (
        f"{text}. Of the homes, {income_share(high_homes / known_homes)} have at least one "
        "member with a high income."
    )

"""Charts of the delivered records, by day and by hour."""

from matplotlib.axes import Axes

from hearthline.findings import Profile
from hearthline.report.drawing import TEAL, Picture, count_axis, picture


def pictures(profile: Profile | None) -> list[Picture]:
    daily = {feed: days for feed, days in profile.daily.items() if any(days)} if profile else {}
    hours = profile.hours if profile and any(profile.hours) else []
    return [
        picture("Records by day", "A day with no records points to a missing file.", _days, daily),
        picture(
            "Calls and texts by hour",
            "If night is not quietest, check the time zone.",
            _hours,
            hours,
        ),
    ]


def _days(axes: Axes, daily: dict[str, list[int]]) -> None:
    for feed, days in daily.items():
        axes.plot(range(1, len(days) + 1), days, label=feed)
    axes.set(xlabel="day of the month", xticks=[1, 8, 15, 22, 28])
    axes.set_ylim(top=1.25 * max(map(max, daily.values())))
    count_axis(axes, "records")
    axes.legend(ncols=2, loc="upper right")


def _hours(axes: Axes, hours: list[int]) -> None:
    axes.stairs(hours, fill=True, color=TEAL)
    axes.set(xlabel="local time", xticks=range(0, 25, 6))
    count_axis(axes, "records")

"""When the monthly DAG runs, which months a backfill covers, and what their runs are called."""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable

# The world's time zones run from UTC-12 to UTC+14.
FURTHEST_WEST = timedelta(hours=12)
FURTHEST_EAST = timedelta(hours=14)


class MonthlyTimetable(CronDataIntervalTimetable):
    """One run for each month in UTC, once it has ended. Its logical date is the month's start."""

    def __init__(self, cron: str = "0 0 1 * *", timezone: Any = "UTC") -> None:
        super().__init__(cron, timezone)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        is_backfill = restriction.catchup and restriction.latest is not None
        info = super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval,
            restriction=_in_any_zone(restriction) if is_backfill else restriction,
        )
        month = info and info.data_interval
        if info and month and is_backfill and month.end < datetime.now(UTC):
            # Airflow names a backfill's run after this time. The 15th is in the month everywhere.
            return info._replace(run_after=month.start.replace(day=15))
        return info

    def generate_run_id(
        self, *, run_type: Any, data_interval: DataInterval | None, **others: Any
    ) -> str:
        if run_type == "scheduled" and data_interval:
            return f"scheduled__{data_interval.start:%Y-%m}"
        return super().generate_run_id(run_type=run_type, data_interval=data_interval, **others)


def _in_any_zone(dates: TimeRestriction) -> TimeRestriction:
    """The UI sends dates in the browser's zone. Take the 1st of a month there as the 1st in UTC."""
    earliest, latest = (end and end.in_timezone("UTC") for end in (dates.earliest, dates.latest))
    # 23:59 on a month's last day is no zone's midnight, and so doesn't reach the next month.
    if latest and latest.minute % 15 == latest.second == 0:
        latest += FURTHEST_EAST
    return dates._replace(earliest=earliest and earliest - FURTHEST_WEST, latest=latest)

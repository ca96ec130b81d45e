"""The [checks] settings: the limits at which checks fail. docs/checks.md describes each one.

The defaults are chosen values. For a small month, `quality.chance` widens them by a margin of
sampling error.
"""

from pathlib import Path

from pydantic import Field

from hearthline.errors import Refusal
from hearthline.settings.section import Section


class CheckSettings(Section):
    max_rejected_share: float = Field(0.05, ge=0, le=1)
    max_other_month_share: float = Field(0.3, ge=0, le=1)
    max_late_share: float = Field(0.05, ge=0, le=1)
    min_day_share: float = Field(0.2, gt=0, lt=1)
    quiet_before_hour: int = Field(7, ge=1, le=23)
    max_rhythm_change: float = Field(0.1, ge=0, le=1)
    max_volume_factor: float = Field(1.5, gt=1)
    max_subscriber_change: float = Field(0.15, ge=0)
    min_subscribers_stayed: float = Field(0.8, ge=0, le=1)
    min_match_share: float = Field(0.1, ge=0, le=1)
    max_match_drop: float = Field(0.1, ge=0, le=1)
    max_stranger_share: float = Field(0.2, ge=0, le=1)
    max_column_drop: float = Field(0.3, ge=0, le=1)
    max_income_factor: float = Field(3, gt=1)
    max_income_leap_share: float = Field(0.05, ge=0, le=1)
    min_income_correlation: float = Field(0.5, ge=0, lt=1)
    max_reactivated_share: float = Field(0.05, ge=0, le=1)
    max_located_strangers: float = Field(0.8, ge=0, le=1)
    max_service_rise: float = Field(0.3, ge=0, le=1)
    max_unlisted_share: float = Field(0.05, ge=0, le=1)
    max_antenna_drop: float = Field(0.1, ge=0, le=1)
    max_household_size: int = Field(100, ge=1)
    large_household: int = Field(20, ge=1)
    max_large_share: float = Field(0.5, ge=0, le=1)
    max_mean_size: float = Field(6, ge=1)
    max_size_factor: float = Field(1.5, gt=1)
    min_ids_kept: float = Field(0.6, ge=0, le=1)
    # The limits of the check `restatement`. They are chosen to be well below the effect of one
    # harmful change of method, which changed 18% of the IDs and lowered the AUC by 0.13.
    max_ids_restated: float = Field(0.05, ge=0, le=1)
    max_categories_lost: float = Field(0.2, ge=0, le=1)
    max_score_drop: float = Field(0.05, ge=0, le=1)
    opt_outs_applied_upstream: bool = False


def suite_files(folder: Path) -> dict[str, bytes]:
    """The content of each of the user's suites, by the name of its file.

    A misnamed suite, like `bank.json.txt`, is listed too, so that it is refused and not ignored.
    """
    endings = (".json", ".json.txt", ".yaml", ".yml")
    try:
        return {
            path.name: path.read_bytes()
            for path in (sorted(folder.iterdir()) if folder.exists() else [])
            if path.name.lower().endswith(endings) and not path.name.startswith(".")
        }
    except OSError as error:
        raise Refusal(f"Cannot read the suite {error.filename}: {error.strerror}.") from None

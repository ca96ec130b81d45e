"""The [income] settings. docs/income.md describes each one."""

from itertools import pairwise
from typing import Literal

from pydantic import Field, field_validator

from hearthline.settings.section import Section


class IncomeSettings(Section):
    method: Literal["learned", "bayes"] = "learned"
    hide_clients: bool = False

    # Amounts, in the bank's currency. Unset, they are the median, the quintiles and "above 0".
    cut: float | None = Field(None, gt=0)
    bands: list[float] | None = Field(None, min_length=4, max_length=4)
    floor: float | None = Field(None, gt=0)

    # Which bank clients the models learn from.
    min_calls: int = Field(6, ge=0)
    drop_top: float = Field(0.01, ge=0, lt=0.5)

    # When a month publishes no estimates.
    min_labels: int = Field(50, ge=20)
    min_auc: float = Field(0.6, ge=0.5, lt=1)

    # The thresholds that turn a score into a category.
    threshold: float = Field(0.5, gt=0, lt=1)
    recall_threshold: float = Field(0.25, gt=0, lt=1)
    tau: float = Field(0.4, gt=0, lt=1)

    # The Bayesian score.
    count: Literal["calls", "contacts", "texts", "minutes"] = "calls"
    direction: Literal["out", "in", "both"] = "out"
    percentile: float = Field(5, gt=0, lt=100)

    # For `hearthline compare`.
    feature_share: float = Field(0.75, ge=0.1, le=0.9)
    compare_lines: int = Field(5000, ge=100)

    @field_validator("bands")
    @classmethod
    def _rising(cls, bands: list[float] | None) -> list[float] | None:
        if bands and any(low >= high for low, high in pairwise([0, *bands])):
            raise ValueError("give four amounts above 0, each larger than the one before")
        return bands

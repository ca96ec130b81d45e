"""The [households] settings. docs/households.md describes each one.

The defaults of `learned` are chosen values, checked through the accuracy on that page. The weights
and the limits from `kappa` on are the published values of the `ties` method.
"""

from typing import Literal

from pydantic import Field

from hearthline.settings.section import Section


class HouseholdSettings(Section):
    method: Literal["learned", "ties", "location"] = "learned"
    min_jaccard: float = Field(0.5, gt=0, le=1)
    resolution: float = Field(1.0, gt=0)
    service_contacts: int = Field(20, ge=2)

    # `learned`
    min_probability: float = Field(0.42, gt=0.05, lt=1)
    largest_home: int = Field(12, ge=2, le=50)

    # `ties` and `location`
    small_group: int = Field(100, ge=2, le=1000)
    weight_calls: float = Field(0.6, ge=0)
    weight_nights: float = Field(0.6, ge=0)
    weight_account: float = Field(0.5, ge=0)
    weight_calls_nights: float = Field(1.2, ge=0)
    weight_nights_account: float = Field(0.8, ge=0)
    weight_calls_account: float = Field(0.6, ge=0)
    kappa: float = Field(25, gt=0)
    min_nights: int = Field(3, ge=1)
    tau: float = Field(1.9, gt=0)
    min_side: int = Field(2, ge=1)
    max_size: int = Field(6, ge=1)

"""The [window] settings: which records a month is computed from."""

from pydantic import Field

from hearthline.settings.section import Section


class WindowSettings(Section):
    # The days of a window are stored as the bits of two 64-bit words, so four months is the most.
    months: int = Field(3, ge=1, le=4)
    bank_months: int = Field(6, ge=1, le=24)
    night_starts: int = Field(22, ge=18, le=23)
    night_ends: int = Field(6, ge=1, le=9)
    leg_seconds: int = Field(10, ge=0, le=300)

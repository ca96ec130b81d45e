"""The [households] settings."""

from hearthline.settings.section import Section


class HouseholdSettings(Section):
    pass

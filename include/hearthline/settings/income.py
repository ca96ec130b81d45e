"""The [income] settings."""

from hearthline.settings.section import Section


class IncomeSettings(Section):
    pass

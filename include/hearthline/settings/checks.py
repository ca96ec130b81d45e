"""The [checks] settings."""

from hearthline.settings.section import Section


class CheckSettings(Section):
    pass

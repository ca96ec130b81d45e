"""The [alerts] settings."""

from hearthline.settings.section import Section


class AlertSettings(Section):
    pass

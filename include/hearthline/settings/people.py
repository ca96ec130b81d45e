"""The [people] settings. docs/people.md describes them."""

from hearthline.settings.section import Section


class PeopleSettings(Section):
    # Whether to link second SIMs and changed numbers that the feed's `person` doesn't state.
    infer: bool = True

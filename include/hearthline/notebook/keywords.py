"""Settings from keyword arguments alone. No settings file or environment variable is read."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_settings import PydanticBaseSettingsSource

from hearthline.errors import Refusal
from hearthline.settings import Settings

_TOP_LEVEL = (
    "timezone", "identifiers", "hash_key", "phone_region", "pass_through", "feeds", "layouts",
    "memory_gb",
)  # fmt: skip
_SECTIONS = ("households", "income", "people", "window")


class _KeywordSettings(Settings):
    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, _class: type, init_settings: PydanticBaseSettingsSource, **_others: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def settings_from(keywords: Mapping[str, Any], own_section: str) -> Settings:
    """A setting is given as `income={"cut": 300}`, as `income__cut=300` or as `cut=300`.

    A bare name that two sections share, like `method`, means the one in `own_section`. Nothing is
    stored, so lines are kept as they are unless `identifiers` says otherwise.
    """
    full_names: dict[str, list[str]] = {name: [name] for name in (*_TOP_LEVEL, *_SECTIONS)}
    for section in (own_section, *_SECTIONS):
        for name in type(Settings.model_fields[section].default).model_fields:
            full_names.setdefault(name, [section, name])
    values: dict[str, Any] = {"identifiers": "opaque", "settle_seconds": 0}
    for keyword, value in keywords.items():
        first, *rest = re.split(r"__|\.", keyword)
        if first not in full_names:
            raise Refusal(_describe_unknown(first, list(full_names)))
        for name in reversed([*full_names[first], *rest]):
            value = {name: value}
        values = _merged(values, value)
    try:
        settings = _KeywordSettings(**values)
    except ValidationError as error:
        raise Refusal(_describe_invalid(error)) from None
    # The frames that are returned have no passed-through columns: users have them already.
    return settings.model_copy(update={"pass_through": Settings.model_construct().pass_through})


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{name: _merged(old.get(name), value) for name, value in new.items()}}


def _describe_unknown(name: str, known: list[str]) -> str:
    if name in Settings.model_fields:
        return f"The setting {name} is for the DAG, and has no effect on frames. Leave it out."
    guesses = get_close_matches(name, known, 1)
    hint = f"Did you mean {guesses[0]}?" if guesses else "See docs/settings.md for their names."
    return f"There is no setting {name}. {hint}"


def _describe_invalid(error: ValidationError) -> str:
    """Name each bad setting without its value, which may be a secret."""
    faults = []
    for fault in error.errors(include_input=False):
        name = ".".join(map(str, fault["loc"]))
        problem = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append((f"{name}: " if name else "") + problem.removeprefix("Value error, "))
    return f"Bad setting {'; '.join(faults)}."

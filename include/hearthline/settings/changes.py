"""The settings that a build stored, and changes to them such as `households.method=ties`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hearthline.errors import BadRequest, Refusal
from hearthline.settings import Settings
from hearthline.settings.feeds import ReadingSettings
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.settings.people import PeopleSettings
from hearthline.settings.section import Section
from hearthline.settings.window import WindowSettings

Stored = Mapping[str, Any]  # what `Settings.of_results` returned, in this version or an earlier one

# The sections that a trial may change. The others also decide how a delivery is loaded.
TRIAL_SECTIONS: dict[str, type[Section]] = {
    "households": HouseholdSettings,
    "income": IncomeSettings,
}
METHOD_SECTIONS: dict[str, type[Section]] = {
    "window": WindowSettings,
    "people": PeopleSettings,
    **TRIAL_SECTIONS,
}
TRIAL_KEYS = [f"{name}.{key}" for name, kind in TRIAL_SECTIONS.items() for key in kind.model_fields]


def with_stored(settings: Settings, stored: Stored) -> Settings:
    """Return `settings`, with those that affect results replaced by a build's stored ones."""
    try:
        # The hash key is never stored, and no task needs it once the delivery is loaded.
        reading = dict(_parse(ReadingSettings, {**stored, "hash_key": "unused"}))
    except ValidationError:
        raise Refusal(
            "The month was loaded under settings that this version refuses. Run it again first."
        ) from None
    reading["hash_key"] = settings.hash_key
    methods = {name: _parse(kind, stored.get(name, {})) for name, kind in METHOD_SECTIONS.items()}
    return settings.model_copy(update=reading | methods)


def with_changes(settings: Settings, changes: Iterable[str]) -> Settings:
    """Apply changes written as `KEY=VALUE`, or refuse by naming the one at fault."""
    values = {name: dict(getattr(settings, name)) for name in TRIAL_SECTIONS}
    for change in changes:
        section, key, value = _split(change)
        values[section][key] = value
    sections = {}
    for name, kind in TRIAL_SECTIONS.items():
        try:
            sections[name] = kind.model_validate(values[name])
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            problem = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            raise BadRequest(f"Bad value for {name}.{fault['loc'][0]}: {problem}.") from None
    return settings.model_copy(update=sections)


def changed_settings(before: Stored, after: Stored) -> dict[str, tuple[Any, Any]]:
    """The old and new value of each setting that differs, by a key such as `income.cut`."""
    changed: dict[str, tuple[Any, Any]] = {}
    for name in sorted({*after, "expectations"}):
        old, new = _as_of_today(name, before), _as_of_today(name, after)
        if isinstance(old, dict) and isinstance(new, dict):
            changed |= {f"{name}.{key}": (old.get(key), new.get(key)) for key in sorted(old | new)}
        else:
            changed[name] = old, new
    return {key: (old, new) for key, (old, new) in changed.items() if old != new}


def changed_methods(before: Stored, after: Stored) -> dict[str, tuple[Any, Any]]:
    """Like `changed_settings`, but only for the methods' settings and the time zone.

    How files are read is left out, because a correction may come in another layout.
    """
    counted = {*METHOD_SECTIONS, "timezone"}
    changed = changed_settings(before, after)
    return {key: values for key, values in changed.items() if key.split(".")[0] in counted}


def _as_of_today(name: str, stored: Stored) -> Any:
    """A stored setting, with the defaults of what later versions of hearthline have added."""
    if name in METHOD_SECTIONS:
        return _parse(METHOD_SECTIONS[name], stored.get(name, {})).model_dump(mode="json")
    field = Settings.model_fields.get(name)
    if not (field and field.annotation):
        return stored.get(name)
    adapter: TypeAdapter[Any] = TypeAdapter(field.annotation)
    try:
        value = stored.get(name, field.get_default(call_default_factory=True))
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError:
        return stored[name]


def _parse(kind: type[Section], stored: Stored) -> Section:
    """A setting that was added after these were stored takes its default."""
    return kind.model_validate({key: stored[key] for key in kind.model_fields if key in stored})


def _split(change: str) -> tuple[str, str, Any]:
    name, _, text = (part.strip() for part in change.partition("="))
    if not (name and text):
        raise BadRequest("Write each setting as KEY=VALUE, such as households.method=ties.")
    section, _, key = name.partition(".")
    if name not in TRIAL_KEYS:
        similar = get_close_matches(name.lower(), TRIAL_KEYS, 1, cutoff=0.8)
        similar = similar or [each for each in TRIAL_KEYS if each.endswith(f".{name}")]
        advice = f"Did you mean {' or '.join(similar)}?" if similar else "See docs/settings.md."
        if section in TRIAL_SECTIONS:
            raise BadRequest(f"There is no setting {name}. {advice}")
        raise BadRequest(
            f"A trial cannot set {name}: it takes only households.* and income.* keys. {advice}"
        )
    if text == "null" or text.startswith(("[", '"')):
        with suppress(ValueError):
            return section, key, json.loads(text)
    return section, key, text  # pydantic reads numbers and booleans from text

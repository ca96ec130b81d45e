"""Settings, from the environment and from `hearthline.toml` in the home folder."""

import hashlib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from hearthline.errors import Refusal
from hearthline.settings.alerts import AlertSettings
from hearthline.settings.checks import CheckSettings, suite_files
from hearthline.settings.feeds import ReadingSettings
from hearthline.settings.households import HouseholdSettings
from hearthline.settings.income import IncomeSettings
from hearthline.settings.people import PeopleSettings
from hearthline.settings.window import WindowSettings

PREFIX = "HEARTHLINE_"
# What Kubernetes sets in every pod for a service named hearthline, or hearthline-something.
_SERVICE_LINK = re.compile(r"_(SERVICE_(HOST|PORT(_\w+)?)|PORT(_\d+_(TCP|UDP|SCTP)(_\w+)?)?)$")


class Settings(BaseSettings, ReadingSettings):
    """All of hearthline's settings, which docs/settings.md describes. See `load_settings`."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    home: Path = Path(".hearthline")
    database_url: SecretStr | None = None
    inbox: Path = Path("inbox")
    shards: int = Field(1, ge=1, le=256)
    memory_gb: float = Field(4, ge=0.5)
    retention_months: int | None = Field(None, ge=1)
    settle_minutes: float = Field(15, ge=0)
    window: WindowSettings = WindowSettings()
    people: PeopleSettings = PeopleSettings()
    households: HouseholdSettings = HouseholdSettings()
    income: IncomeSettings = IncomeSettings()
    checks: CheckSettings = CheckSettings()
    alerts: AlertSettings = AlertSettings()

    @model_validator(mode="after")
    def _retention_spares_the_window(self) -> Self:
        if self.retention_months and self.retention_months < self.window.months:
            raise ValueError(f"retention_months: must be at least {self.window.months}, the window")
        return self

    def of_reading(self) -> dict[str, Any]:
        """The settings that decide what a delivery stores, less the hash key."""
        return self.model_dump(
            mode="json", include={*ReadingSettings.model_fields, "window"} - {"hash_key"}
        )

    def of_results(self) -> dict[str, Any]:
        """The settings that decide what a month publishes."""
        methods = {"people", "households", "income"}
        values = self.of_reading() | self.model_dump(mode="json", include=methods)
        suites = suite_files(self.suites_folder)
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in suites.items()}
        return values | ({"expectations": digests} if digests else {})

    @property
    def suites_folder(self) -> Path:
        return self.home / "expectations"

    def infers_people(self) -> bool:
        """Whether to infer which lines are one person. Only the `learned` household method does."""
        return self.people.infer and self.households.method == "learned"

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The environment wins over the file, whose values arrive as arguments."""
        return env_settings, init_settings


def load_settings(**secrets: Any) -> Settings:
    """Read the settings, or refuse by naming the one at fault. `home` and `inbox` are absolute.

    `secrets` override the file, and the environment overrides both.
    """
    home = Path(os.environ.get(f"{PREFIX}HOME") or ".hearthline").expanduser().resolve()
    _refuse_unknown_variables()
    values = _read_file(home / "hearthline.toml")
    for name, secret in secrets.items():
        values[name] = {**values.get(name, {}), **secret} if isinstance(secret, dict) else secret
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise Refusal(_describe(error, home)) from None
    except SettingsError as error:
        raise Refusal(f'Bad setting: {error}. Write a list as JSON, like ["a", "b"].') from None
    base = Path.cwd() if os.environ.get(f"{PREFIX}INBOX") else home
    inbox = (base / settings.inbox.expanduser()).resolve()
    return settings.model_copy(update={"home": home, "inbox": inbox})


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise Refusal(f"Cannot read {path}: {error}. Mend the file, saved as UTF-8.") from None


def _refuse_unknown_variables() -> None:
    # pydantic-settings ignores a top-level variable that it does not know.
    for name in os.environ:
        key = name.upper().removeprefix(PREFIX).split("__")[0].lower()
        is_ours = name.upper().startswith(PREFIX) and not _SERVICE_LINK.search(name)
        if is_ours and key not in Settings.model_fields:
            raise Refusal(f"Unknown setting {name}. Unset it, or see docs/settings.md for names.")


def _describe(error: ValidationError, home: Path) -> str:
    """Name each bad setting without its value, which may be a secret."""
    faults = []
    for fault in error.errors(include_input=False):
        path = [str(part) for part in fault["loc"]]
        problem = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        name = f"{'.'.join(path)} ({PREFIX}{'__'.join(path).upper()}): " if path else ""
        faults.append(name + problem.removeprefix("Value error, "))
    return (
        f"Bad setting {'; '.join(faults)}. "
        f"Mend it in the environment or in {home / 'hearthline.toml'}."
    )

"""Fixtures that every folder of tests may use."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The data sets to measure on, which are not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared/data is absent")
    return SHARED


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.startswith("HEARTHLINE_"):
            monkeypatch.delenv(name)

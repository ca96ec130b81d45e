"""A small generated town, and a warehouse in which its first three months ran in order."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

from hearthline.simulate import CITIES, write_city
from tests.deliveries import FEB, JAN, MAR, changed, run, tables


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    write_city(folder, replace(CITIES["tidy"], homes=300, calls=15, sightings=15), JAN, 4)
    return folder


@pytest.fixture(scope="session")
def _clean(town, new_settings):
    settings = changed(new_settings(), pass_through=["broadband"])
    shutil.copytree(town / "inbox", settings.inbox)
    run(settings, JAN, FEB)
    run(settings, MAR, draw=True)
    return settings


@pytest.fixture(scope="session")
def clean_tables(_clean):
    return tables(_clean)


@pytest.fixture
def fresh(town, settings):
    """An empty warehouse, with the town's deliveries in its inbox."""
    shutil.copytree(town / "inbox", settings.inbox)
    return changed(settings, pass_through=["broadband"])


@pytest.fixture
def published(town, _clean, new_settings):
    """January to March are published, and April's delivery is in the inbox."""
    settings = changed(new_settings(copy=_clean), pass_through=["broadband"])
    shutil.copytree(town / "inbox", settings.inbox)
    return settings


@pytest.fixture
def edit():
    """Rewrite a delivered file through a function of its rows, all text."""

    def edit(settings, name, change):
        path = settings.inbox / name
        change(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False)

    return edit

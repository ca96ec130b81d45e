import pytest

from hearthline.errors import Refusal
from hearthline.settings import load_settings


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEARTHLINE_HOME", str(tmp_path))
    return tmp_path


def test_the_environment_wins_over_the_file_key_by_key(home, monkeypatch):
    (home / "hearthline.toml").write_text('\ufeffinbox = "drop"\n[income]\ncut = 300\nfloor = 54\n')
    monkeypatch.setenv("HEARTHLINE_INCOME__CUT", "340")
    monkeypatch.setenv("HEARTHLINE_INCOME__BANDS", "[135,405,1080,2700]")
    settings = load_settings()
    assert (settings.income.cut, settings.income.floor) == (340, 54)
    assert list(settings.income.bands) == [135, 405, 1080, 2700]
    assert settings.inbox == home / "drop"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HEARTHLINE_TIMEZOEN", "s3cret"),
        ("HEARTHLINE_INCOME__CUTT", "s3cret"),
        ("HEARTHLINE_INCOME__CUT", "s3cret"),
        ("HEARTHLINE_HOUSEHOLDS__METHOD", "s3cret"),
        ("HEARTHLINE_SHARDS", "0"),
        ("HEARTHLINE_ALERTS__URLS", '["nonsense://me:s3cret@x"]'),
    ],
)
def test_a_bad_variable_is_refused_by_name_and_not_by_value(home, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(Refusal, match=name) as caught:
        load_settings()
    assert "s3cret" not in str(caught.value)


def test_the_variables_of_a_kubernetes_service_are_not_settings(home, monkeypatch):
    clean = load_settings()
    for name in ("SERVICE_HOST", "SERVICE_PORT_UI", "PORT", "PORT_80_TCP_ADDR", "DB_SERVICE_PORT"):
        monkeypatch.setenv(f"HEARTHLINE_{name}", "80")
    assert load_settings() == clean


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("shard = 2", "shard"),
        ("[income]\ncutt = 1", "income.cutt"),
        ("retention_months = 2", "retention_months"),
        ("shards = = 2", "hearthline.toml"),
    ],
)
def test_a_bad_file_is_refused_by_name(home, text, named):
    (home / "hearthline.toml").write_text(text)
    with pytest.raises(Refusal, match=named):
        load_settings()

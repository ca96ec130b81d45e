import pandas as pd
import pytest

from hearthline.cli.simulate import CITY_HELP, simulate
from hearthline.errors import Refusal
from hearthline.simulate import CITIES


def test_it_writes_the_months_and_says_how_to_run_them(tmp_path, capsys):
    simulate(tmp_path / "my city", homes=20, months=2, first="2025-12")
    assert sorted(path.stem for path in tmp_path.glob("*/truth/*")) == ["2025-12", "2026-01"]
    assert f"run 2025-12 2026-01 --inbox '{tmp_path}/my city/inbox'" in capsys.readouterr().out


def test_every_city_is_named_in_the_help_and_the_refusal(tmp_path):
    with pytest.raises(Refusal, match="no city called 'village'") as refusal:
        simulate(tmp_path, city="village")
    assert all(name in CITY_HELP and name in str(refusal.value) for name in CITIES)


def test_set_changes_options_of_every_type(tmp_path):
    options = ["sectors=3", "antennas-feed = false", "market_share=0.5", "homes=10"]
    simulate(tmp_path, city="tidy", months=1, options=options)
    assert not list(tmp_path.rglob("antennas.csv"))
    assert pd.read_csv(tmp_path / "truth/2026-01.csv")["household"].nunique() == 10
    assert pd.read_csv(tmp_path / "inbox/2026-01/cdr.csv")["antenna"].nunique() > 4


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("radio", "NAME=VALUE"),
        ("second_sim=0.2", "Did you mean second_sims"),
        ("zzz=1", "no option called 'zzz'"),
        ("sectors=2.5", "sectors cannot be '2.5'"),
        ("radio=maybe", "radio cannot be 'maybe'"),
        ("second_sims=20", "second_sims must be from 0 to 1"),
        ("calls=nan", "calls must be from"),
    ],
)
def test_a_bad_option_is_explained_before_anything_is_written(tmp_path, option, message):
    with pytest.raises(Refusal, match=message):
        simulate(tmp_path, options=[option])
    assert not list(tmp_path.iterdir())

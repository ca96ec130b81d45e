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

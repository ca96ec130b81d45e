import pytest

from hearthline.local.cache import cached


def test_a_folder_is_filled_once_and_afresh_after_an_interruption(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", interrupted)
    cached("thing", lambda folder: (folder / "whole").touch())
    assert sorted(path.name for path in cached("thing", interrupted).iterdir()) == [
        ".complete",
        "whole",
    ]

import os
import stat
import tempfile
from pathlib import Path

import pytest

from hearthline.numba_cache import provide_cache_folder


@pytest.mark.parametrize("someone_elses", [False, True])
def test_a_read_only_install_with_no_home_gets_a_private_cache(
    monkeypatch, tmp_path, someone_elses
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = tmp_path / f"hearthline-numba-{os.getuid()}"
    if someone_elses:
        usual.mkdir()
        usual.chmod(0o777)
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    provide_cache_folder()
    folder = Path(os.environ["NUMBA_CACHE_DIR"])
    assert (folder == usual) != someone_elses
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

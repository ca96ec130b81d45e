import signal

import psutil

from tests.orchestration.stack import PATIENCE_S, until


def test_ctrl_c_stops_everything(up):
    pid_file = up.settings.home / "postgres" / "data" / "postmaster.pid"
    family = psutil.Process(up.process.pid).children(recursive=True)
    assert pid_file.exists()
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(PATIENCE_S) == 0
    assert not pid_file.exists()
    until(lambda: not any(map(is_alive, family)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

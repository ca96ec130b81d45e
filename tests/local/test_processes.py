import subprocess
import sys

from hearthline.local import processes

PARENT = """
from hearthline.local import processes
processes.start(["sh", "-c", "echo started; sleep 600"]).wait()
"""
STUBBORN = """
import signal, subprocess
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.run(["sh", "-c", "echo started; sleep 600"], start_new_session=True)
"""


def test_a_child_ends_when_its_parent_is_killed():
    parent = subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, text=True)
    assert parent.stdout.readline() == "started\n"
    parent.kill()
    assert parent.communicate(timeout=30)[0] == ""  # the pipe closes when all who share it end


def test_kill_ends_descendants_that_left_the_group():
    child = processes.start([sys.executable, "-c", STUBBORN], stdout=subprocess.PIPE)
    assert child.stdout.readline() == "started\n"
    processes.kill(child, grace_s=0.1)
    assert child.returncode == -9
    assert child.stdout.closed

import os
import select
import subprocess
import sys

from hearthline.local import processes

PARENT = """
from hearthline.local import processes
processes.start(["sh", "-c", "echo started; sleep 600"]).wait()
"""
# It ignores the request to end, and answers it by forking into a session of its own.
STUBBORN = """
import signal, subprocess, time
def fork(*_):
    print(subprocess.Popen(["sleep", "60"], start_new_session=True).pid, flush=True)
signal.signal(signal.SIGTERM, fork)
fork()
time.sleep(60)
"""


def test_a_child_ends_when_its_parent_is_killed():
    parent = subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, text=True)
    assert parent.stdout.readline() == "started\n"
    parent.kill()
    assert parent.communicate(timeout=30)[0] == ""  # the pipe closes when all who share it end


def test_kill_ends_descendants_that_left_the_group_even_if_forked_meanwhile():
    reading, writing = os.pipe()
    child = processes.start([sys.executable, "-c", STUBBORN], stdout=writing)
    os.close(writing)
    with os.fdopen(reading) as output:
        output.readline()
        processes.kill(child, grace_s=1)
        assert child.returncode == -9
        assert output.readline().strip().isdigit()
        assert select.select([output], [], [], 20)[0], "a sleeper still holds the pipe"
        assert output.read() == ""

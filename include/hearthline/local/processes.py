"""Child processes that never outlive the command that started them."""

import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psutil

# A shell beside the child waits for the parent's end of a pipe to close, as it does even when the
# parent is killed, and then kills the child's process group.
_TETHER = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def start(command: Sequence[str], **options: Any) -> subprocess.Popen[str]:
    """Start a child that Ctrl-C does not reach. End it with `kill`."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _TETHER, "sh", *command],
        stdin=subprocess.PIPE,
        start_new_session=True,
        text=True,
        **options,
    )


def kill(child: subprocess.Popen[str], grace_s: float = 0) -> None:
    """End a child and all its descendants, which may have process groups of their own."""
    family = []
    if child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(child.pid).children(recursive=True)
        child.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.wait(grace_s)
        child.kill()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    child.communicate()


def interrupt_on_termination() -> None:
    """Make every polite way of stopping this process behave like Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)

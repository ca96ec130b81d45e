"""Child processes that never outlive the command that started them."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psutil

# A watchdog shell runs beside the child and reads a pipe from the parent. That pipe closes when the
# parent ends, even by SIGKILL, and the watchdog then kills the child's process group.
_WATCHDOG = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def start(command: Sequence[str], **options: Any) -> subprocess.Popen[str]:
    """Start a child that Ctrl-C does not reach. End it with `kill`."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "sh", *command],
        stdin=subprocess.PIPE,
        start_new_session=True,
        text=True,
        **options,
    )


def kill(child: subprocess.Popen[str], grace_s: float = 0) -> None:
    """End a child and all its descendants, which may have process groups of their own."""
    family: set[psutil.Process] = set()
    if child.poll() is None:
        # Listed first, since the children of a process that has ended can't be traced to it.
        family = _with_relatives({psutil.Process(child.pid)})
        child.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.wait(grace_s)
    # A stopped process can't fork, so once all are stopped the list is complete.
    stopped: set[psutil.Process] = set()
    while running := (family := _with_relatives(family)) - stopped:
        _signal(running, signal.SIGSTOP)
        stopped |= running
    _signal(stopped, signal.SIGKILL)
    child.wait()
    for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
        pipe.close()


def _with_relatives(family: set[psutil.Process]) -> set[psutil.Process]:
    """Add their descendants, and the orphans in their sessions, none of which is the caller's."""
    found, sessions = set(family), set()
    for member in family:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            found.update(member.children(recursive=True))
            sessions.add(os.getsid(member.pid))
    sessions.discard(os.getsid(0))
    for process in psutil.process_iter():
        with suppress(ProcessLookupError, PermissionError):
            if os.getsid(process.pid) in sessions:
                found.add(process)
    return found


def _signal(family: set[psutil.Process], number: int) -> None:
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.send_signal(number)


def interrupt_on_termination() -> None:
    """Make SIGTERM and SIGHUP raise KeyboardInterrupt, as Ctrl-C does, so that clean-up runs."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)

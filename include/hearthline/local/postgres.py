"""The embedded Postgres of a home folder. It runs for as long as some process uses it.

Its superuser connects through a socket in a private folder. Under `hearthline up` it also listens
on a loopback port, where only the read-only login is let in. Three file locks order its users:
`gate` is held while it starts or stops, `users` is shared by all who use it, and `server` is
inherited by its own processes, so that it is held exactly while one of them lives.
"""

import hashlib
import os
import shutil
import signal
import stat
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import SecretStr

from hearthline.errors import Refusal
from hearthline.local.binaries import bin_dir, launcher
from hearthline.local.locks import holding, is_held
from hearthline.local.ports import HOST
from hearthline.settings import Settings

__all__ = ["bin_dir", "warehouse"]

NAME = "hearthline"  # of the user and of the database
ANALYST = "analyst"  # the read-only login
# pg_hba.conf. Postgres rejects whatever no row allows.
ACCESS_RULES = f"local all all trust\nhost {NAME} {ANALYST} {HOST}/32 scram-sha-256\n"
PATIENCE_S = 600  # recovery after a crash replays up to max_wal_size
OPTIONS = {
    "listen_addresses": "",
    "max_connections": 200,
    "shared_buffers": "256MB",
    "work_mem": "64MB",
    "maintenance_work_mem": "512MB",
    "dynamic_shared_memory_type": "mmap",  # a container's /dev/shm is tiny
    "jit": "off",
    "search_path": "public",  # by default the user's name comes first, and that is our schema's
    # A table filled in the transaction that created it is synced once, and skips the log.
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "max_wal_size": "4GB",
    "backend_flush_after": "2MB",  # so that little is left to write at that sync
    # Failed statements and the details of errors can quote rows.
    "log_min_error_statement": "panic",
    "log_min_messages": "log",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}
# By default glibc hands freed memory back at once, and a fifth of a bulk read goes on regaining it.
MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}


@contextmanager
def warehouse(settings: Settings, tcp_port: Callable[[], int] | None = None) -> Iterator[Settings]:
    """Settings whose `database_url` is the user's own, or else that of the embedded Postgres."""
    if settings.database_url:
        yield settings
        return
    with embedded(settings.home, tcp_port) as url:
        yield settings.model_copy(update={"database_url": SecretStr(url)})


@contextmanager
def embedded(home: Path, tcp_port: Callable[[], int] | None = None) -> Iterator[str]:
    """Start or join the home's server and give its URL. The last user to leave stops it.

    If this call starts the server, `tcp_port` chooses a loopback port for the read-only login.
    """
    server = _Server(home.resolve(), tcp_port)
    with ExitStack() as stack:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            server.folder.mkdir(mode=0o700, exist_ok=True)
            with holding(server.gate):
                stack.callback(server.stop_if_unused)
                stack.enter_context(holding(server.users, shared=True))
                server.start()
        except OSError as error:
            raise Refusal(
                f"Cannot keep Postgres in {server.folder}: {error.strerror}. "
                "Choose a folder that you can write to with --home."
            ) from None
        yield f"postgresql://{NAME}@/{NAME}?host={server.sockets}&port={server.port}"


class _Server:
    def __init__(self, home: Path, tcp_port: Callable[[], int] | None) -> None:
        self.tcp_port = tcp_port
        self.folder = home / "postgres"
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.gate = self.folder / "gate.lock"
        self.users = self.folder / "users.lock"
        self.alive = self.folder / "server.lock"
        # A socket's path is limited to about 100 bytes, which a home's may exceed.
        digest = hashlib.sha256(bytes(home)).hexdigest()[:16]
        self.sockets = Path(f"/tmp/hearthline-{os.geteuid()}-{digest}")

    @property
    def port(self) -> int:
        """The running server's port, which is also part of its socket's name."""
        return int(self._pid_file()[3])

    def start(self) -> None:
        """Return when it accepts connections, whatever state a killed user left it in."""
        launched = False
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            if not is_held(self.alive):
                if launched:
                    break
                self._launch()
                launched = True
            elif self._pid_file()[7:] == ["ready"] and self._signal(0):
                return
            time.sleep(0.005)
        raise self._failure()

    def stop_if_unused(self) -> None:
        with suppress(FileNotFoundError), holding(self.gate):  # the home may have been deleted
            if is_held(self.users):
                return
            if is_held(self.alive):
                self._signal(signal.SIGINT)  # a fast, clean shutdown
            with holding(self.alive):
                shutil.rmtree(self.sockets, ignore_errors=True)

    def _launch(self) -> None:
        self._make_socket_folder()
        if not self.data.exists():
            self._create()
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        options = OPTIONS | {"unix_socket_directories": self.sockets}
        if self.tcp_port:
            (self.data / "pg_hba.conf").write_text(ACCESS_RULES)  # initdb's rules trust loopback
            options |= {"listen_addresses": HOST, "port": self.tcp_port()}
        _hand_over(self.data)
        flags = " ".join(f"-c {name}={value}" for name, value in options.items())
        self.log.write_bytes(b"")
        self._call(self.data, "pg_ctl", "start", "--no-wait", "--silent", "-o", flags)

    def _create(self) -> None:
        """Build the cluster aside, so that an interruption leaves none."""
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        _hand_over(draft)
        self._call(draft, "initdb", "-U", NAME, "--auth=trust", "--encoding=UTF8", "--locale=C")
        self._call(draft, "postgres", "--single", "postgres", stdin=f"CREATE DATABASE {NAME}")
        draft.rename(self.data)

    def _make_socket_folder(self) -> None:
        shutil.rmtree(self.sockets, ignore_errors=True)
        self.sockets.mkdir(mode=0o700, exist_ok=True)
        found = self.sockets.lstat()
        if (found.st_uid, found.st_mode & ~stat.S_ISGID) != (os.geteuid(), stat.S_IFDIR | 0o700):
            raise Refusal(f"{self.sockets} is not your own private folder. Have it removed.")

    def _call(self, data: Path, program: str, *arguments: str, stdin: str = "") -> None:
        command = [*launcher()[0], str(bin_dir() / program), *arguments]
        with holding(self.alive) as lock, self.log.open("a") as log:
            finished = subprocess.run(
                command,
                input=stdin.encode(),
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env={"PATH": os.environ.get("PATH", os.defpath), "PGDATA": str(data), "TZ": "UTC"}
                | MALLOC,
                pass_fds=[lock],
                start_new_session=True,
            )
        if finished.returncode:
            raise self._failure()

    def _pid_file(self) -> list[str]:
        """Its first line is the server's process ID, the fourth its port, the eighth its state."""
        try:
            lines = (self.data / "postmaster.pid").read_bytes().splitlines()
        except FileNotFoundError:
            return []
        return [os.fsdecode(line).strip() for line in lines]

    def _signal(self, number: int) -> bool:
        try:
            os.kill(int(self._pid_file()[0]), number)
        except (IndexError, ProcessLookupError):
            return False
        return True

    def _failure(self) -> Refusal:
        from hearthline.lifecycle.causes import full_disk  # slow to import, and seldom needed

        if full := full_disk(None, self.folder):
            return Refusal(full)
        last = " ".join(self.log.read_text(errors="replace").splitlines()[-3:])
        return Refusal(
            f"The embedded Postgres did not start: {last} (from {self.log}). "
            "Mend that, or set HEARTHLINE_DATABASE_URL to a Postgres 15 or later."
        )


def _hand_over(data: Path) -> None:
    """Postgres insists on owning its folder."""
    owner = launcher()[1]
    if data.stat().st_uid != owner:
        for path in (*data.rglob("*"), data):
            os.chown(path, owner, -1, follow_symlinks=False)

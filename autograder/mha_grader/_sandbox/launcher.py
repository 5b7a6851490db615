"""Start students' processes, confined where the system allows."""

import json
import os
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from mha_grader._files import CARRIED, PACKAGE
from mha_grader._sandbox.limits import Limits
from mha_grader._sandbox.process import Process, Stopped, remove_folder
from mha_grader._sandbox.support import Support
from mha_grader._sandbox.wire import Channel

# Only what Python needs in order to start; the grader's other variables may hold secrets.
_INHERITED = (
    *("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "SYSTEMROOT"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
)
_FIXED = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "HF_HUB_OFFLINE": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "NBGRADER_EXECUTION": "autograde",
    "PYTHONBREAKPOINT": "0",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
}
_START_SECONDS = 300


class SandboxError(Exception):
    """The grader's own fault, which must never cost a student points."""


class Launcher:
    """Safe to share between threads. Closing it ends every process that it started."""

    def __init__(
        self, limits: Limits, secrets: Iterable[Path] = (), user: str | None = None
    ) -> None:
        """Root may name another `user` for the students' code to run as."""
        self.limits = limits
        self.support = Support.detect() if limits.confine else Support()
        self._secrets = [str(path.resolve()) for path in (PACKAGE, CARRIED, *secrets)]
        self._home = Path(tempfile.mkdtemp(prefix="mha-grade-"))
        self._lock = threading.Lock()
        self._servers: dict[tuple[str, ...], tuple[subprocess.Popen[bytes], socket.socket]] = {}
        self._running: list[Process] = []
        self._closed = False
        self._account: dict[str, Any] = {}
        if user:
            import pwd  # Windows has none

            self._account = {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []}
            self._home.chmod(0o711)  # it stays ours, or the log could be swapped for a link
            (self._home / "matplotlib").mkdir()
            shutil.chown(self._home / "matplotlib", user)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        for server, _ in list(self._servers.values()):
            server.kill()  # first, since a thread may hold the lock while one is still loading
        with self._lock:
            for process in self._running:
                process.kill()
            for server, control in self._servers.values():
                control.close()
                server.wait()
        remove_folder(self._home)

    def start(self, libraries: tuple[str, ...]) -> Process:
        """A fresh process, in an empty folder of its own, with `libraries` already imported."""
        try:
            with self._lock:
                if self._closed:
                    raise SandboxError("the run was stopped")
                scratch = Path(tempfile.mkdtemp(dir=self._home))
                if self._account:
                    shutil.chown(scratch, self._account["user"])
                start = self._fork if self.support.landlock else self._spawn
                process = start(libraries, scratch)
                self._running = [p for p in self._running if not p.closed] + [process]
            process.wait_until_ready(_START_SECONDS)
        except (OSError, ValueError, Stopped) as error:
            raise SandboxError(f"no process could be started: {self._log() or error}") from error
        return process

    def _fork(self, libraries: tuple[str, ...], scratch: Path) -> Process:
        if libraries not in self._servers or self._servers[libraries][0].poll() is not None:
            control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            control.settimeout(_START_SECONDS)
            with theirs:
                settings = {
                    "control": theirs.fileno(),
                    "seccomp": self.support.seccomp,
                    "libraries": libraries,
                    "secrets": self._secrets,
                }
                server = self._python(
                    "forked", settings, self._home, subprocess.DEVNULL, pass_fds=[theirs.fileno()]
                )
            self._servers[libraries] = server, control
        _, control = self._servers[libraries]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(control, [os.fsencode(scratch)], [theirs.fileno()])
            pid = int(control.recv(32))
            channel = Channel(ours.makefile("rb"), ours.makefile("wb"))
        return Process(pid, channel, scratch, self.limits)

    def _spawn(self, libraries: tuple[str, ...], scratch: Path) -> Process:
        settings = {"libraries": libraries, "grader": os.getpid()}
        child = self._python("portable", settings, scratch, subprocess.PIPE)
        assert child.stdout and child.stdin
        channel = Channel(child.stdout, child.stdin)
        return Process(child.pid, channel, scratch, self.limits, reap=child.wait)

    def _python(
        self, module: str, settings: dict[str, Any], folder: Path, streams: int, **options: Any
    ) -> subprocess.Popen[bytes]:
        arguments = json.dumps(settings | {"limits": self.limits.as_dict()})
        with (self._home / "log").open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", f"mha_grader._sandbox.student.{module}", arguments],
                cwd=folder,
                env=self._environment(folder),
                stdin=streams,
                stdout=streams,
                stderr=log,
                start_new_session=True,  # so that Ctrl-C reaches the grader alone
                **self._account,
                **options,
            )

    def _environment(self, folder: Path) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        homes = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(folder))
        paths = {
            "PATH": os.environ.get("PATH", "") if os.name == "nt" else os.defpath,
            "PYTHONUSERBASE": site.getuserbase(),
            "MPLCONFIGDIR": str(self._home / "matplotlib"),
        }
        return inherited | homes | paths | _FIXED

    def _log(self) -> str:
        with suppress(OSError, IndexError):
            return (self._home / "log").read_text("utf-8", "replace").splitlines()[-1]
        return ""

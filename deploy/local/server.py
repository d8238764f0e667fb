"""One server process: its folder, its log, and its life cycle."""

import atexit
import os
import random
import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.request import ProxyHandler, build_opener

HOST = "127.0.0.1"
ROOT = Path(__file__).resolve().parents[2]
# Below the range that outgoing connections draw from, so none takes a port while its server is down.
PORTS = range(12_000, 32_000)

_handed_out: set[int] = set()


class ServerMissing(RuntimeError):
    """A server is not installed. The message says how to install it."""


def program(name: str, package: str) -> str:
    """The path of a program that the Debian `package` provides."""
    if path := shutil.which(name):
        return path
    raise ServerMissing(f"{name} is not installed (on Debian: apt-get install {package})")


def free_port(preferred: int = 0) -> int:
    """A loopback port that nothing listens on, and that this process has not been given before."""
    port = preferred
    while not port or port in _handed_out or not _is_free(port):
        port = random.SystemRandom().choice(PORTS)
    _handed_out.add(port)
    return port


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((HOST, port)):
        return True
    return False


def http_get(url: str) -> str | None:
    """The body of a successful answer from a local server, or None."""
    with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as response:
        return response.read().decode()
    return None


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    """Poll `condition` until it is true; raise TimeoutError, naming `what`, if it never is."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.05)


class Lifecycle(ABC):
    """Something that runs for the length of a `with` block. Ports and data outlast every stop."""

    @abstractmethod
    def start(self) -> None:
        """Return once it serves. Does nothing to what is already running."""

    @abstractmethod
    def stop(self) -> None:
        """Shut down in good order."""

    @abstractmethod
    def kill(self) -> None:
        """Crash, with SIGKILL."""

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Server(Lifecycle):
    """A child process that logs to `log`, and is killed if this interpreter exits first."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self.variables = dict(os.environ)
        self.process: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def command(self) -> list[str]:
        """Write the configuration, and return the command that runs the server in the foreground."""

    @abstractmethod
    def serving(self) -> bool:
        """Whether the process started last is ready for clients."""

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def launch(self) -> None:
        """Start without waiting, so that several servers can come up at once; `start` then waits."""
        if self.running:
            return
        command = self.command()
        if self.log.exists():
            self.log.replace(self.folder / "previous.log")
        with self.log.open("wb") as log:
            # In its own session, Ctrl-C reaches only the parent, which stops its servers in order.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.variables, start_new_session=True
            )
        atexit.register(self.kill)

    def start(self) -> None:
        self.launch()
        wait_until(lambda: not self.running or self.serving(), f"{type(self).__name__} to start; see {self.log}")
        if not self.running:
            raise RuntimeError(f"{type(self).__name__} exited at start:\n{self.log.read_text()[-3000:]}")

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
        self.kill()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        atexit.unregister(self.kill)

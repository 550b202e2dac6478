"""Starts and stops one server, which listens on loopback only."""

import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from es_plugin.local.builds import BUILDS, IS_ROOT, java_environment, meilisearch_program, server_home
from search_core.errors import EngineError

#: A first start on a small, busy machine can take minutes.
_START_SECONDS = 240


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass(frozen=True)
class Node:
    build: str
    #: Holds its configuration, data and log.
    folder: Path
    port: int = field(default_factory=free_port)
    heap: str = "1g"
    java_options: tuple[str, ...] = ()
    #: ServerInfo settings that replace the usual ones. None removes one.
    settings: Mapping[str, object] = field(default_factory=dict)
    #: Further files for its configuration folder.
    files: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def running(self) -> AbstractContextManager["subprocess.Popen[bytes]"]:
        """Gives the process once its port is open, and stops it afterwards."""
        build, home = BUILDS[self.build], server_home(self.build)
        _require_free(self.port)
        self._configure(home)
        environment = java_environment(build)
        for prefix in ("OPENSEARCH", "ES"):
            environment |= {
                f"{prefix}_PATH_CONF": str(self.folder / "config"),
                f"{prefix}_TMPDIR": str(self.folder / "tmp"),
            }
        return _running(self.build, [home / "bin" / build.product], environment, self.folder, self.port)

    def _configure(self, home: Path) -> None:
        build, config = BUILDS[self.build], self.folder / "config"
        for name in ("config", "data", "logs", "tmp"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
            "cluster.routing.allocation.disk.threshold_enabled": False,
            **({"xpack.security.enabled": False} if build.product == "elasticsearch" and build.version >= "8" else {}),
            **self.settings,
        }
        chosen = {key: value for key, value in settings.items() if value is not None}
        (config / f"{build.product}.yml").write_text(json.dumps(chosen, indent=2))
        shutil.copyfile(home / "config/log4j2.properties", config / "log4j2.properties")
        # The stock options write logs into the installation, which is shared and read-only.
        stock = (home / "config/jvm.options").read_text().splitlines()
        options = [line for line in stock if not any(part in line for part in ("-Xlog", "-Xms", "-Xmx", "HeapDump"))]
        (config / "jvm.options").write_text(
            "\n".join([*options, *self.java_options, f"-Xms{self.heap}", f"-Xmx{self.heap}", ""])
        )
        for name, content in self.files.items():
            (config / name).write_bytes(content)


@dataclass(frozen=True)
class Meilisearch:
    """A site's engine only: our own index is never kept in it."""

    #: Holds its data and log.
    folder: Path
    port: int = field(default_factory=free_port)
    #: The master key.
    key: str = field(default_factory=lambda: secrets.token_hex(16))

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def running(self) -> AbstractContextManager["subprocess.Popen[bytes]"]:
        """Gives the process once its port is open, and stops it afterwards."""
        program = meilisearch_program()
        _require_free(self.port)
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [str(program), "--no-analytics", f"--http-addr=127.0.0.1:{self.port}", "--log-level=WARN"]
        # Other users can read a command line, but not an environment.
        return _running("meilisearch", command, {"MEILI_MASTER_KEY": self.key}, self.folder, self.port)


def _require_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise EngineError(f"Port {port} is taken. Choose another --port.") from None


@contextmanager
def _running(
    name: str, command: Sequence[Path | str], environment: Mapping[str, str], folder: Path, port: int
) -> Iterator["subprocess.Popen[bytes]"]:
    nobody = pwd.getpwnam("nobody") if IS_ROOT else None
    if nobody:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    with (folder / "server.log").open("wb") as log:
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            user=nobody.pw_uid if nobody else None,
            group=nobody.pw_gid if nobody else None,
            extra_groups=[] if nobody else None,
        )
    try:
        if not _opens(port, process):
            raise EngineError(f"{name} did not start. See {folder / 'server.log'}.")
        yield process
    finally:
        _stop(process)


def _opens(port: int, process: "subprocess.Popen[bytes]") -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return True
        time.sleep(0.2)
    return False


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Elasticsearch runs as a launcher and its child, so the whole group is signalled."""
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)

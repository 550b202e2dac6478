"""Starts and stops one node, which listens on loopback only."""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from es_plugin.local.builds import BUILDS, IS_ROOT, java_environment, server_home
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

    @contextmanager
    def running(self) -> Iterator["subprocess.Popen[bytes]"]:
        """Gives the process once its port is open, and stops it afterwards."""
        build, home = BUILDS[self.build], server_home(self.build)
        try:
            socket.create_server(("127.0.0.1", self.port)).close()
        except OSError:
            raise EngineError(f"Port {self.port} is taken. Choose another --port.") from None
        self._configure(home)
        environment = java_environment(build)
        for prefix in ("OPENSEARCH", "ES"):
            environment |= {
                f"{prefix}_PATH_CONF": str(self.folder / "config"),
                f"{prefix}_TMPDIR": str(self.folder / "tmp"),
            }
        nobody = pwd.getpwnam("nobody") if IS_ROOT else None
        if nobody:
            for path in (self.folder, *self.folder.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
        with (self.folder / "server.log").open("wb") as log:
            process = subprocess.Popen(
                [home / "bin" / build.product],
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=nobody.pw_uid if nobody else None,
                group=nobody.pw_gid if nobody else None,
                extra_groups=[] if nobody else None,
            )
        try:
            self._wait(process)
            yield process
        finally:
            _stop(process)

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

    def _wait(self, process: "subprocess.Popen[bytes]") -> None:
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            time.sleep(0.2)
        raise EngineError(f"{self.build} did not start. See {self.folder / 'server.log'}.")


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Elasticsearch runs as a launcher and its child, so the whole group is signalled."""
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)

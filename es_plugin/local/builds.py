"""Installs a server, and a Java to run it, from conda-forge and Maven Central through their usual clients."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import site_cache_path

from search_core.errors import EngineError
from search_core.inference.store import cache_folder


@dataclass(frozen=True)
class Build:
    product: str
    version: str
    #: The Java versions that it runs on.
    java: range
    knn_plugin: bool = False


BUILDS = {
    "opensearch-3": Build("opensearch", "3.5.0", range(21, 26), knn_plugin=True),
    "opensearch-2": Build("opensearch", "2.19.1", range(17, 22), knn_plugin=True),
    "opensearch-2-minimal": Build("opensearch", "2.19.1", range(17, 22)),
    "elasticsearch-9": Build("elasticsearch", "9.1.4", range(21, 26)),
    "elasticsearch-8": Build("elasticsearch", "8.19.4", range(17, 22)),
    "elasticsearch-7": Build("elasticsearch", "7.17.28", range(17, 22)),
}
MEILISEARCH_VERSION = "1.5.1"
IS_ROOT = os.geteuid() == 0


def store() -> Path:
    """The servers refuse to run as root, and the user that stands in cannot read root's own cache."""
    return (site_cache_path("moocsearch") if IS_ROOT else cache_folder()) / "engines"


def server_home(name: str) -> Path:
    build = BUILDS[name]
    install = _install_opensearch if build.product == "opensearch" else _install_elasticsearch
    folder = _once(f"{name}-{build.version}", lambda target: install(build, target))
    return folder / ("libexec/opensearch" if build.product == "opensearch" else f"elasticsearch-{build.version}")


def meilisearch_program() -> Path:
    package = f"meilisearch={MEILISEARCH_VERSION}"
    return _once(f"meilisearch-{MEILISEARCH_VERSION}", lambda target: _conda(target, package)) / "bin/meilisearch"


def java_home(build: Build) -> Path:
    homes = [*map(Path, filter(None, [os.environ.get("JAVA_HOME")])), *sorted(Path("/usr/lib/jvm").glob("*"))]
    for home in homes:
        release = home / "release"
        found = re.search(r'JAVA_VERSION="(\d+)', release.read_text()) if release.exists() else None
        if found and int(found[1]) in build.java:
            return home
    return _once("java-21", lambda target: _conda(target, "openjdk=21")) / "lib/jvm"


def java_environment(build: Build) -> dict[str, str]:
    java = str(java_home(build))
    return {"PATH": os.defpath, "JAVA_HOME": java, "OPENSEARCH_JAVA_HOME": java, "ES_JAVA_HOME": java}


def _once(name: str, install: Callable[[Path], None]) -> Path:
    folder = store() / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            print(f"Installing {name} in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            _run("chmod", "-R", "a+rX", folder)
            (folder / "installed").touch()
    return folder


def _install_opensearch(build: Build, folder: Path) -> None:
    _conda(folder, "--no-deps", f"opensearch={build.version}")
    home = folder / "libexec/opensearch"
    (home / "plugins").mkdir(exist_ok=True)
    if build.knn_plugin:
        _maven(f"org.opensearch.plugin:opensearch-knn:{build.version}.0:zip", home / "plugins/opensearch-knn")


def _install_elasticsearch(build: Build, folder: Path) -> None:
    _maven(f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{build.version}:zip", folder)
    _run("chmod", "-R", "+x", folder / f"elasticsearch-{build.version}/bin")  # unpacking drops the modes


def _conda(folder: Path, *packages: str) -> None:
    client = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), "micromamba")
    _run(client, "create", "--yes", "--prefix", folder, "--override-channels", "--channel", "conda-forge", *packages)


def _maven(artifact: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as download:
        _run(
            "mvn",
            "--batch-mode",
            "dependency:copy",
            f"-Dartifact={artifact}",
            f"-DoutputDirectory={download}",
            cwd=download,
        )
        shutil.unpack_archive(next(Path(download).glob("*.zip")), folder)


def _run(*command: str | Path, cwd: str | None = None) -> None:
    try:
        subprocess.run(command, check=True, capture_output=True, text=True, cwd=cwd)
    except FileNotFoundError:
        raise EngineError(f"{command[0]} is needed to install a local server. Install it and try again.") from None
    except subprocess.CalledProcessError as error:
        lines = (error.stdout + error.stderr).strip().splitlines() or ["no output"]
        reason = next((line for line in lines if "error" in line.lower()), lines[-1]).strip()[:300]
        raise EngineError(f"{Path(command[0]).name} failed ({reason}). Check the network and try again.") from None

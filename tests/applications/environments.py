"""A virtual environment for each application, kept between runs: they pin old clients and different Djangos."""

import hashlib
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from search_core.inference.store import cache_folder

#: The versions that an application leaves open are pinned where its requests or replies depend on them.
REQUIREMENTS = {
    "richie": ["richie==3.5.1", "factory-boy==3.3.*"],
    "edx-search": ["edx-search==5.0.3", "Django==5.2.*", "meilisearch==0.43.*"],
    "tutor": ["tutor==22.0.3"],
}


class NotInstalled(Exception):
    pass


def python_of(application: str) -> Path:
    requirements = REQUIREMENTS[application]
    digest = hashlib.sha256(repr([sys.version, requirements]).encode()).hexdigest()[:8]
    folder = cache_folder() / "applications" / f"{application}-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "ready").exists():
            install = [folder / "bin/python", "-I", "-m", "pip", "install", "--quiet", "--no-compile", *requirements]
            for command in ([sys.executable, "-I", "-m", "venv", "--clear", folder], install):
                if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                    raise NotInstalled(f"{application} cannot be installed: {done.stderr.strip()[-300:]}")
            (folder / "ready").touch()
    return folder / "bin/python"

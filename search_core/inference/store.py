"""The user's cache of exported models, shared by all homes. A model found here needs no network."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import openvino
from filelock import FileLock
from platformdirs import user_cache_path

from search_core.inference.card import CARD_FILE, Kind

#: Raise this when an export would come out differently.
_RECIPE = 1


def exported(
    name: str, kind: Kind, precision: str = "auto", say: Callable[[str], None] = lambda _: None
) -> Path:
    """The folder of the export of a hub name or model folder for this processor, made on first use."""
    folder = user_cache_path("moocsearch") / "models" / _key(name, kind, precision)
    if (folder / CARD_FILE).exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / CARD_FILE).exists():
            say(f"Fetching {name} and tuning it for this processor (once, about a minute)")
            from search_core.inference.export import export  # imports torch, which serving never needs

            shutil.rmtree(folder, ignore_errors=True)
            export(name, kind, precision, folder)
    return folder


def _key(name: str, kind: Kind, precision: str) -> str:
    files = sorted(path for path in Path(name).rglob("*") if path.is_file())
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    capabilities = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    facts = (_RECIPE, name, stamps, kind, precision, openvino.get_version(), capabilities)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]

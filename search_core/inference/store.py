"""The user's cache of exported models, shared by all homes. A model found here needs no network."""

import hashlib
import io
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

from search_core.disk import naming_full_disk
from search_core.home import write_atomically
from search_core.inference.card import ADAPTED_KINDS, CARD_FILE, Kind
from search_core.settings import Models

#: Raise a kind's number when its exports would come out differently, and the other when a derived array would.
_EXPORT_RECIPES: dict[Kind, int] = {"embedder": 3, "query-encoder": 2, "cross-encoder": 2}
_RECIPE = 2


def exported(
    name: str,
    kind: Kind,
    precision: str = "auto",
    say: Callable[[str], None] = lambda _: None,
    adapter: Path | None = None,
) -> Path:
    """The folder of the export of a hub name or model folder for this processor, made on first use."""
    folder = cache_folder() / "models" / _key(name, kind, precision, adapter)
    if (folder / CARD_FILE).exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / CARD_FILE).exists():
            say(f"Fetching {name} and tuning it for this processor (once, a minute or two)")
            from search_core.inference.export import export  # imports torch, which serving never needs

            shutil.rmtree(folder, ignore_errors=True)
            with naming_full_disk(folder.parent):
                export(name, kind, precision, folder, adapter)
    return folder


def exported_for(kind: Kind, models: Models, say: Callable[[str], None] = lambda _: None) -> Path | None:
    """The export that these settings ask for, with its shipped adapter. There is no query encoder without one."""
    name = models.name_of(kind)
    adapter = models.adapter_of(name) if kind in ADAPTED_KINDS else None
    if not name or (kind == "query-encoder" and adapter is None):
        return None
    return exported(name, kind, models.precision, say, adapter)


def derived(make: Callable[[], NDArray[Any]], *facts: object) -> NDArray[Any]:
    """An array that depends on these facts alone, and on no catalogue, made once."""
    path = cache_folder() / "derived" / f"{hashlib.sha256(repr((_RECIPE, facts)).encode()).hexdigest()[:20]}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Straight to a file, NumPy can miss a full disk, and every later run would read what was cut short.
        np.save(content := io.BytesIO(), make())
        write_atomically(draft := path.with_suffix(f".{os.getpid()}.npy"), content.getvalue())
        draft.replace(path)
    return np.load(path)


def cache_folder() -> Path:
    return Path(os.environ.get("MOOCSEARCH_CACHE") or user_cache_path("moocsearch"))


def _key(name: str, kind: Kind, precision: str, adapter: Path | None) -> str:
    files = sorted(path for path in Path(name).rglob("*") if path.is_file())
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    capabilities = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    facts = (_EXPORT_RECIPES[kind], name, stamps, kind, precision, openvino.get_version(), capabilities)
    return hashlib.sha256(repr(facts).encode() + (adapter.read_bytes() if adapter else b"")).hexdigest()[:20]

"""A part of a bundle as a folder of arrays and JSON lists. Arrays are mapped, so only what is used takes memory."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np


def write_tables(folder: Path, **tables: object) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        if isinstance(table, np.ndarray):
            np.save(folder / f"{name}.npy", table, allow_pickle=False)
        else:
            (folder / f"{name}.json").write_bytes(msgspec.json.encode(table))


def read_tables(folder: Path) -> dict[str, Any]:
    arrays = {path.stem: np.asarray(np.load(path, mmap_mode="r")) for path in folder.glob("*.npy")}
    return arrays | {path.stem: msgspec.json.decode(path.read_bytes()) for path in folder.glob("*.json")}

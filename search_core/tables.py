"""How a part of a bundle is stored: a dataclass whose fields are the files of one folder."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self, get_type_hints

import msgspec
import numpy as np
from numpy.typing import NDArray

from search_core.errors import BundleError
from search_core.manifest import REMEDY

#: A neural network's parameters by name. The names are the network's, which checks them when it loads them.
Weights = dict[str, NDArray[np.float32]]


@dataclass(frozen=True, eq=False)
class Tables:
    """An array is stored as NAME.npy, `Weights` as a folder of arrays, and any other field as NAME.json.

    Arrays are mapped, so only what is used takes memory. JSON is checked against the field's type.
    A field with a default may be absent from the disk, which is how a table is added without a new bundle format.
    """

    #: Inside the bundle's folder.
    FOLDER: ClassVar[str]
    #: The fields whose files have another name.
    FILE_NAMES: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def exists(cls, bundle_folder: Path) -> bool:
        return (bundle_folder / cls.FOLDER).is_dir()

    @classmethod
    def path(cls, name: str, suffix: str = "") -> str:
        """Of a field's file, from the bundle's folder."""
        return f"{cls.FOLDER}/{cls.FILE_NAMES.get(name, name)}{suffix}"

    @classmethod
    def read(cls, bundle_folder: Path) -> Self:
        types, values = get_type_hints(cls), dict[str, Any]()
        for field in fields(cls):
            name = field.name
            try:
                if types[name] == Weights:
                    values[name] = read_weights(bundle_folder / cls.path(name))
                elif (file := bundle_folder / cls.path(name, ".npy")).exists():
                    values[name] = _mapped(file)
                elif (file := bundle_folder / cls.path(name, ".json")).exists():
                    values[name] = msgspec.json.decode(file.read_bytes(), type=types[name])
                elif field.default is MISSING and field.default_factory is MISSING:
                    raise FileNotFoundError(file)
            except (FileNotFoundError, EOFError, ValueError, msgspec.DecodeError) as error:
                raise BundleError(
                    f"Bundle {bundle_folder.name} is damaged: {cls.path(name)} is missing or unreadable. {REMEDY}"
                ) from error
        return cls(**values)

    def write(self, bundle_folder: Path) -> None:
        (bundle_folder / self.FOLDER).mkdir(exist_ok=True)
        types = get_type_hints(type(self))
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if types[name] == Weights:
                write_weights(bundle_folder / self.path(name), value)
            elif isinstance(value, np.ndarray):
                np.save(bundle_folder / self.path(name, ".npy"), value, allow_pickle=False)
            else:
                (bundle_folder / self.path(name, ".json")).write_bytes(msgspec.json.encode(value))


def read_weights(folder: Path) -> Weights:
    """Empty if there is no such folder."""
    return {file.stem: _mapped(file) for file in folder.glob("*.npy")}


def write_weights(folder: Path, weights: Weights) -> None:
    folder.mkdir(exist_ok=True)
    for name, array in weights.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def _mapped(file: Path) -> NDArray[Any]:
    return np.asarray(np.load(file, mmap_mode="r"))

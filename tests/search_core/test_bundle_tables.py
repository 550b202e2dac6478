from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pytest

from search_core.errors import BundleError
from search_core.tables import Tables, Weights
from search_core.vectors import Floats

pytestmark = pytest.mark.fast


@dataclass(frozen=True, eq=False)
class Example(Tables):
    FOLDER = "example"
    FILE_NAMES: ClassVar = {"labels": "texts"}

    labels: list[str]
    vectors: Floats
    network: Weights
    added_later: dict[str, int] = field(default_factory=dict)


@pytest.fixture
def folder(tmp_path):
    Example(["a", "b"], np.eye(2, dtype=np.float32), {"layer.bias": np.ones(3, np.float32)}, {"a": 1}).write(tmp_path)
    return tmp_path / "example"


def test_each_field_is_a_file_and_comes_back(folder):
    files = {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")}
    assert files == {"texts.json", "vectors.npy", "network/layer.bias.npy", "added_later.json"}
    read = Example.read(folder.parent)
    assert (read.labels, read.vectors.tolist(), read.added_later) == (["a", "b"], [[1, 0], [0, 1]], {"a": 1})
    assert read.network["layer.bias"].tolist() == [1, 1, 1]


def test_a_field_with_a_default_may_be_absent_and_other_files_are_not_read(folder):
    (folder / "added_later.json").unlink()
    (folder / "stray.json").write_text("{")
    assert Example.read(folder.parent).added_later == {}


@pytest.mark.parametrize(
    ("name", "content"), [("texts.json", None), ("texts.json", b"[1]"), ("vectors.npy", None), ("vectors.npy", b"")]
)
def test_a_missing_or_mistyped_table_is_named(folder, name, content):
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(BundleError, match=f"example/{name.partition('.')[0]} is missing or unreadable"):
        Example.read(folder.parent)

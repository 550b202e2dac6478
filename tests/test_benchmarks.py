"""Benchmarks are seldom run, so a rename could break one unseen."""

import ast
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "benchmarks").glob("[!_]*.py")), ids=lambda path: path.stem)
def test_all_that_a_benchmark_imports_from_this_project_exists(path):
    """The benchmark itself is not imported, since its own libraries are optional."""
    ours = {init.parent.name for init in ROOT.glob("*/__init__.py")} - {"benchmarks"}
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in ours:
            module = import_module(node.module)
            for name in node.names:
                assert hasattr(module, name.name) or find_spec(f"{node.module}.{name.name}")

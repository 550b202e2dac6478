import json

import pytest

from indexer.sources import read_sources


@pytest.fixture
def read(tmp_path):
    """Writes text, or anything else as JSON, and reads it as a source."""

    def read(content, name=None, **options):
        is_text = isinstance(content, str)
        path = tmp_path / (name or ("courses.csv" if is_text else "courses.json"))
        path.write_bytes((content if is_text else json.dumps(content)).encode())
        return read_sources([path], **options)

    return read


@pytest.fixture
def read_column(read):
    """One course for each cell of a column."""
    return lambda name, *cells: read([{"title": f"T{n}", name: cell} for n, cell in enumerate(cells)])

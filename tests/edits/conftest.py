import json

import pytest

from search_core.sample import SAMPLE_FILE


@pytest.fixture(scope="session")
def records():
    """The sample's, by id."""
    return {record["id"]: record for record in map(json.loads, SAMPLE_FILE.read_text().splitlines())}


@pytest.fixture
def mead():
    description = "Ferment honey into mead at home, from the first yeast to the bottle."
    return {"title": "Zymurgy for beekeepers", "description": description, "org": "Hive College", "price": "$12"}

"""Index templates and dashboards, as package data."""

import json
from importlib.resources import files
from typing import Any

SAVED_OBJECTS = files(__name__) / "dashboards.ndjson"


def template(name: str) -> dict[str, Any]:
    return json.loads(files(__name__).joinpath(f"{name}.json").read_bytes())

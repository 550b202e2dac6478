"""A model-written catalogue. Its courses, institutions, prices, ratings and enrolments are all invented."""

from pathlib import Path
from typing import Any

import msgspec

SAMPLE_FILE = Path(__file__).with_name("invented_courses.jsonl")


def sample_rows() -> list[dict[str, Any]]:
    return msgspec.json.Decoder().decode_lines(SAMPLE_FILE.read_bytes())

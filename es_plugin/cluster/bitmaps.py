"""Whole match sets from a cluster, without the cost of a hit for each member.

Each document holds its number as a block and a power of two. Summing the powers within each block, in an
aggregation, spells out the numbers of all the documents that matched.
"""

from typing import Any

import numpy as np

from search_core.ragged import Rows

#: Sums are doubles, which hold whole numbers exactly up to 2 ** 53.
_BITS = 52
#: A cluster returns at most 65,535 buckets by default, and a search asks for two bitmaps.
MAX_NUMBERS = _BITS * 32_000


def fields(name: str, number: int) -> dict[str, int]:
    block, bit = divmod(number, _BITS)
    return {f"{name}_block": block, f"{name}_bit": 1 << bit}


def aggregation(name: str) -> dict[str, Any]:
    return {
        "histogram": {"field": f"{name}_block", "interval": 1, "min_doc_count": 1},
        "aggs": {"bits": {"sum": {"field": f"{name}_bit"}}},
    }


def numbers(result: dict[str, Any]) -> Rows:
    buckets = result["buckets"]
    blocks = np.array([bucket["key"] for bucket in buckets], np.int64)
    sums = np.array([bucket["bits"]["value"] for bucket in buckets], np.int64)
    at, bits = np.nonzero(sums[:, None] >> np.arange(_BITS) & 1)
    return blocks[at] * _BITS + bits

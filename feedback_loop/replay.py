"""Sends a site's recorded searches both as they are and as the proxy would."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from search_core.errors import EngineError, SourceError
from site_proxy.comparison import Comparison
from site_proxy.gateway import Gateway
from site_proxy.messages import Message


class Recorded(msgspec.Struct, frozen=True):
    """A site's request. Its headers are not read, so no recorded login is ever sent."""

    path: str
    method: str = "POST"
    body: Any = None
    ndjson: list[Any] | None = None

    def message(self) -> Message:
        kind = "application/json" if self.ndjson is None else "application/x-ndjson"
        content = msgspec.json.Encoder().encode_lines(self.ndjson) if self.ndjson else msgspec.json.encode(self.body)
        return Message(self.method.upper(), self.path, {"content-type": kind}, content)


def read_records(path: Path) -> list[dict[str, Any]]:
    """JSON values one after another, or an array of them. Half a last line, still being written, is left out."""
    text = path.read_text("utf-8-sig")
    try:
        values = [msgspec.json.decode(text)]
    except msgspec.DecodeError:
        values = []
        for number, line in enumerate(lines := text.split("\n"), 1):
            try:
                values += [msgspec.json.decode(line)] if line.strip() else []
            except msgspec.DecodeError:
                if number < len(lines) or not values:
                    raise SourceError(f"{path}, line {number}, is not JSON. Give one request on each line.") from None
    records = [record for value in values for record in (value if isinstance(value, list) else [value])]
    if not records or not all(isinstance(record, dict) for record in records):
        raise SourceError(f"{path} holds no requests. Give JSON objects with a path and a body.")
    return records


async def replay(requests: Sequence[Recorded], gateway: Gateway) -> tuple[list[Comparison], list[str]]:
    """Also gives the reason for each request that would not be changed.

    Only searches are sent, so a file that also holds writes does no harm.
    """
    comparisons, reasons = [], []
    async with gateway.upstream as upstream:
        for message in map(Recorded.message, requests):
            if reason := await gateway.reason_to_pass(message):
                reasons.append(reason)
                continue
            started = time.perf_counter()
            original = await upstream.fetch(message)
            if original.status in (401, 403):
                raise EngineError(
                    "The engine refused the login. "
                    "Set MOOCSEARCH_SITE_USERNAME and MOOCSEARCH_SITE_PASSWORD, or MOOCSEARCH_SITE_API_KEY."
                )
            if isinstance(result := await gateway.compare(message, original, time.perf_counter() - started), str):
                reasons.append(result)
            else:
                comparisons += result
    return comparisons, reasons

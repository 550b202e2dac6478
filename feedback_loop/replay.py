"""What the proxy changes for a site's searches, from shadow mode's record or from a file of requests."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any

import msgspec

from search_core.errors import EngineError, SourceError
from site_proxy.comparison import Comparison
from site_proxy.gateway import Gateway
from site_proxy.messages import Message

_EXAMPLES = 10


class Recorded(msgspec.Struct, frozen=True):
    """A site's request. Its headers are not read, so no recorded login is ever sent."""

    path: str
    method: str = "POST"
    body: Any = None
    ndjson: list[Any] | None = None

    def message(self) -> Message:
        lines = self.ndjson is not None
        content = msgspec.json.Encoder().encode_lines(self.ndjson) if self.ndjson else msgspec.json.encode(self.body)
        return Message(self.method.upper(), self.path, {"content-type": f"application/{'x-nd' * lines}json"}, content)


class Summary(msgspec.Struct, frozen=True):
    searches: int
    rejected: int
    empty_before: int
    rescued: int
    corrected: int
    #: Of the site's own first ten, the mean share that is still among ours.
    overlap: float | None
    median_added_ms: float | None
    #: The searches that were rescued, and those that changed most.
    rescues: list[Comparison]
    changes: list[Comparison]
    #: How many requests would pass through unchanged, for each reason.
    unchanged: dict[str, int]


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


def summarise(comparisons: Sequence[Comparison], reasons: Sequence[str] = ()) -> Summary:
    answered = [(one, one.after) for one in comparisons if one.after]
    overlaps = [
        (len(set(one.before.ids) & set(after.ids)) / len(one.before.ids), one)
        for one, after in answered
        if one.before.ids
    ]
    rescues = [one for one, after in answered if after.total and not one.before.total]
    changes = [
        one
        for overlap, one in sorted(overlaps, key=lambda pair: pair[0])
        if one.after and one.after.ids != one.before.ids
    ]
    return Summary(
        searches=len(comparisons),
        rejected=len(comparisons) - len(answered),
        empty_before=sum(not one.before.total for one in comparisons),
        rescued=len(rescues),
        corrected=sum(one.corrected is not None for one in comparisons),
        overlap=mean(overlap for overlap, _ in overlaps) if overlaps else None,
        median_added_ms=median(one.added_ms for one in comparisons) if comparisons else None,
        rescues=_examples(rescues),
        changes=_examples(changes),
        unchanged=dict(Counter(reasons).most_common()),
    )


def _examples(comparisons: list[Comparison]) -> list[Comparison]:
    """One for each text, and one with hits where a count came first."""
    chosen: dict[str, Comparison] = {}
    for one in sorted(comparisons, key=lambda one: not (one.after and one.after.ids)):
        chosen.setdefault(one.text, one)
    return list(chosen.values())[:_EXAMPLES]

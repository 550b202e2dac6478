"""Finds the values in a site's document, and tests it against a profile's query where the engine cannot."""

import operator
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from es_plugin.site.clauses import Node, as_list
from search_core.errors import SettingsError

Value = str | float | bool

_BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def located(document: Any, path: str, inside: str = "") -> Iterator[tuple[str, Value]]:
    """Each value under a path, with the path that its `*` came to. Lists are looked into."""
    if isinstance(document, list):
        for item in document:
            yield from located(item, path, inside)
    elif isinstance(document, dict):
        keys = path.split(".") if path else []
        # A document may spell a path as nested objects or as one dotted key.
        for length in range(1, len(keys) + 1):
            key, rest = ".".join(keys[:length]), ".".join(keys[length:])
            for name in document if key == "*" else [key]:
                yield from located(document.get(name), rest, f"{inside}.{name}" if inside else name)
    elif not path and document not in (None, ""):
        yield inside, document


def values_at(document: Any, path: str) -> list[Value]:
    return [value for _, value in located(document, path)]


def satisfies(document: Node, query: Node) -> bool:
    """For `bool`, `term`, `terms`, `exists`, `range` and `match_all`, as Elasticsearch reads them on keywords."""
    kind, body = next(iter(query.items()), ("", Node()))
    if kind == "match_all":
        return True
    if kind == "bool":
        return _satisfies_bool(document, body)
    if kind == "exists":
        return bool(values_at(document, body["field"]))
    if kind not in ("term", "terms", "range") or len(body) != 1:
        raise SettingsError(
            f"The profile's `{kind}` query cannot be applied on Meilisearch. "
            "Use bool, term, terms, exists, range or match_all, each with one field."
        )
    ((field, wanted),) = body.items()
    values = values_at(document, field)
    if kind == "range":
        bounds = [(_BOUNDS[name], _quantity(bound)) for name, bound in wanted.items() if name in _BOUNDS]
        return any(all(holds(_quantity(value), bound) for holds, bound in bounds) for value in values)
    return any(value in as_list(wanted["value"] if isinstance(wanted, dict) else wanted) for value in values)


def _satisfies_bool(document: Node, body: Node) -> bool:
    required = [*as_list(body.get("must")), *as_list(body.get("filter"))]
    optional = as_list(body.get("should"))
    least = int(body.get("minimum_should_match", bool(optional) and not required))
    return (
        all(satisfies(document, one) for one in required)
        and not any(satisfies(document, one) for one in as_list(body.get("must_not")))
        and sum(satisfies(document, one) for one in optional) >= least
    )


def _quantity(value: Value) -> float:
    """A date counts in seconds since 1970, which is how Meilisearch's users store one."""
    if not isinstance(value, str):
        return value
    if value == "now":
        return time.time()
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise SettingsError(
            f"A `range` of the profile meets {value[:40]!r}. On Meilisearch it compares numbers, ISO dates and `now`."
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()

"""What the search page offers around its hits: chips, sorts, pages, and ways out of an empty result."""

from dataclasses import dataclass, replace

import numpy as np

from moocsearch.web.labels import field_name, value_name
from moocsearch.web.links import search_url
from query_rewriter.filters import parse_filters
from query_rewriter.ordering import parse_sort
from query_rewriter.reply import FacetValue, Reply
from query_rewriter.request import Request
from query_rewriter.searcher import Searcher
from search_core.columns import Columns

_SORTS = {
    "popularity": "Most popular",
    "rating": "Highest rated",
    "price": "Lowest price",
    "price:desc": "Highest price",
    "title": "Title, A to Z",
}
_TOPICS = 12


@dataclass(frozen=True)
class Chip:
    """An active filter, and the search without it."""

    field: str
    value: str
    url: str


@dataclass(frozen=True)
class Wider:
    """A search with fewer filters that finds something."""

    label: str
    url: str
    total: int


def page_request(asked: Request, columns: Columns) -> Request:
    """Spells filters and the sort as the controls do, and drops what only the API may ask for."""
    filters = []
    for chosen in parse_filters(asked.filters, columns):
        names, first = columns.labels[chosen.field], columns.ranges[chosen.field].start
        for value in chosen.values:
            label = columns.label_number(chosen.field, value)
            filters.append(f"{chosen.field}:{value if label is None else names[label - first]}")
    order = parse_sort(asked.sort, columns)
    sort = next((name for name in ("relevance", *_SORTS) if parse_sort(name, columns) == order), asked.sort)
    return Request(asked.text.strip(), start=asked.start, filters=tuple(dict.fromkeys(filters)), sort=sort)


def chips(asked: Request) -> list[Chip]:
    found = []
    for text in asked.filters:
        field, _, value = text.partition(":")
        url = search_url(asked, filters=[other for other in asked.filters if other != text])
        found.append(Chip(field_name(field), value_name(field, value), url))
    return found


def unlisted_filters(asked: Request, reply: Reply) -> list[str]:
    """The filters that have no checkbox, which the form must carry unseen."""
    listed = {f"{field}:{one.value}" for field, values in reply.facets.items() for one in values}
    return [text for text in asked.filters if text not in listed]


def sorts(asked: Request, columns: Columns) -> dict[str, str]:
    lacking = {field for field, numbers in columns.numbers.items() if np.isnan(numbers).all()}
    offered = {"relevance": "Best match" if asked.text else "Recommended"}
    offered |= {name: label for name, label in _SORTS.items() if name.partition(":")[0] not in lacking}
    offered.setdefault(asked.sort, _SORTS.get(asked.sort) or field_name(asked.sort))
    return offered


def last_start(asked: Request, total: int) -> int:
    return max(total - 1, 0) // asked.size * asked.size


def pages(asked: Request, total: int) -> dict[int, str]:
    """The URLs of the first, last, current and neighbouring pages, by page number."""
    here, last = asked.start // asked.size, last_start(asked, total) // asked.size
    shown = sorted(page for page in {0, here - 1, here, here + 1, last} if 0 <= page <= last)
    return {page + 1: search_url(asked, start=page * asked.size) for page in shown}


def wider_searches(asked: Request, searcher: Searcher) -> list[Wider]:
    """Values of one field are alternatives, so only dropping the whole field can find more."""
    fields = dict.fromkeys(text.partition(":")[0] for text in asked.filters)
    choices = {
        f"Any {field_name(field).lower()}": tuple(t for t in asked.filters if not t.startswith(f"{field}:"))
        for field in fields
    }
    if len(fields) > 1:
        choices["No filters"] = ()
    return [
        Wider(label, search_url(asked, filters=filters), total)
        for label, filters in choices.items()
        if (total := searcher.search(replace(asked, filters=filters, size=0, facets=())).total)
    ]


def top_topics(searcher: Searcher) -> dict[str, tuple[FacetValue, ...]]:
    """The largest subjects, or the nearest thing to subjects that the catalogue has."""
    facets = searcher.search(Request(size=0, facets=("subjects", "skills", "org"))).facets
    return {field: values[:_TOPICS] for field, values in list(facets.items())[:1]}

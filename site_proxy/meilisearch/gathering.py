"""Two ways to get both our courses and the site's own matches from Meilisearch, with their totals and facets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from es_plugin.site.documents import values_at
from es_plugin.site.matches import Matches
from site_proxy.meilisearch.asking import Asker, Json, among

#: So many of the site's best matches with all the words are looked at, for exact titles and courses that we lack.
LEADERS = 20
#: Our best so many nearly always fill a first page, whatever the filters leave out, so one round trip is enough.
_FIRST_BATCH = 60
#: Without a filter each course takes a query of its own, at about half a millisecond.
_MAX_LOOKUPS = 200


@dataclass
class Gathered:
    #: Ours in our order, and then the site's others in its own. They reach past the page, or are all there is.
    hits: list[Json]
    #: The site's best matches that have all the typed words.
    leaders: list[Json]
    total: int
    facets: dict[str, Counter[str]]
    #: The least and greatest value of each facet that has numbers.
    stats: Json
    #: The ids of hits that have only some of their fields.
    partial: set[str] = field(default_factory=set)


async def gather_by_filter(asker: Asker, matches: Matches) -> Gathered:
    """Our courses are asked for by id, and the site's text among all others. So totals and facets add up.

    The search's own filters leave out the hidden courses.
    """
    search, ids = asker.search, matches.ids
    batches = list(_batches(ids, asker.keys.max_hits))
    wanted = search.end + LEADERS if search.end else 0

    queries = [asker.query(among(batch, asker.keys), q="", limit=len(batch)) for batch in batches]
    queries.append(asker.own_query(among(ids, asker.keys, "NOT IN"), limit=wanted))
    likely = _covering([len(batch) for batch in batches], 2 * wanted - LEADERS) if wanted else 0
    counting = [
        one | {"facets": search.facets} | ({} if at < likely else {"limit": 0}) for at, one in enumerate(queries)
    ]
    leaders, *results = await asker.ask([_leaders_query(asker), *counting])

    totals = [result["estimatedTotalHits"] for result in results]
    lacking = [at for at in range(likely, min(_covering(totals, wanted), len(queries))) if totals[at]] if wanted else []
    for at, result in zip(lacking, await asker.ask([queries[at] for at in lacking]), strict=True):
        results[at]["hits"] = result["hits"]

    places = _Places(asker, matches)
    ours = [hit for result in results[:-1] for hit in places.in_our_order(result["hits"])]
    facets = _summed([result.get("facetDistribution") or {} for result in results])
    return Gathered([*ours, *results[-1]["hits"]], leaders["hits"], sum(totals), facets, _widest(results))


async def gather_by_lookup(asker: Asker, matches: Matches, hidden: Sequence[str]) -> Gathered:
    """For an index that cannot filter by id. Its keys can still be searched for, one in each query."""
    search, keys, ids = asker.search, asker.keys, matches.ids
    sort_fields = [rule.rpartition(":")[0] for rule in search.sort or ()]
    few_fields = {"attributesToRetrieve": [keys.id_field, *(search.facets or ()), *sort_fields]}
    whole = _FIRST_BATCH if search.end else 0
    lookups = [lookup(asker, one) | ({} if at < whole else few_fields) for at, one in enumerate(ids[:_MAX_LOOKUPS])]
    site_query = asker.own_query(limit=keys.max_hits, facets=search.facets) | few_fields
    leaders, site, *results = await asker.ask([_leaders_query(asker), site_query, *lookups])

    theirs = {asker.id_of(hit): hit for hit in site["hits"]}
    looked_up = zip(ids, results, strict=False)
    ours = {one: hit for one, result in looked_up for hit in result["hits"] if asker.id_of(hit) == one}
    found = theirs | ours
    dropped = [found.pop(one) for one in hidden if one in found]

    facets = _summed([site.get("facetDistribution") or {}])
    # Past its limit on hits, the site's counts may or may not include a course of ours, and they stay as they are.
    added = [ours[one] for one in found.keys() - theirs.keys()] if len(theirs) < keys.max_hits else []
    for name, counts in facets.items():
        counts.update(label for hit in added for label in _labels(hit, name))
        counts.subtract(label for hit in dropped if asker.id_of(hit) in theirs for label in _labels(hit, name))
    hits = _Places(asker, matches).in_our_order(list(found.values()))
    partial = found.keys() - (ours.keys() & ids[:whole])
    return Gathered(hits, leaders["hits"], len(hits), facets, _widest([site]), partial)


def lookup(asker: Asker, course_id: str) -> Json:
    """A phrase may also be a part of a few other keys."""
    phrase = f'"{asker.keys.key_of(course_id)}"'
    return asker.query(q=phrase, attributesToSearchOn=[asker.keys.primary_key], limit=3)


class _Places:
    def __init__(self, asker: Asker, matches: Matches) -> None:
        self._asker = asker
        self._places = {course_id: place for place, course_id in enumerate(matches.ids)}
        first = len(matches.pinned) + len(matches.titled)
        tied: dict[float, int] = {}
        for place, (course_id, score) in enumerate(zip(matches.ranked, matches.scores, strict=True), first):
            self._places[course_id] = tied.setdefault(score, place)

    def in_our_order(self, hits: list[Json]) -> list[Json]:
        """As in Meilisearch, `sort` only breaks ties. Hits that are not ours follow, in the order that they have."""
        ours = [hit for hit in hits if self._asker.id_of(hit) in self._places]
        for rule in reversed(self._asker.search.sort or ()):
            ours = _sorted_by(rule, ours)
        ours.sort(key=lambda hit: self._places[self._asker.id_of(hit)])
        return ours + [hit for hit in hits if self._asker.id_of(hit) not in self._places]


def _sorted_by(rule: str, hits: list[Json]) -> list[Json]:
    """Numbers come before texts, and hits without the field last."""
    name, _, direction = rule.rpartition(":")
    having = [(value, hit) for hit in hits for value in values_at(hit, name)[:1]]
    having.sort(key=lambda pair: (isinstance(pair[0], str), pair[0]), reverse=direction == "desc")
    return [hit for _, hit in having] + [hit for hit in hits if not values_at(hit, name)]


def _leaders_query(asker: Asker) -> Json:
    return asker.own_query(matchingStrategy="all", limit=LEADERS if asker.search.end else 0)


def _batches(ids: list[str], most: int) -> Iterator[list[str]]:
    """They grow, so that a page fetches few more documents than it needs."""
    start, size = 0, min(_FIRST_BATCH, most)
    while start < len(ids):
        yield ids[start : start + size]
        start, size = start + size, min(2 * size, most)


def _covering(sizes: list[int], wanted: int) -> int:
    """How many of the first sizes add up to `wanted`. One more than there are, if all do not."""
    for count, size in enumerate(sizes, 1):
        if (wanted := wanted - size) <= 0:
            return count
    return len(sizes) + 1


def _summed(distributions: list[Json]) -> dict[str, Counter[str]]:
    facets: dict[str, Counter[str]] = {}
    for distribution in distributions:
        for name, counts in distribution.items():
            facets.setdefault(name, Counter()).update(counts)
    return facets


def _widest(results: list[Json]) -> Json:
    stats: Json = {}
    for result in results:
        for name, span in (result.get("facetStats") or {}).items():
            other = stats.get(name, span)
            stats[name] = {"min": min(span["min"], other["min"]), "max": max(span["max"], other["max"])}
    return stats


def _labels(hit: Json, name: str) -> set[str]:
    return {str(value).lower() if isinstance(value, bool) else str(value) for value in values_at(hit, name)}

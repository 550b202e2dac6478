"""Makes the reply to a learner's search from what was gathered."""

from collections import Counter
from collections.abc import Sequence

from es_plugin.site.documents import values_at
from es_plugin.site.matches import Matches, title_key
from search_core.manifest import MeilisearchKeys
from site_proxy.meilisearch.asking import Asker, Json
from site_proxy.meilisearch.gathering import Gathered, gather_by_filter, gather_by_lookup, lookup


async def merged_reply(asker: Asker, matches: Matches, hidden: Sequence[str], title_fields: Sequence[str]) -> Json:
    search = asker.search
    if asker.keys.filter_field:
        gathered = await gather_by_filter(asker, matches)
    else:
        gathered = await gather_by_lookup(asker, matches, hidden)
    withheld = set(hidden)
    leaders = {asker.id_of(hit): hit for hit in gathered.leaders if asker.id_of(hit) not in withheld}
    hits = {asker.id_of(hit): hit for hit in gathered.hits} | leaders
    order = _order(list(hits), leaders, matches, title_fields) if matches else list(hits)
    page = order[search.offset : search.end]

    partial = [course_id for course_id in page if course_id in gathered.partial and course_id not in leaders]
    for result in await asker.ask([lookup(asker, course_id) for course_id in partial]):
        hits |= {asker.id_of(hit): hit for hit in result["hits"]}
    shown = [hits[course_id] for course_id in page]
    if search.show_ranking_score:
        shown = [hit | {"_rankingScore": 1 / rank} for rank, hit in enumerate(shown, search.offset + 1)]
    return {
        "hits": shown,
        "query": search.q,
        "processingTimeMs": asker.milliseconds,
        "limit": search.limit,
        "offset": search.offset,
        "estimatedTotalHits": gathered.total,
        **(_facets(gathered, asker.keys) if search.facets is not None else {}),
    }


def _order(ids: list[str], leaders: dict[str, Json], matches: Matches, title_fields: Sequence[str]) -> list[str]:
    """The engine's documents are newer than our copy, so its best matches can correct our order."""
    key, ours, holders = title_key(matches.text), set(matches.ids), set(matches.title_holders)
    exact, new_titles, unknown = [], [], []
    for course_id, hit in leaders.items():
        titles = [title_key(str(title)) for name in title_fields for title in values_at(hit, name)]
        is_new = course_id not in holders and (matches.is_distinctive or course_id not in ours)
        if key in titles:
            exact.append(course_id)
        elif is_new and any(f" {key} " in f" {title} " for title in titles):
            new_titles.append(course_id)
        elif course_id not in ours and not matches.excludes:
            unknown.append(course_id)

    present = set(ids)
    first = [one for one in dict.fromkeys([*matches.pinned, *exact, *matches.titled, *new_titles]) if one in present]
    placed = {*first, *unknown}
    others = [course_id for course_id in ids if course_id not in placed]
    place = min(matches.place_of_unknown, sum(course_id in ours for course_id in others))
    return [*first, *others[:place], *unknown, *others[place:]]


def _facets(gathered: Gathered, keys: MeilisearchKeys) -> Json:
    def first_values(name: str, counts: Counter[str]) -> dict[str, int]:
        labels = sorted(+counts, key=str.lower)
        if keys.facet_order.get(name, keys.facet_order.get("*")) == "count":
            labels.sort(key=lambda label: -counts[label])
        return {label: counts[label] for label in labels[: keys.max_facet_values]}

    distribution = {name: first_values(name, counts) for name, counts in gathered.facets.items()}
    return {"facetDistribution": distribution, "facetStats": gathered.stats}

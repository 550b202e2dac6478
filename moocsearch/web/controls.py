"""What the search page offers around its hits: how it read the text, chips, sorts, pages, and other searches."""

import unicodedata
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from course_ranking.ordering import parse_sort
from course_ranking.request import Request
from moocsearch.web.labels import Labels
from moocsearch.web.language import N_
from moocsearch.web.links import search_url
from search_core.analysis import STOP_WORDS, code_key, name_key
from search_core.columns import Columns, label_key
from search_core.course import Course
from search_core.filters import parse_filters
from search_core.offering import platform_field, platform_name
from search_core.rewrite import LinkedEntity, Preference
from search_core.view import CatalogueView
from search_core.vocabulary import Vocabulary
from search_service.reply import FacetValue, Reply, RewriteSummary
from search_service.searcher import Searcher

_SORTS = {
    "popularity": N_("Most popular"),
    "rating": N_("Highest rated"),
    "price": N_("Lowest price"),
    "price:desc": N_("Highest price"),
    "title": N_("Title, A to Z"),
}
_TOPICS = 12
_RELATED = 6
_SENSES = 2
#: Words that start alike for this many letters are one idea: a stemmer keeps "history" and "historians" apart.
_ROOT = 6
_FILLER = STOP_WORDS | {"course", "online", "using"}


@dataclass(frozen=True)
class Chip:
    """An active filter, and the search without it."""

    field: str
    value: str
    url: str


@dataclass(frozen=True)
class PreferenceChip:
    """A preference, the search without it, and the search that has it as a filter, if there is one."""

    label: str
    is_exclusion: bool
    is_strict: bool
    url: str
    filter_url: str | None


@dataclass(frozen=True)
class RelaxedSearch:
    """A search with fewer filters that finds something."""

    label: str
    url: str
    total: int


def page_request(asked: Request, searcher: Searcher) -> Request:
    """Spells filters and the sort as the controls do, and drops what only the API may ask for."""
    filters, columns = [], searcher.bundle.columns
    for chosen in parse_filters(asked.filters, searcher.view.fields):
        names, first = columns.labels[chosen.field], columns.ranges[chosen.field].start
        for value in chosen.values:
            # Mending the case of a label that only hidden courses have would confirm a guess at it.
            is_public = searcher.view.has_label(chosen.field, value)
            label = columns.label_number(chosen.field, value) if is_public else None
            filters.append(f"{'-' * chosen.negated}{chosen.field}:{value if label is None else names[label - first]}")
    order = parse_sort(asked.sort, searcher.view.fields)
    sort = next(
        (name for name in ("relevance", *_SORTS) if parse_sort(name, searcher.view.fields) == order), asked.sort
    )
    text = asked.text.strip()
    spell = asked.spell or not text
    return Request(
        text, start=asked.start, filters=tuple(dict.fromkeys(filters)), sort=sort, spell=spell, lang=asked.lang
    )


def declined_correction(asked: Request, searcher: Searcher) -> str | None:
    """Asks for the first page, which the cache usually holds because the learner came from it."""
    return None if asked.spell else searcher.search(replace(asked, spell=True, start=0)).rewrite.corrected


def senses(rewrite: RewriteSummary) -> list[LinkedEntity]:
    """The entities whose labels say more than the learner's own words did."""
    telling = {
        one.label: one for one in rewrite.entities if code_key(name_key(one.label)) != code_key(name_key(one.mention))
    }
    return list(telling.values())[:_SENSES]


def preference_chips(asked: Request, rewrite: RewriteSummary, labels: Labels) -> list[PreferenceChip]:
    found = []
    for preference in rewrite.preferences:
        without, label, filter_url = replace(asked, text=preference.without), _preference_name(preference, labels), None
        if preference.filter:
            field = preference.filter.partition(":")[0]
            # Values of one field are alternatives, so any other would loosen the filter. Every field must hold, so
            # the same name in a second field would tighten it.
            kept = [text for text in asked.filters if not text.startswith(f"{field}:")]
            own = [text for text in preference.filters if text.startswith(f"{field}:")]
            filter_url = None if {*kept, *own} == set(asked.filters) else search_url(without, filters=[*kept, *own])
            label = platform_name(label) if platform_field([field]) else label
        is_exclusion = preference.kind == "exclusion"
        found.append(PreferenceChip(label, is_exclusion, preference.strict, search_url(without), filter_url))
    return found


def _preference_name(preference: Preference, labels: Labels) -> str:
    """The rewriter describes a date or an amount in English, so other pages quote the learner instead."""
    if labels.language.is_english or preference.kind in ("provider", "person", "exclusion"):
        return preference.label
    name = labels.value_name(preference.kind, preference.label)
    return name if name != preference.label or preference.kind in ("level", "language") else preference.text


def related_searches(asked: Request, rewrite: RewriteSummary, vocabulary: Vocabulary) -> dict[str, str]:
    """URLs by text. Each has a word that neither the query nor an earlier one has, in its language and script."""
    text = rewrite.corrected or asked.text
    seen, scripts, spellings = _roots(text), _scripts(text) | {"LATIN"}, {code_key(text)}
    avoided = [_roots(one.avoid) for one in rewrite.preferences if one.avoid]
    found = {}
    languages = vocabulary.languages_of([expansion.text for expansion in rewrite.expansions])
    for expansion in compress(rewrite.expansions, languages[vocabulary.position_of(rewrite.language)]):
        roots, spelling = _roots(expansion.text), code_key(expansion.text)
        repeats = roots <= seen or spelling in spellings
        if repeats or _scripts(expansion.text) - scripts or any(one and one <= roots for one in avoided):
            continue
        seen |= roots
        spellings.add(spelling)
        found[expansion.text] = search_url(replace(asked, text=expansion.text, spell=True))
    return dict(list(found.items())[:_RELATED])


def _roots(text: str) -> set[str]:
    return {word[:_ROOT] for word in name_key(text).split() if word not in _FILLER}


def _scripts(text: str) -> set[str]:
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha()}


def chips(asked: Request, labels: Labels) -> list[Chip]:
    found = []
    for text in asked.filters:
        field, _, value = text.partition(":")
        url = search_url(asked, filters=[other for other in asked.filters if other != text])
        name = field.removeprefix("-")
        shown = labels.value_name(name, value)
        if name != field:
            shown = labels.language.gettext("not {value}", value=shown)
        found.append(Chip(labels.field_name(name), shown, url))
    return found


def unlisted_filters(asked: Request, reply: Reply) -> list[str]:
    """The filters that have no checkbox, which the form must carry unseen."""
    listed = {f"{field}:{one.value}" for field, values in reply.facets.items() for one in values}
    return [text for text in asked.filters if text not in listed]


def collapsed_facets(columns: Columns) -> tuple[str, ...]:
    """Subjects, topics and clusters say much the same, so only the first that the catalogue has is laid open."""
    return tuple(field for field in ("subjects", "topic", "cluster") if columns.labels.get(field))[1:]


def sorts(asked: Request, view: CatalogueView, labels: Labels) -> dict[str, str]:
    columns, roles = view.bundle.columns, view.roles
    lacking = {field for field, numbers in columns.numbers.items() if np.isnan(numbers[view.visible]).all()}
    offered = {"relevance": N_("Best match") if asked.text else N_("Recommended")}
    offered |= {name: label for name, label in _SORTS.items() if name.partition(":")[0] not in lacking}
    typed = {roles.start or roles.term: N_("Earliest start"), next(iter(roles.lengths), ""): N_("Shortest")}
    offered |= {field: label for field, label in typed.items() if field}
    if asked.sort in _SORTS:
        offered.setdefault(asked.sort, _SORTS[asked.sort])
    named = {name: labels.language.gettext(label) for name, label in offered.items()}
    named.setdefault(asked.sort, labels.field_name(asked.sort))
    return named


def last_start(asked: Request, total: int) -> int:
    return max(total - 1, 0) // asked.size * asked.size


def pages(asked: Request, total: int) -> dict[int, str]:
    """The URLs of the first, last, current and neighbouring pages, by page number."""
    here, last = asked.start // asked.size, last_start(asked, total) // asked.size
    shown = sorted(page for page in {0, here - 1, here, here + 1, last} if 0 <= page <= last)
    return {page + 1: search_url(asked, start=page * asked.size) for page in shown}


def wider_searches(asked: Request, searcher: Searcher, labels: Labels) -> list[RelaxedSearch]:
    """Values of one field are alternatives, so only dropping the whole field can find more."""
    fields = dict.fromkeys(map(_field_of, asked.filters))
    choices = {}
    for field in fields:
        # Translators: a link to the same search without this filter.
        label = labels.language.gettext("Any {field}", field=labels.field_in_sentence(field))
        choices[label] = tuple(text for text in asked.filters if _field_of(text) != field)
    if len(fields) > 1:
        choices[labels.language.gettext("No filters")] = ()
    return [
        RelaxedSearch(label, search_url(asked, filters=filters), total)
        for label, filters in choices.items()
        if (total := searcher.serve(replace(asked, filters=filters, size=0, facets=())).reply.total)
    ]


def _field_of(text: str) -> str:
    return text.partition(":")[0].removeprefix("-")


def top_topics(searcher: Searcher) -> dict[str, tuple[FacetValue, ...]]:
    """The largest subjects, or the nearest thing to subjects that the catalogue has."""
    fields = tuple(field for field in ("subjects", "topic", "skills", "org") if field in searcher.view.fields)
    facets = searcher.search(Request(size=0, facets=fields)).facets
    return next(({field: values[:_TOPICS]} for field, values in facets.items() if values), {})


def course_labels(course: Course, view: CatalogueView) -> dict[str, list[str]]:
    """Its topic, and the keyphrases that are not among its skills. A source's own column can displace either filter."""
    skills, columns = set(map(label_key, course.skills)), view.bundle.columns
    derived = {
        "topic": [course.topic],
        "keyphrases": [one for one in course.keyphrases if label_key(one) not in skills],
    }
    return {
        field: [value for value in values if field in view.fields and columns.label_number(field, value) is not None]
        for field, values in derived.items()
    }

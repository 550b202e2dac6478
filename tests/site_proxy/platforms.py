"""One invented catalogue, in the shapes in which each platform stores and searches its courses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Course(NamedTuple):
    id: str
    title: str
    about: str
    org: str
    code: str
    listed: bool


_ROWS = """
ml|Machine Learning|Train predictive models from data with regression and neural networks.|CS229
pgm|Graphical Models|Bayesian networks and inference for machine learning.|CS228
topology|Topology|Open sets, compactness and manifolds.|MATH229
databases|Database Systems|Tables, transactions and SQL.|COMPSCI 310
pilot|Machine Learning Pilot|A machine learning trial for staff.|
basket|Quantum Basket Weaving|Entangled wicker for staff.|
cells|Cell Biology|The biology of membranes and organelles.|
marine|Marine Biology|The biology of reefs and whales.|
secret|Secret Biology|The biology of unreleased things.|
fields|Électromagnétisme|Champs, ondes et équations de Maxwell.|
solving|Problem-Solving Skills|Break hard tasks into steps.|
c|C Basics|Pointers and memory.|
cpp|C++ Basics|Classes and templates.|
csharp|C# Basics|Delegates and properties.|
dotnet|.NET APIs|Build web services.|
zero|Net Zero|Cutting carbon emissions.|
os|Operating Systems|Processes, scheduling and virtual memory.|
deep|Deep Learning|Neural networks with many layers.|
dive|Learning to Dive Deep|Scuba skills for open water.|
urban1|Urban Ecology|Wildlife in cities.|
urban2|Urban Ecology|Wildlife in cities.|
algorithms|Algorithms|Sorting, searching and graphs.|
kikai|機械学習入門|データから学ぶ方法。|
kougaku|機械工学|歯車とエンジンの設計。|
stars|Astronomy of Stars|How stars are born and die.|
planets|Planetary Astronomy|Orbits, moons and rings.|
bees|Beekeeping|Hives and honey.|
"""
_ROWS += "".join(f"run{run}|Astronomy|Telescopes and the night sky.|AST100\n" for run in range(8))
ORGS = ("NorthX", "SouthX", "WestX")
UNLISTED = {"pilot", "basket", "secret"}
COURSES = [
    Course(key, title, about, ORGS[number % 3], code or f"GEN{500 + number}", key not in UNLISTED)
    for number, (key, title, about, code) in enumerate(row.split("|") for row in _ROWS.strip().splitlines())
]
KEYWORD = {"type": "keyword"}


@dataclass(frozen=True)
class Platform:
    properties: dict
    document: Callable[[Course], dict]
    search: Callable[[str], dict]


def edx_text(text):
    return {"query_string": {"fields": ["content.*"], "query": text}}


def edx_search(text, *conditions, **more):
    must = {"bool": {"must": [edx_text(text), *conditions]}}
    return {
        "query": {"bool": {"must": must, "must_not": [{"term": {"catalog_visibility": "none"}}]}},
        "aggs": {"org": {"terms": {"field": "org"}}, "total_org_docs": {"sum_bucket": {"buckets_path": "org._count"}}},
        **more,
    }


def edx_document(course):
    return {
        "id": course.id,
        "content": {"display_name": course.title, "short_description": course.about, "number": course.code},
        "number": course.code,
        "org": course.org,
        "language": "en",
        "modes": ["audit"],
        "enrollment_start": "2020-01-01T00:00:00+00:00",
        "enrollment_end": "2200-01-01T00:00:00+00:00",
        "catalog_visibility": "both" if course.listed else "none",
    }


def discovery_boosted(query):
    functions = [{"filter": {"term": {"org": "NorthX"}}, "weight": 3.0}]
    return {"query": {"function_score": {"boost_mode": "sum", "functions": functions, "query": query}}}


def _discovery_search(text):
    phrase = {"multi_match": {"query": text, "fields": ["key", "title", "text"], "type": "phrase"}}
    return discovery_boosted({"bool": {"must": [phrase], "must_not": [{"term": {"hidden": True}}]}})


def mit_search(text, *more_fields):
    fields = ["title.english^3", "description.english^2", *more_fields]
    topics = {"nested": {"path": "topics", "query": {"multi_match": {"query": text, "fields": ["topics.name"]}}}}
    should = [{"multi_match": {"query": text, "fields": fields, "type": "phrase"}}, topics]
    floor = {"function_score": {"query": {"bool": {"should": should}}, "min_score": 5}}
    return {
        "query": {"bool": {"must": [{"bool": {"filter": [floor]}}], "should": should}},
        "post_filter": {"term": {"resource_type": "course"}},
    }


def _mit_document(course):
    kind = {"resource_type": "course"} if course.listed else {"content_type": "page"}
    return {"title": course.title, "description": course.about, "topics": [{"name": "General"}], **kind}


def moodle_search(text, kind="query_string"):
    words = {kind: {"query": text, "fields": ["id", "title", "content", "description1"]}}
    return {
        "query": {"bool": {"must": [words], "should": [], "filter": {"terms": {"contextid": [1]}}}},
        "size": 1000,
        "highlight": {"pre_tags": ["@@S@@"], "post_tags": ["@@E@@"], "fields": {"title": {}, "content": {}}},
    }


def _moodle_document(course):
    area, context = ("core_course-course", 1) if course.listed else ("mod_forum-post", 9)
    return {"areaid": area, "contextid": context, "title": course.title, "content": course.about}


def richie_search(text, *conditions):
    words = {"multi_match": {"query": text, "fields": ["description.*", "title.*^50"], "type": "best_fields"}}
    code = {"match": {"code": {"query": text, "boost": 3000}}}
    must = [{"term": {"is_listed": True}}, {"bool": {"should": [words, code]}}]
    facets = {
        f"organizations@{org}": {"filter": {"bool": {"must": [{"term": {"organizations": org}}, *must]}}}
        for org in (*ORGS, "EastX", "NoneX")
    }
    return {
        "query": {"function_score": {"query": {"bool": {"must": [*must, *conditions]}}, "weight": 80}},
        "aggs": {"all_courses": {"global": {}, "aggregations": facets}},
    }


def _richie_document(course):
    texts = {"title": {"en": course.title}, "description": {"en": course.about}}
    return {**texts, "code": course.code, "organizations": [course.org], "is_listed": course.listed}


_ENGLISH = {"type": "text", "fields": {"english": {"type": "text"}}}
PLATFORMS = {
    "openedx": Platform(
        dict.fromkeys(("id", "org", "language", "modes", "number", "catalog_visibility"), KEYWORD)
        | dict.fromkeys(("enrollment_start", "enrollment_end"), KEYWORD),
        edx_document,
        edx_search,
    ),
    "course-discovery": Platform(
        {"org": KEYWORD},
        lambda one: {"key": one.id, "title": one.title, "text": one.about, "org": one.org, "hidden": not one.listed},
        _discovery_search,
    ),
    "mit-learn": Platform(
        {"title": _ENGLISH, "description": _ENGLISH, "resource_type": KEYWORD, "topics": {"type": "nested"}},
        _mit_document,
        mit_search,
    ),
    "moodle": Platform({"areaid": KEYWORD}, _moodle_document, moodle_search),
    "richie": Platform({"organizations": KEYWORD}, _richie_document, richie_search),
}

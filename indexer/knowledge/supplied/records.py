"""JSON objects and table rows to entities, by the usual names of their fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from msgspec.structs import replace

from indexer.knowledge.supplied.source import KnowledgeFile
from indexer.knowledge.supplied.wikidata_items import ITEM_ID
from indexer.sources.cells import as_line, as_list, as_verbatim, is_null
from indexer.sources.literals import literal
from indexer.sources.names import fold
from search_core.knowledge.entity import Entity

# Folded names, best first.
_FIELDS = {
    "id": "id concepturi uri iri qid entityid conceptid identifier key slug code",
    "label": "label preferredlabel preflabel preferredterm itemlabel name displayname title term concept entity "
    "skill topic keyword",
    "aliases": "aliases alias synonyms synonym alsoknownas aka othernames alternativenames alternatenames "
    "abbreviation acronym",
    "alternatives": "altlabels altlabel alternativelabels alternativelabel hiddenlabels hiddenlabel",
    "type": "type skilltype entitytype typelabel instanceof kind class category categories",
    "sources": "sources",
    "description": "description definition shortdescription itemdescription lead summary abstract scopenote "
    "longdescription",
    "related": "broader broaderuri broaderconcepturi parent parents parentid fields narrower children related "
    "relatedids seealso links",
    "needs": "prerequisites prerequisite prereqs requires needs dependson",
}
COLUMNS = {name: (field, rank) for field, names in _FIELDS.items() for rank, name in enumerate(names.split())}
_SOURCE_TYPES = {"discipline": "academic discipline", "field": "field of research", "concept": "concept"}
_CATEGORY_PATH = re.compile(r"([A-Z][^\s.]+\.)+(?=[A-Z0-9][^\s.]+$)")


def has_label(record: Mapping[str, Any]) -> bool:
    return any(field == "label" for _, field, _ in _layout(tuple(record)))


def record_entities(records: Iterable[tuple[str, Any]], source: KnowledgeFile, language: str) -> list[Entity]:
    # Counting first refuses a file that is too large before any of its cells is interpreted.
    found = list(islice(records, source.room + 1))
    source.check_count(len(found))
    entities = []
    for place, record in found:
        if not isinstance(record, dict):
            source.skip(place, "not a JSON object")
        elif entity := _entity(record, language):
            entities.append(entity)
        else:
            source.skip(place, "no label")
    return _with_whole_references(entities)


def _with_whole_references(entities: list[Entity]) -> list[Entity]:
    """A data frame writes the id 12 as 12.0 in a column that has gaps, such as `parent`."""
    ids = {entity.id for entity in entities}
    whole = {f"{one}.0": one for one in ids if one.isdecimal() and f"{one}.0" not in ids}

    def mended(references: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(whole.get(one, one) for one in references)

    return [replace(one, related=mended(one.related), needs=mended(one.needs)) if whole else one for one in entities]


@lru_cache(maxsize=256)
def _layout(names: tuple[str, ...]) -> list[tuple[int, str, str]]:
    """The rank, field and name of each known column, best first."""
    known = ((COLUMNS.get(fold(re.sub(r"^skos:|\(.*\)", "", name[:200]))), name) for name in names)
    return sorted((column[1], column[0], name) for column, name in known if column)


def _entity(record: Mapping[str, Any], language: str) -> Entity | None:
    cells: dict[str, list[Any]] = defaultdict(list)
    for _, field, name in _layout(tuple(record)):
        value = record[name]
        if (
            isinstance(value, dict)
            and field not in ("related", "needs")
            and all(len(key.split("-")[0]) == 2 for key in value)
        ):
            value = value.get(language)
        value = value.strip() if isinstance(value, str) else value
        # "NaN" and "null" are things that a course can teach.
        if (isinstance(value, str) and value and field in ("id", "label")) or not (is_null(value) or value == []):
            cells[field].append(value)
    label, *others = _labels(cells["label"][0]) if cells["label"] else [""]
    if not any(map(str.isalnum, label)):
        return None
    aliases = [
        *others,
        *(alias for cell in cells["aliases"] for alias in as_list(cell)),
        # ESCO gives a label a line, and its labels hold commas.
        *(alias for cell in cells["alternatives"] for alias in as_list(cell, commas=False)),
    ]
    return Entity(
        as_verbatim(cells["id"][0]) if cells["id"] else label,
        label,
        tuple(alias for alias in dict.fromkeys(aliases) if alias != label),
        _type(cells["type"], cells["sources"]),
        as_line(cells["description"][0]) if cells["description"] else "",
        tuple(dict.fromkeys(one for cell in cells["related"] for one in _references(cell))),
        tuple(dict.fromkeys(one for cell in cells["needs"] for one in _references(cell))),
    )


def _labels(cell: Any) -> list[str]:
    """Not read as markup, which `<canvas>` would be."""
    values = cell if isinstance(cell, list) else [cell]
    return [as_verbatim(value) for value in values if isinstance(value, str | int | float)] or [""]


def _type(types: list[Any], sources: list[Any]) -> str:
    for kind in (kind for cell in types for kind in as_list(cell, commas=False)):
        name = re.split("[/#]", kind.rstrip("/"))[-1] if "://" in kind else kind.removesuffix("/competence")
        if not ITEM_ID.fullmatch(name):
            path = _CATEGORY_PATH.match(name)
            return name[path.end() if path else 0 :].replace("_", " ")
    named = {name for cell in sources for name in as_list(cell)}
    return next((kind for name, kind in _SOURCE_TYPES.items() if name in named), "")


def _references(cell: Any) -> list[str]:
    cell = literal(cell)
    if isinstance(cell, str):
        cell = re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else ",", cell)
    values = cell if isinstance(cell, list) else [cell]
    ids = (value.get("id", value.get("uri")) if isinstance(value, dict) else value for value in values)
    return [text for one in ids if one is not None and (text := as_verbatim(one))]

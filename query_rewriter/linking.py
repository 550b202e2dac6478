"""Links a clause's mentions to entities, so that an abbreviation or alias also searches for the name itself."""

from dataclasses import dataclass

from query_rewriter.rewriter import Rewriter
from search_core.analysis import name_key, words_and_breaks
from search_core.bundle import Bundle
from search_core.knowledge.base import BUILT_IN, MINED
from search_core.knowledge.entity import Entity
from search_core.rewrite import Clause, LinkedEntity
from search_core.vectors import Vector, centred, quantize, unit
from search_core.view import CatalogueView

_MAX_ENTITIES = 8
_NAME_WEIGHT = 0.8
#: Shorter abbreviations mean too many things in courses to be searched for.
_MIN_ABBREVIATION = 3


@dataclass(frozen=True)
class Linked:
    clause: Clause
    vector: Vector
    #: By their numbers in the knowledge base.
    entities: dict[int, LinkedEntity]
    #: The senses of their names that the query's other words rule out.
    rivals: tuple[int, ...]


def link_entities(clause: Clause, vector: Vector, bundle: Bundle, view: CatalogueView, rewriter: Rewriter) -> Linked:
    knowledge, typed = bundle.knowledge, words_and_breaks(clause.text)
    entities, moved = {}, unit(vector)
    linker, rivals = knowledge.linker, []
    for link in linker.link(linker.mentions(typed), centred(vector, knowledge.centre), len(typed))[:_MAX_ENTITIES]:
        start, end, name = link.mention
        entity, mention = knowledge.entities[link.entity], " ".join(typed[start:end])
        if entity.id.startswith(MINED) and not view.entity_counts[link.entity]:
            continue
        entities[link.entity] = LinkedEntity(entity.id, entity.label, entity.type, mention)
        if entity.label != entity.name and end - start < len(typed):
            rivals += [
                other
                for other, _, _ in linker.senses[name]
                if other != link.entity and _is_rival(knowledge.entities[other], entity)
            ]
        key = name_key(mention)
        if key == name_key(entity.name):
            for alias in entity.aliases[:_MAX_ENTITIES]:
                if alias.isupper() and len(alias) >= _MIN_ABBREVIATION and linker.count(alias) == 1:
                    clause = rewriter.with_alternative(clause, mention, alias, "entity", _NAME_WEIGHT / 2)
        elif alias := next((alias for alias in entity.aliases if name_key(alias) == key), ""):
            if not set(name_key(entity.name).split()).issuperset(key.split()):
                clause = rewriter.with_alternative(clause, mention, entity.name, "entity", _NAME_WEIGHT)
            if any(map(str.isupper, alias[1:])) and " " not in alias:
                # The model may not know an abbreviation, and running it again would double its cost.
                moved += unit(knowledge.label_vectors[link.entity]) / len(typed)
    return Linked(clause, quantize(moved), entities, tuple(rivals))


def _is_rival(other: Entity, entity: Entity) -> bool:
    """Two sources may both have one thing, so only a different qualifier from the same source shows another."""
    return other.label != other.name and other.id.startswith(BUILT_IN) == entity.id.startswith(BUILT_IN)

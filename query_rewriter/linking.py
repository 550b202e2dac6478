"""Links a clause's mentions to entities, so that an abbreviation or alias also searches for the name itself."""

import msgspec
import numpy as np

from query_rewriter.clauses import with_alternative
from search_core.analysis import name_key, words_and_breaks
from search_core.bundle import Bundle
from search_core.knowledge.base import BUILT_IN, MINED
from search_core.knowledge.entity import Entity
from search_core.rewrite import Clause, LinkedEntity
from search_core.vectors import Floats, Vector, centred, quantize, unit
from search_core.view import CatalogueView

#: Each adds terms to the engine's query, so these bound what a pasted paragraph can cost.
_MAX_ENTITIES = 8
_MAX_ALIASES = 8
#: Below a typed word's weight of 1, since a link may be wrong. An abbreviation has more senses than a name.
_NAME_WEIGHT = 0.8
_ABBREVIATION_WEIGHT = 0.4
#: Shorter abbreviations mean too many things in courses to be searched for.
_MIN_ABBREVIATION = 3


class LinkedClause(msgspec.Struct, frozen=True):
    clause: Clause
    vector: Vector
    #: By their numbers in the knowledge base.
    entities: dict[int, LinkedEntity] = {}
    #: The senses of their names that the query's other words rule out.
    other_senses: tuple[int, ...] = ()


def link_entities(clause: Clause, vector: Vector, view: CatalogueView) -> LinkedClause:
    bundle, typed = view.bundle, words_and_breaks(clause.text)
    knowledge, linker = bundle.knowledge, bundle.knowledge.linker
    if not (mentions := linker.mentions(typed)):
        return LinkedClause(clause, vector)
    links = linker.link(mentions, centred(vector, knowledge.centre), len(typed))
    entities, other_senses, moves = {}, [], list[Floats]()
    for link in links[:_MAX_ENTITIES]:
        start, end, name = link.mention
        entity, mention = knowledge.entities[link.entity], " ".join(typed[start:end])
        if entity.id.startswith(MINED) and not view.entity_counts[link.entity]:
            continue
        entities[link.entity] = LinkedEntity(entity.id, entity.label, entity.type, mention)
        has_context = end - start < len(typed)
        if entity.label != entity.name and has_context:
            senses = (other for other, _, _ in linker.senses[name] if other != link.entity)
            other_senses += [other for other in senses if _is_other_sense(knowledge.entities[other], entity)]
        key, own_key = name_key(mention), name_key(entity.name)
        if key == own_key:
            clause = _with_abbreviations(clause, mention, entity, bundle)
        elif alias := next((alias for alias in entity.aliases if name_key(alias) == key), ""):
            if not set(own_key.split()).issuperset(key.split()):
                clause = with_alternative(clause, mention, entity.name, "entity", _NAME_WEIGHT, bundle.analyzer)
            if _is_abbreviation(alias):
                # The model may not know an abbreviation, and running it again would double its cost.
                moves.append(unit(knowledge.label_vectors[link.entity]) / np.float32(len(typed)))
    return LinkedClause(clause, quantize(sum(moves, unit(vector))) if moves else vector, entities, tuple(other_senses))


def _with_abbreviations(clause: Clause, mention: str, entity: Entity, bundle: Bundle) -> Clause:
    """Only those that stand for nothing else."""
    for alias in entity.aliases[:_MAX_ALIASES]:
        if alias.isupper() and len(alias) >= _MIN_ABBREVIATION and bundle.knowledge.linker.count(alias) == 1:
            clause = with_alternative(clause, mention, alias, "entity", _ABBREVIATION_WEIGHT, bundle.analyzer)
    return clause


def _is_abbreviation(alias: str) -> bool:
    return " " not in alias and any(map(str.isupper, alias[1:]))


def _is_other_sense(other: Entity, entity: Entity) -> bool:
    """Two sources may both have one thing, so only a different qualifier from the same source shows another."""
    return other.label != other.name and other.id.startswith(BUILT_IN) == entity.id.startswith(BUILT_IN)

"""Several sources to one list of entities with unique ids."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from indexer.knowledge.supplied.wikidata_items import ITEM_ID
from search_core.analysis import name_key
from search_core.knowledge.base import BUILT_IN, MINED
from search_core.knowledge.entity import Entity

_RESERVED = (MINED, BUILT_IN)


def merge(sources: Sequence[tuple[str, list[Entity]]]) -> list[Entity]:
    """Each source comes with its name. An earlier source keeps its ids, and wins where two describe one thing."""
    merged: dict[str, Entity] = {}
    links: dict[str, dict[str, None]] = {}
    needs: dict[str, dict[str, None]] = {}
    given = {entity.id for _, entities in sources for entity in entities}
    clashes = Counter[str]()
    for name, entities in sources:
        ids = []
        for entity in entities:
            own = _unreserved(entity.id)
            if own in merged and _is_same(merged[own], entity):
                merged[own] = _joined(merged[own], entity)
            else:
                while own in merged or (own != entity.id and own in given):
                    clashes[entity.id] += 1
                    own = f"kb:{name}:{entity.id}" + (f":{count}" if (count := clashes[entity.id]) > 1 else "")
                merged[own] = entity
            ids.append(own)
        # A reference means its own file's entity before another file's. People also refer by label.
        pairs = list(zip(entities, ids, strict=True))
        by_id = {entity.id: own for entity, own in reversed(pairs)}
        by_label = {entity.label.casefold(): own for entity, own in reversed(pairs)}
        for entity, own in pairs:
            for table, references in (links, entity.related), (needs, entity.needs):
                targets = (by_id.get(one) or by_label.get(one.casefold(), _unreserved(one)) for one in references)
                table.setdefault(own, {}).update(dict.fromkeys(target for target in targets if target != own))
    return [
        replace(entity, id=own, related=tuple(one for one in links[own] if one in merged), needs=tuple(needs[own]))
        for own, entity in merged.items()
    ]


def _unreserved(given: str) -> str:
    return f"kb:{given}" if given.startswith(_RESERVED) else given


def _is_same(one: Entity, other: Entity) -> bool:
    """Of two entities with one id. Only an address is sure to mean one thing: any file may number its rows."""
    if one.id.startswith(("http://", "https://", "urn:")):
        return True
    if ITEM_ID.fullmatch(one.id):
        return not _names(one).isdisjoint(_names(other))
    pairs = ((one.type, other.type), (one.description, other.description))
    agree = all(not first or not second or first.casefold() == second.casefold() for first, second in pairs)
    return agree and name_key(one.label) == name_key(other.label)


def _names(entity: Entity) -> set[str]:
    return set(map(name_key, (entity.name, *entity.aliases)))


def _joined(first: Entity, second: Entity) -> Entity:
    names = dict.fromkeys((*first.aliases, second.name, *second.aliases))
    return replace(
        first,
        aliases=tuple(name for name in names if name != first.name),
        type=first.type or second.type,
        description=first.description or second.description,
    )

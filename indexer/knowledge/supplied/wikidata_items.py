"""Wikidata's item format, which its dumps and its API share."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from search_core.knowledge.entity import Entity

ITEM_ID = re.compile(r"Q\d+")
#: The language of a name that is the same in many languages. Such an item may have no label in ours.
MULTILINGUAL = "mul"
_NO_SUBJECTS = frozenset(
    (
        "Q4167410",  # disambiguation page
        "Q22808320",  # human name disambiguation page
        "Q4167836",  # category
        "Q13406463",  # list article
        "Q11266439",  # template
        "Q15184295",  # module
        "Q4663903",  # portal
        "Q14204246",  # project page
        "Q17633526",  # Wikinews article
        "Q13442814",  # scholarly article
        "Q13433827",  # encyclopedia article
        "Q101352",  # family name
        "Q202444",  # given name
        "Q12308941",  # male given name
        "Q11879590",  # female given name
    )
)
_PAGE = re.compile(r"Wiki[mp]edia (disambiguation|category|list|template)|(scholarly|scientific) article\b")


class _LocalisedText(msgspec.Struct):
    value: str


class _Value(msgspec.Struct):
    value: Any = None


class _Snak(msgspec.Struct):
    datavalue: _Value | None = None


class _Claim(msgspec.Struct):
    mainsnak: _Snak
    rank: str = "normal"


class _Claims(msgspec.Struct):
    instance_of: list[_Claim] = msgspec.field(default_factory=list, name="P31")
    subclass_of: list[_Claim] = msgspec.field(default_factory=list, name="P279")
    part_of: list[_Claim] = msgspec.field(default_factory=list, name="P361")


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is kept of an item. Its `entity` has no type until the labels of its `classes` are known."""

    entity: Entity
    classes: tuple[str, ...] = ()

    @property
    def is_subject(self) -> bool:
        return _NO_SUBJECTS.isdisjoint(self.classes) and not _PAGE.match(self.entity.description)

    def typed(self, labels: Mapping[str, str]) -> Entity:
        return msgspec.structs.replace(self.entity, type=next(filter(None, map(labels.get, self.classes)), ""))


class RawItem(msgspec.Struct):
    # Wikibase has written an empty map as an empty list.
    id: str = ""
    labels: dict[str, _LocalisedText] | tuple[()] = ()
    aliases: dict[str, list[_LocalisedText]] | tuple[()] = ()
    descriptions: dict[str, _LocalisedText] | tuple[()] = ()
    claims: _Claims | tuple[()] = ()

    def names(self, language: str) -> list[str]:
        """The label first."""
        labels, aliases, codes = self.labels or {}, self.aliases or {}, (language, MULTILINGUAL)
        terms = [labels[code] for code in codes if code in labels]
        terms += [term for code in codes for term in aliases.get(code, ())]
        return list(dict.fromkeys(term.value for term in terms if term.value))

    def label(self, language: str) -> str:
        return next(iter(self.names(language)), "")

    def item(self, language: str) -> Item | None:
        """None for a property, a missing item, or one with no name in the language."""
        names, claims = self.names(language), self.claims or _Claims()
        if not names or not ITEM_ID.fullmatch(self.id):
            return None
        classes = _targets(claims.instance_of)
        description = (self.descriptions or {}).get(language, _LocalisedText("")).value
        related = tuple(dict.fromkeys(_targets(claims.subclass_of) + _targets(claims.part_of)))
        return Item(Entity(self.id, names[0], tuple(names[1:]), "", description, related), classes)


def is_item(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if value.get("missing") == "" and "label" not in value:
        return True
    is_typed = value.get("type") in ("item", "property", "lexeme")
    labels = value.get("labels")
    has_terms = isinstance(labels, dict) and any(isinstance(term, dict) for term in labels.values())
    return "label" not in value and (has_terms or (is_typed and ("labels" in value or "claims" in value)))


def _targets(claims: list[_Claim]) -> tuple[str, ...]:
    """Preferred claims first. Old dumps give only a number."""
    ids = []
    for claim in sorted(claims, key=lambda claim: claim.rank != "preferred"):
        value = claim.mainsnak.datavalue and claim.mainsnak.datavalue.value
        if claim.rank != "deprecated" and isinstance(value, dict):
            ids.append(str(value.get("id") or f"Q{value.get('numeric-id')}"))
    return tuple(filter(ITEM_ID.fullmatch, ids))

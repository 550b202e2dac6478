"""A Wikidata JSON dump, streamed. Only the items that the catalogue could mention are held."""

from collections.abc import Callable, Iterable, Iterator

import msgspec

from indexer.knowledge.supplied.json_values import json_texts
from indexer.knowledge.supplied.source import KnowledgeFile
from indexer.knowledge.supplied.wikidata_items import Item, RawItem
from search_core.analysis import STOP_WORDS, singular, words
from search_core.knowledge.entity import Entity

_DECODER = msgspec.json.Decoder(RawItem)


def dump_entities(source: KnowledgeFile, language: str, spellings: Iterable[str] | None) -> tuple[str, list[Entity]]:
    """An account of the dump, and its entities. There may be none, since that depends on the catalogue."""
    is_usable = (lambda _: True) if spellings is None else _spelt_with(spellings)
    items: list[Item] = []
    seen = 0
    for raw in _raw_items(source):
        seen += 1
        if any(map(is_usable, raw.names(language))) and (item := raw.item(language)) and item.is_subject:
            items.append(item)
            source.check_count(len(items))
    labels = _class_labels(items, KnowledgeFile(source.path), language)
    return f"Wikidata dump, {seen:,} read", [item.typed(labels) for item in items]


def _raw_items(source: KnowledgeFile) -> Iterator[RawItem]:
    for place, text in json_texts(source):
        try:
            yield _DECODER.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            source.skip(place, f"not a Wikidata item ({error})")


def _spelt_with(spellings: Iterable[str]) -> Callable[[str], bool]:
    known = set(map(singular, spellings))

    def is_usable(name: str) -> bool:
        own = words(name)
        # Any catalogue has the words of "The 100", and a dump has many thousand such titles. "IT" is a subject.
        return all(singular(word) in known for word in own) and any(
            word.isupper() or (not word.isdigit() and word.lower() not in STOP_WORDS) for word in own
        )

    return is_usable


def _class_labels(items: list[Item], source: KnowledgeFile, language: str) -> dict[str, str]:
    """Reads the dump again if it must: a class can precede its instances, and all labels would not fit in memory."""
    labels = {item.entity.id: item.entity.label for item in items}
    wanted = {one for item in items if item.classes and item.classes[0] not in labels for one in item.classes}
    wanted -= labels.keys()
    for raw in _raw_items(source) if wanted else ():
        if raw.id in wanted:
            labels[raw.id] = raw.label(language)
            wanted.remove(raw.id)
            if not wanted:
                break
    return labels

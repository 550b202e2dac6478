"""The entities that an operator supplies: files, and answers from Wikidata."""

from pathlib import Path

from indexer.knowledge.supplied.files import read_entities
from indexer.knowledge.supplied.merging import merge
from indexer.knowledge.supplied.source import MAX_ENTITIES
from indexer.knowledge.supplied.wikidata_lookup import ANSWERED_FILE, look_up
from indexer.progress import Progress
from search_core.corpus import Corpus
from search_core.errors import SourceError
from search_core.knowledge.entity import Entity
from search_core.settings import Settings


def supplied_entities(
    settings: Settings, language: str, corpus: Corpus, keyphrases: dict[str, list[int]], home: Path, progress: Progress
) -> list[Entity]:
    """Ids are unique, and `related` names only entities of the list. `keyphrases` gives the rows that have each."""
    knowledge = settings.knowledge
    sources: list[tuple[str, list[Entity]]] = []
    room = MAX_ENTITIES
    for path in dict.fromkeys(Path(file).expanduser() for file in knowledge.files):
        entities = read_entities(path, language, corpus.spellings, progress, room)
        sources.append((path.name, entities))
        room -= len(entities)
    if knowledge.wikidata_contact.strip():
        commonest = sorted(keyphrases, key=lambda text: (-len(keyphrases[text]), text))[: knowledge.wikidata_lookups]
        entities = look_up(commonest, language, knowledge, home / "cache", progress)
        if len(entities) > room:
            raise SourceError(
                f"Wikidata takes the knowledge base past {MAX_ENTITIES:,} entities. Lower knowledge.wikidata_lookups."
            )
        sources.append(("wikidata", entities))
    return merge(sources)


def has_all_answers(settings: Settings, home: Path) -> bool:
    """False if another run would have more to ask Wikidata."""
    return not settings.knowledge.wikidata_contact.strip() or (home / "cache" / ANSWERED_FILE).exists()

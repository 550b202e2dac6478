"""Looks up a catalogue's keyphrases in Wikidata, asking only for what is not cached."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from indexer.knowledge.supplied.wikidata_api import BATCH, UnavailableError, WikidataApi
from indexer.knowledge.supplied.wikidata_cache import Answers, Cache
from indexer.knowledge.supplied.wikidata_items import Item
from indexer.progress import Progress
from search_core.errors import SourceError
from search_core.knowledge.entity import Entity
from search_core.settings import Knowledge

#: Items kept for a phrase. Each has to be fetched, and the later results are obscure.
_SENSES = 7
#: Items are fetched after this many searches, so that a run that is cut short has something to show.
_ROUND = 100
#: It is in the cache's folder while the last run got every answer that it asked for.
ANSWERED_FILE = "wikidata.answered"


def look_up(phrases: list[str], language: str, settings: Knowledge, folder: Path, progress: Progress) -> list[Entity]:
    url, failure = settings.wikidata_url, ""
    try:
        cache = Cache(folder, url, language)
        (folder / ANSWERED_FILE).unlink(missing_ok=True)
        with (
            closing(WikidataApi(url, settings.wikidata_contact, language)) as api,
            progress.counting("Asking Wikidata", len(phrases)) as advance,
        ):
            for start in range(0, len(phrases), _ROUND):
                part = phrases[start : start + _ROUND]
                for phrase in part:
                    if phrase not in cache.answers.searches:
                        cache.add(Answers(searches={phrase: api.search(phrase)[:_SENSES]}))
                    advance(1)
                _fetch(part, api, cache)
        (folder / ANSWERED_FILE).touch()
    except UnavailableError as error:
        failure = str(error)
    except OSError as error:
        raise SourceError(
            f"Wikidata's answers cannot be kept in {folder} ({error.strerror}). Check its permissions and free space."
        ) from error
    answers = cache.answers
    entities = [item.typed(answers.labels) for item in _subjects(phrases, answers)]
    if failure:
        progress.say(
            f"Wikidata at {url} is unavailable ({failure}); going on with {len(entities):,} cached entities. "
            "The next index run asks for the rest."
        )
    else:
        progress.say(f"Wikidata: {len(entities):,} entities for {len(phrases):,} keyphrases, {api.requests:,} requests")
    return entities


def _fetch(phrases: list[str], api: WikidataApi, cache: Cache) -> None:
    answers, language = cache.answers, api.language
    for ids in _batches(one for phrase in phrases for one in answers.searches[phrase] if one not in answers.items):
        found = api.fetch(ids, "labels|aliases|descriptions|claims")
        items = {one: found[one].item(language) if one in found else None for one in ids}
        cache.add(Answers(items=items, labels={one: item.entity.label for one, item in items.items() if item}))
    classes = (one for item in _subjects(phrases, answers) for one in item.classes)
    for ids in _batches(one for one in classes if one not in answers.labels):
        found = api.fetch(ids, "labels")
        cache.add(Answers(labels={one: found[one].label(language) if one in found else "" for one in ids}))


def _subjects(phrases: list[str], answers: Answers) -> list[Item]:
    items = (answers.items.get(one) for phrase in phrases for one in answers.searches.get(phrase, ()))
    return list({item.entity.id: item for item in items if item and item.is_subject}.values())


def _batches(ids: Iterable[str]) -> Iterator[list[str]]:
    distinct = list(dict.fromkeys(ids))
    return (distinct[start : start + BATCH] for start in range(0, len(distinct), BATCH))

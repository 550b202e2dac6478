"""A knowledge file to entities, by the kind of file."""

import zlib
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from indexer.knowledge.supplied.json_values import json_values
from indexer.knowledge.supplied.records import COLUMNS, record_entities
from indexer.knowledge.supplied.source import MAX_ENTITIES, KnowledgeFile
from indexer.knowledge.supplied.wikidata_dump import dump_entities
from indexer.knowledge.supplied.wikidata_items import is_item
from indexer.progress import Progress
from indexer.sources.delimited import delimited_records
from indexer.sources.report import Diagnostics
from search_core.errors import SourceError
from search_core.knowledge.entity import Entity

_JSON = (".jsonl", ".ndjson", ".json")
_DELIMITED = (".csv", ".tsv")
_RDF = {".ttl": "turtle", ".rdf": "xml", ".xml": "xml", ".owl": "xml", ".nt": "nt"}


def read_entities(
    path: Path,
    language: str = "en",
    spellings: Iterable[str] | None = None,
    progress: Progress | None = None,
    room: int = MAX_ENTITIES,
) -> list[Entity]:
    """With the file's own ids, which may repeat. `spellings`, the catalogue's words, narrow a Wikidata dump."""
    source, progress = KnowledgeFile(path, room), progress or Progress()
    try:
        path.stat()  # A mistyped path is reported as missing, whatever its extension.
        kind, entities = _read(source, language, spellings)
    except UnicodeError as error:
        raise SourceError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        if cause := getattr(error, "strerror", None):
            raise SourceError(f"{path} cannot be read ({cause}). Check the path and its permissions.") from error
        raise SourceError(f"{path} cannot be unpacked ({error}). Download or compress it again.") from error
    count = f"{len(entities):,} {'entity' if len(entities) == 1 else 'entities'}"
    progress.say(f"{path}: {count} ({kind})" + (f", {source.skipped:,} skipped" if source.skipped else ""))
    for fault in source.faults:
        progress.say(f"  {fault}")
    return entities


def _read(source: KnowledgeFile, language: str, spellings: Iterable[str] | None) -> tuple[str, list[Entity]]:
    remedy = "Give a file whose records each have a label, under a name such as label, name or preferredLabel."
    if source.suffix in _JSON:
        values = json_values(source)
        first = list(islice(values, 1))
        if first and is_item(first[0][1]):
            values.close()
            source.skipped, source.faults = 0, []  # The dump is read from its start again.
            return dump_entities(source, language, spellings)
        kind, entities = "JSON", record_entities(chain(first, values), source, language)
    elif source.suffix in _DELIMITED:
        kind, entities = "table", _table_entities(source, language)
    elif source.suffix in _RDF:
        from indexer.knowledge.supplied.skos import skos_entities  # rdflib is slow to import

        kind, entities = "SKOS", skos_entities(source, _RDF[source.suffix], language)
        remedy = f"Give a SKOS file whose concepts have a skos:prefLabel in the catalogue's language, {language}."
    else:
        kinds = ", ".join((*_JSON, *_DELIMITED, *_RDF))
        raise SourceError(f"{source.path} is not a known kind of knowledge file. Give --kb one of: {kinds}.")
    if not entities:
        cause = f" ({source.faults[0]})" if source.faults else ""
        raise SourceError(f"{source.path} holds no entities{cause}. {remedy}")
    return kind, entities


def _table_entities(source: KnowledgeFile, language: str) -> list[Entity]:
    diagnostics = Diagnostics()
    entities = record_entities(delimited_records(source.whole_text(), COLUMNS, diagnostics), source, language)
    for problem in diagnostics.skipped:
        source.skip(problem.where, problem.reason)
    for problem in diagnostics.warnings:
        source.warn(problem.where, problem.reason)
    return entities

"""A site's index as a source. Its documents go through the same reading as a file's rows."""

import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from es_plugin.site.index import SiteIndex
from es_plugin.site.profile import Profile, profile_of
from indexer.sources import LoadedSources, read_sources
from search_core.errors import SourceError
from search_core.manifest import SiteCopy
from search_core.settings import Settings

_LISTS = ("org", "subjects", "skills", "instructors")
_ID = "_id"


def read_site(url: str, settings: Settings) -> tuple[LoadedSources, SiteCopy]:
    """The fingerprint is taken first, so that a write during the reading shows as a change afterwards."""
    profile = profile_of(settings.site)
    index, source = SiteIndex(url, settings.site, profile), settings.source
    copy = msgspec.structs.replace(index.describe(), own_rule=bool(profile and profile.has_own_rule))
    ids: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "documents.jsonl"
        with path.open("wb") as file:
            # Readers tidy ids, and the proxy needs the site's own to the letter, so numbers stand in for them.
            for own, document in index.documents():
                row = _row(document, profile) if profile else document
                file.write(msgspec.json.encode(row | {_ID: ids.setdefault(own, str(len(ids)))}) + b"\n")
        if not ids:
            raise SourceError(f"{url} has no course that anyone may find. Check the index's name and --site.")
        try:
            reading = read_sources([path], mapping={**source.map, "id": _ID}, group_by=source.group_by)
        except SourceError as error:
            raise SourceError(str(error).replace(str(path), url)) from None
    originals = {number: own for own, number in ids.items()}
    courses = [msgspec.structs.replace(one, id=originals[one.id]) for one in reading.courses if one.id in originals]
    return LoadedSources(courses, [dataclasses.replace(reading.reports[0], path=url)]), copy


def _row(document: dict[str, Any], profile: Profile) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for field, paths in profile.fields.items():
        values = list(dict.fromkeys(value for path in paths for value in _values(document, path.split("."))))
        if field == "description":
            texts = [str(value) for value in values if value != row.get("title")]
            row[field] = "\n\n".join(text for text in texts if not any(text in other != text for other in texts))
        elif values:
            row[field] = values if field in _LISTS else values[0]
    return row


def _values(value: Any, keys: list[str]) -> Iterator[str | float]:
    if isinstance(value, list):
        for item in value:
            yield from _values(item, keys)
    elif isinstance(value, dict):
        # A document may spell a path as nested objects or as one dotted key.
        for length in range(1, len(keys) + 1):
            key = ".".join(keys[:length])
            yield from _values(list(value.values()) if key == "*" else value.get(key), keys[length:])
    elif not keys and value not in (None, ""):
        yield value

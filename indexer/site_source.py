"""A site's index as a source. Its documents go through the same reading as a file's rows."""

import dataclasses
import tempfile
from pathlib import Path

import msgspec

from es_plugin.site.copying import Row, copy_courses
from es_plugin.site.index import open_site_index
from es_plugin.site.profile import profile_of
from indexer.sources import LoadedSources, read_sources
from indexer.sources.cells import as_line
from search_core.errors import SourceError
from search_core.manifest import SiteCopy
from search_core.settings import Settings

_ID = "_id"


def read_site(url: str, settings: Settings) -> tuple[LoadedSources, SiteCopy]:
    profile = profile_of(settings.site)
    index, source = open_site_index(url, settings.site, profile), settings.source
    ids: dict[str, str] = {}
    other_titles: dict[str, tuple[str, ...]] = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "documents.jsonl"
        with path.open("wb") as file:

            def write(course_id: str, row: Row) -> None:
                if profile:
                    other_titles[course_id] = tuple(filter(None, map(as_line, row.get("other_titles", ()))))
                    row = {field: value for field, value in row.items() if field != "other_titles"}
                # Readers tidy ids, and the proxy needs the site's own to the letter, so numbers stand in for them.
                file.write(msgspec.json.encode(row | {_ID: ids.setdefault(course_id, str(len(ids)))}) + b"\n")

            copy = copy_courses(index, profile, write)
        if not ids:
            raise SourceError(f"{url} has no courses. Check the index's name and --site.")
        try:
            reading = read_sources([path], mapping={**source.map, "id": _ID}, group_by=source.group_by)
        except SourceError as error:
            raise SourceError(str(error).replace(str(path), url)) from None
    originals = {number: own for own, number in ids.items()}
    courses = [
        msgspec.structs.replace(one, id=own, other_titles=other_titles.get(own, ()))
        for one in reading.courses
        if (own := originals.get(one.id)) is not None
    ]
    return LoadedSources(courses, [dataclasses.replace(reading.reports[0], path=url)]), copy

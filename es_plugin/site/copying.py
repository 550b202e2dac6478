"""Turns a site's documents into rows of a catalogue, and tells whether an earlier copy is out of date."""

import hashlib
from collections.abc import Callable
from typing import Any

import msgspec

from es_plugin.site.documents import located, values_at
from es_plugin.site.index import SiteIndex
from es_plugin.site.profile import Profile
from search_core.manifest import SiteCopy

Row = dict[str, Any]

_LISTS = ("other_titles", "org", "subjects", "skills", "instructors")


def copy_courses(index: SiteIndex, profile: Profile | None, take: Callable[[str, Row], object]) -> SiteCopy:
    """Gives each course's id and row to `take`.

    The fingerprint is taken first, so that a write during the reading shows as a change afterwards.
    """
    fingerprint, names = index.fingerprint(), index.names()
    hashes, private, title_fields = [], [], set[str]()
    for document in index.documents():
        row = _row(document.source, profile) if profile else document.source
        take(document.id, row)
        hashes.append(hashlib.sha256(msgspec.json.encode([document.id, row], order="sorted")).digest())
        if not document.is_public:
            private.append(document.id)
        for path in profile.fields.get("title", ()) if profile else ():
            title_fields.update(field for field, _ in located(document.source, path))
    content = msgspec.json.encode([sorted(hashes), sorted(private), names, index.keys()])
    return SiteCopy(
        names,
        fingerprint,
        public=bool(profile and profile.shows_only_public),
        own_rule=bool(profile and profile.has_own_rule),
        digest=hashlib.sha256(content).hexdigest()[:20],
        private_ids=tuple(sorted(private)),
        title_fields=tuple(sorted(title_fields)),
        meilisearch=index.keys(),
    )


def present_state(index: SiteIndex, profile: Profile | None, earlier: SiteCopy) -> SiteCopy:
    """Its `digest` is that of `earlier` unless something that we read has changed. An untouched index is not read."""
    return earlier if index.fingerprint() == earlier.fingerprint else copy_courses(index, profile, lambda *_: None)


def _row(source: dict[str, Any], profile: Profile) -> Row:
    row: Row = {}
    for field, paths in profile.fields.items():
        values = list(dict.fromkeys(value for path in paths for value in values_at(source, path)))
        if field == "description":
            texts = [str(value) for value in values if value != row.get("title")]
            row[field] = "\n\n".join(text for text in texts if not any(text in other != text for other in texts))
        elif values:
            row[field] = values if field in _LISTS or (field == "language" and len(values) > 1) else values[0]
    if others := [title for title in row.pop("other_titles", ()) if title != row.get("title")]:
        row["other_titles"] = others
    return row

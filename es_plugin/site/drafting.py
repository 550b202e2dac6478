"""A first profile for a site, from its mapping and one of its searches."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

import tomlkit

from es_plugin.site.clauses import leaves, typed_text
from es_plugin.site.profile import Field, Kind
from search_core.errors import SourceError


def draft_profile(
    index: str, mapping: dict[str, Any], bodies: list[Any], text: str, field_of: Callable[[str], str]
) -> str:
    """`field_of` tells which field of a course a key of that name fills."""
    carriers = [
        found for _, found in leaves(bodies) if found.fields and not found.prefix and found.kind in get_args(Kind)
    ]
    if not text and len(texts := {found.text for found in carriers}) == 1:
        text = texts.pop()
    carriers = [found for found in carriers if text and text.lower() in (typed_text(found) or found.text).lower()]
    if not carriers:
        raise SourceError(
            "No clause of the request carries a learner's text in named fields. Give what was typed with --text."
        )
    widest = max(carriers, key=lambda found: len(found.fields))

    fields: dict[str, list[str]] = {}
    paths = list(_paths(mapping))
    # A search may name a field's other analysis, such as `title.english`, which no document holds.
    stored = list(
        dict.fromkeys(name if (base := name.rpartition(".")[0]) not in paths else base for name in widest.fields)
    )
    for path in paths:
        field = next(filter(None, map(field_of, (path, *reversed(path.split("."))))), "")
        if field in get_args(Field):
            fields.setdefault(field, []).append(path)
    searched = [name for name in stored if name not in fields.get("title", ())]
    fields["title"] = sorted(fields.get("title") or stored[:1], key=lambda path: (path not in stored, path.count(".")))[
        :1
    ]
    fields.setdefault("description", searched)

    profile = tomlkit.document()
    profile.add(
        tomlkit.comment("A draft. Check the fields, and give `courses` a query for those that anyone may find.")
    )
    profile["index"] = index
    profile.add(tomlkit.comment("courses = { term = { published = true } }"))
    profile["fields"] = fields
    profile["text"] = [{"kinds": [widest.kind], "fields": list(widest.fields)}]
    return tomlkit.dumps(profile)


def _paths(properties: dict[str, Any]) -> Iterator[str]:
    for key, definition in properties.items():
        if "properties" in definition:
            yield from (f"{key}.{rest}" for rest in _paths(definition["properties"]))
        else:
            yield key

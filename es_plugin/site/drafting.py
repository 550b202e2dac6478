"""A first profile for a site, from its mapping and one of its searches."""

from collections.abc import Callable
from typing import Any, get_args

import tomlkit

from es_plugin.site.clauses import Leaf, leaves, typed_text
from es_plugin.site.profile import Field, Kind
from search_core.errors import SourceError

_NAMED_THINGS = ("org", "subjects", "skills", "instructors", "level", "language")


def draft_profile(
    index: str,
    paths: list[str],
    bodies: list[Any] | None,
    text: str,
    recognise: Callable[[str], tuple[str, int] | None],
) -> str:
    """`recognise` tells which field of a course a key of that name fills, and how good a name it is (0 is best).

    Meilisearch has one place for a learner's text, so there are no `bodies` to look for it in.
    """
    widest = None if bodies is None else _widest_carrier(bodies, text)
    # A search may name a field's other analysis, such as `title.english`, which no document holds.
    stored = list(
        dict.fromkeys(
            name if (base := name.rpartition(".")[0]) not in paths else base
            for name in (widest.fields if widest else paths)
        )
    )
    fields: dict[str, list[str]] = {}
    ranks: dict[str, int] = {}
    for path in paths:
        if (found := _field_at(path, recognise)) and found[0] in get_args(Field):
            fields.setdefault(found[0], []).append(path)
            ranks[path] = found[1]
    titles = fields.get("title") or stored[:1]
    fields["title"] = [min(titles, key=lambda path: (path.count("."), ranks.get(path, 0), path not in stored))]
    fields.setdefault("description", [name for name in stored if name not in titles])

    profile = tomlkit.document()
    profile.add(
        tomlkit.comment("A draft. Check the fields, and give `courses` a query for those that anyone may find.")
    )
    profile["index"] = index
    profile.add(tomlkit.comment("courses = { term = { published = true } }"))
    profile["fields"] = fields
    if widest:
        profile["text"] = [{"kinds": [widest.kind], "fields": list(widest.fields)}]
    return tomlkit.dumps(profile)


def _widest_carrier(bodies: list[Any], text: str) -> Leaf:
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
    return max(carriers, key=lambda found: len(found.fields))


def _field_at(path: str, recognise: Callable[[str], tuple[str, int] | None]) -> tuple[str, int] | None:
    """An object says whose a name is: `instructor.name` is no title, while `content.display_name` is."""
    *objects, key = path.split(".")
    own = recognise(path) or recognise(key)
    owner = next(filter(None, map(recognise, objects)), None)
    if owner and owner[0] in _NAMED_THINGS:
        return owner if own is None or own[0] in ("title", owner[0]) else None
    return own or owner

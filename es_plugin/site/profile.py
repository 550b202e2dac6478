"""All that we know of a kind of site, as data."""

from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from search_core.errors import SettingsError
from search_core.settings import Site
from search_core.toml_files import read_toml

Kind = Literal["match", "match_phrase", "multi_match", "query_string", "simple_query_string"]
Field = Literal[
    "title", "other_titles", "description", "url", "code", "org", "subjects", "skills", "instructors",
    "level", "language", "price", "rating", "popularity", "availability",
]  # fmt: skip
_BUILT_IN = files("mappings") / "sites"
_BOUNDS = {"gt", "gte", "lt", "lte"}


class TextShape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A clause of one of these kinds that searches all of `fields` and none of `not_fields`, boosts aside."""

    kinds: tuple[Kind, ...]
    fields: Annotated[tuple[str, ...], Meta(min_length=1)]
    not_fields: tuple[str, ...] = ()


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    #: The usual name of the index of courses.
    index: str
    #: For each field of a course, the paths in a document that hold it. `*` stands for any key.
    fields: dict[Field, tuple[str, ...]]
    #: Meilisearch needs none.
    text: tuple[TextShape, ...] = ()
    #: A query for the documents that are courses, in an index that holds other things too.
    documents: Annotated[dict[str, Any], Meta(min_length=1)] | None = None
    #: A query for the courses that anyone may find. The proxy ranks the others too, for those whom the site shows them.
    courses: Annotated[dict[str, Any], Meta(min_length=1)] | None = None
    #: False where no query can tell those courses from the ones that only some users may see.
    public: bool = True
    #: Brings the score of the site's own clause down to that of plain BM25.
    site_weight: Annotated[float, Meta(gt=0)] = 1.0

    @property
    def shows_only_public(self) -> bool:
        return self.public and bool(self.courses)

    @property
    def has_own_rule(self) -> bool:
        """Whether the operator wrote `courses`. A built-in rule cannot know whose courses a site has."""
        return all(self.courses != load_profile(name).courses for name in profile_names())

    def public_query(self) -> dict[str, Any]:
        """As of this moment."""
        return _as_of(self.courses, datetime.now(UTC).isoformat(timespec="seconds")) or {"match_all": {}}


def _as_of(query: Any, moment: str) -> Any:
    """Open edX keeps dates as keywords. There `now` is only a word, which sorts after every date."""
    if isinstance(query, list):
        return [_as_of(part, moment) for part in query]
    if not isinstance(query, dict):
        return query
    if query.keys() <= _BOUNDS and list(query.values()) == ["now"]:
        return dict.fromkeys(query, moment) | {"format": "strict_date_optional_time"}
    return {key: _as_of(part, moment) for key, part in query.items()}


def profile_names() -> list[str]:
    return sorted(path.name.removesuffix(".toml") for path in _BUILT_IN.iterdir())


def profile_of(site: Site) -> Profile | None:
    return load_profile(site.profile) if site.profile else None


def load_profile(name: str) -> Profile:
    file = _BUILT_IN / f"{name}.toml" if name in profile_names() else Path(name).expanduser()
    if not file.is_file():
        raise SettingsError(
            f"There is no site profile {name!r}. Give --site a TOML file or one of {', '.join(profile_names())}."
        )
    return read_toml(file, Profile, "key", "docs/profiles.md has the form")

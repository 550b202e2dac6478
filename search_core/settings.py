"""The one table of settings, kept in the home's moocsearch.toml. An unknown setting stops start-up."""

import tomllib
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from search_core.analysis import STEMMERS
from search_core.errors import SettingsError
from search_core.home import Home, write_atomically

Weight = Annotated[float, Meta(ge=0, le=100)]


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Source(_Section, frozen=True):
    paths: tuple[str, ...] = ()
    map: dict[str, str] = {}
    group_by: tuple[str, ...] = ()
    encoding: str = "utf-8-sig"
    sheet: str = ""


class Models(_Section, frozen=True):
    embedder: Annotated[str, Meta(min_length=1)] = "ibm-granite/granite-embedding-small-english-r2"
    cross_encoder: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    precision: Literal["auto", "f32", "bf16", "int8"] = "auto"
    stemmer: str = "english"

    def __post_init__(self) -> None:
        if self.stemmer not in STEMMERS:
            raise ValueError(f"stemmer must be one of {', '.join(STEMMERS)}")


class Ranking(_Section, frozen=True):
    """Weights of the parts of a score. A weight of 0 switches its stage off."""

    words: Weight = 1.0
    title_words: Weight = 0.4
    meaning: Weight = 0.62
    title_meaning: Weight = 0.12
    neighbours: Weight = 0.4
    rerank: Weight = 0.25
    popularity: Weight = 0.3
    rating: Weight = 0.2
    availability: Weight = 0.3
    strictness: Annotated[float, Meta(ge=-2, le=100)] = 0.0
    rerank_window: Annotated[int, Meta(ge=2, le=200)] = 12
    rerank_tokens: Annotated[int, Meta(ge=16, le=512)] = 24


class Search(_Section, frozen=True):
    facets: tuple[str, ...] = (
        *("subjects", "level", "language", "org", "platform"),
        *("price", "rating", "popularity", "availability"),
    )
    facet_size: Annotated[int, Meta(ge=1, le=1000)] = 20
    cache_hits: Annotated[int, Meta(ge=0)] = 20_000


class Server(_Section, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8700
    threads: Annotated[int, Meta(ge=1, le=256)] = 8
    title: str = "Course search"
    url_prefix: str = ""
    allow_origins: tuple[str, ...] = ()


class Settings(_Section, frozen=True):
    source: Source = field(default_factory=Source)
    models: Models = field(default_factory=Models)
    ranking: Ranking = field(default_factory=Ranking)
    search: Search = field(default_factory=Search)
    server: Server = field(default_factory=Server)


def load_settings(home: Home) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(_text(home)), Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
        reason = str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown setting")
        raise SettingsError(f"{home.settings_file}: {reason}. Correct it; docs/settings.md lists them all.") from None


def remember(home: Home, **sections: _Section) -> None:
    """Stores what differs from the defaults in these sections, and keeps the file's comments and all else."""
    import tomlkit  # slow to import, and only indexing writes settings

    document = tomlkit.parse(_text(home))
    for name, section in sections.items():
        table: Any = document.setdefault(name, tomlkit.table())
        defaults = msgspec.to_builtins(type(section)())
        for key, value in msgspec.to_builtins(section).items():
            if value == defaults[key]:
                table.pop(key, None)
            elif table.get(key) != (list(value) if isinstance(value, tuple) else value):
                table[key] = value
    write_atomically(home.settings_file, tomlkit.dumps(document).encode())


def _text(home: Home) -> str:
    return home.settings_file.read_text("utf-8-sig") if home.settings_file.exists() else ""

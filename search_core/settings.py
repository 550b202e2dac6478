"""The one table of settings, kept in the home's moocsearch.toml. An unknown setting stops start-up."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta, field
from msgspec.structs import asdict, force_setattr, replace

from search_core.adapters import shipped_adapter
from search_core.errors import SettingsError
from search_core.home import Home, write_atomically
from search_core.inference.card import Kind
from search_core.morphology import STEMMERS
from search_core.toml_files import read_toml

Weight = Annotated[float, Meta(ge=0, le=100)]
Port = Annotated[int, Meta(ge=0, le=65535)]
Threads = Annotated[int, Meta(ge=1, le=1024)]

_NODE_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?(?:/[\w.~-]+)*", re.ASCII | re.IGNORECASE)


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Source(_Section, frozen=True):
    paths: tuple[str, ...] = ()
    map: dict[str, str] = {}
    group_by: tuple[str, ...] = ()
    encoding: str = "utf-8-sig"
    sheet: str = ""


class Access(_Section, frozen=True):
    """How to log in to a cluster. The subclass's name, in capitals, is part of the names of its variables."""

    username: str = ""
    password_file: str = ""
    api_key_file: str = ""
    aws_region: str = ""
    ca_file: str = ""


class Engine(Access, frozen=True):
    #: Nodes of one cluster. With none, the embedded engine serves.
    urls: tuple[str, ...] = ()
    alias: Annotated[str, Meta(pattern=r"^(?:[a-z0-9][a-z0-9._-]{0,199})?\Z")] = ""
    shards: Annotated[int, Meta(ge=1, le=64)] = 1
    replicas: Annotated[int, Meta(ge=0, le=64)] | Literal["auto"] = "auto"
    timeout: Annotated[float, Meta(gt=0, le=600)] = 2.0
    candidates: Annotated[int, Meta(ge=10, le=10_000)] = 300

    def __post_init__(self) -> None:
        force_setattr(self, "urls", node_urls(self.urls, "engine"))


class Site(Access, frozen=True):
    #: The name of a built-in profile, or the path of a TOML file.
    profile: str = ""
    #: Whose courses `serve` may show: those that pass any of these FIELD:VALUE filters, or all.
    public: tuple[Annotated[str, Meta(pattern=r"^[^:]+:.*\S")], ...] | Literal["all"] = ()


class Listener(_Section, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 0
    threads: Threads = 32

    def at(self, host: str | None, port: int | None) -> Self:
        return replace(self, host=host or self.host, port=self.port if port is None else port)


class Proxy(Listener, frozen=True):
    port: Port = 8701
    deadline: Annotated[float, Meta(gt=0, le=60)] = 0.5
    upstream_timeout: Annotated[float, Meta(gt=0)] = 3600.0
    max_matches: Annotated[int, Meta(ge=10, le=60_000)] = 5000
    follow_seconds: Annotated[float, Meta(ge=0)] = 10.0
    #: Signs callers' requests as the proxy, for this region. Callers must then show MOOCSEARCH_PROXY_TOKEN.
    aws_region: str = ""


class Knowledge(_Section, frozen=True):
    files: tuple[str, ...] = ()
    #: Wikidata asks who is calling. Naming someone is what switches its API on.
    wikidata_contact: str = ""
    wikidata_url: str = "https://www.wikidata.org/w/api.php"
    wikidata_lookups: Annotated[int, Meta(ge=1, le=100_000)] = 500


class Models(_Section, frozen=True):
    embedder: Annotated[str, Meta(min_length=1)] = "ibm-granite/granite-embedding-small-english-r2"
    multilingual: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    cross_encoder: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    adapters: bool = True
    precision: Literal["auto", "f32", "bf16", "int8"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    stemmer: str = "english"

    def __post_init__(self) -> None:
        if self.stemmer not in STEMMERS:
            raise ValueError(f"stemmer must be one of {', '.join(STEMMERS)}")

    def adapter_of(self, model: str) -> Path | None:
        return shipped_adapter(model) if self.adapters else None

    def name_of(self, kind: Kind) -> str:
        return self.cross_encoder if kind == "cross-encoder" else self.embedder


class Ranking(_Section, frozen=True):
    """Weights of the parts of a score, which trained factors multiply. A weight of 0 switches its stage off."""

    words: Weight = 1.0
    title_words: Weight = 0.25
    coverage: Weight = 0.3
    meaning: Weight = 0.72
    title_meaning: Weight = 0.12
    multilingual: Weight = 0.8
    neighbours: Weight = 0.4
    phrases: Weight = 0.05
    keywords: Weight = 0.4
    entities: Weight = 0.1
    topic: Weight = 0.1
    cluster: Weight = 0.05
    graph_expansion: Weight = 0.2
    word_expansion: Weight = 0.3
    preferences: Weight = 0.8
    language: Weight = 0.5
    substance: Weight = 0.3
    rerank: Weight = 0.25
    feedback: Weight = 1.0
    popularity: Weight = 0.3
    rating: Weight = 0.2
    availability: Weight = 0.3
    spelling: bool = True
    strictness: Annotated[float, Meta(ge=-2, le=100)] = 0.0
    rerank_window: Annotated[int, Meta(ge=2, le=200)] = 24
    rerank_share: Annotated[float, Meta(gt=0, le=1)] = 1.0
    rerank_tokens: Annotated[int, Meta(ge=16, le=512)] = 64

    @property
    def expansion(self) -> float:
        """The two kinds of expansion make one feature, in which their weights set their shares."""
        return max(self.graph_expansion, self.word_expansion)

    @property
    def rerank_pairs(self) -> int:
        return max(2, round(self.rerank_window * self.rerank_share))


class Search(_Section, frozen=True):
    facets: tuple[str, ...] = (
        *("subjects", "topic", "cluster", "level", "language", "org", "platform"),
        *("price", "rating", "popularity", "availability"),
    )
    facet_size: Annotated[int, Meta(ge=1, le=1000)] = 20
    cache_hits: Annotated[int, Meta(ge=0)] = 10_000
    cache_tenants: Annotated[int, Meta(ge=1)] = 100
    #: The weights of fields and public columns in the word search. Those that are not named keep their usual ones.
    fields: dict[str, Weight] = {}
    #: The same for columns that are searched though they are private.
    private_fields: dict[str, Weight] = {}

    @property
    def added_facets(self) -> set[str]:
        return set(self.facets) - set(Search().facets)


class Rerank(Listener, frozen=True):
    port: Port = 8702
    threads: Threads = 64
    #: Searches use the rerank server here. With none, they do not rerank unless `in_process` is set.
    url: str = ""
    in_process: bool = False
    timeout: Annotated[float, Meta(gt=0, le=60)] = 0.5
    deadline: Annotated[float, Meta(gt=0, le=3600)] = 60.0
    max_documents: Annotated[int, Meta(ge=1)] = 1000
    max_waiting: Annotated[int, Meta(ge=1)] = 2000

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise SettingsError("The rerank URL holds a login. Leave it out, and set MOOCSEARCH_RERANK_TOKEN.")
        force_setattr(self, "url", self.url and node_urls([self.url], "rerank")[0])


class Server(Listener, frozen=True):
    port: Port = 8700
    threads: Threads = 8
    overload_seconds: Annotated[float, Meta(gt=0)] = 0.5
    title: str = "Course search"
    #: Of the learners' pages. With none, each learner's URL or browser chooses.
    language: str = ""
    url_prefix: str = ""
    allow_origins: tuple[str, ...] = ()


class Keys(_Section, frozen=True):
    required: bool = False


class Events(_Section, frozen=True):
    enabled: bool = True
    retention_days: Annotated[float, Meta(gt=0, le=36_500)] = 90.0
    #: Nothing is learned or suggested for a text that fewer clients have typed.
    min_clients: Annotated[int, Meta(ge=2)] = 5
    per_second: Annotated[float, Meta(ge=0.001, le=1e9)] = 2000.0
    burst: Annotated[int, Meta(ge=1, le=10**9)] = 250_000
    #: The addresses and networks of the site's own machines, which may speak for many learners.
    trusted: tuple[str, ...] = ("127.0.0.1", "::1")

    def __post_init__(self) -> None:
        for network in self.trusted:
            ip_network(network, strict=False)


class Refresh(_Section, frozen=True):
    min_searches: Annotated[int, Meta(ge=20)] = 200
    min_rounds: Annotated[int, Meta(ge=10)] = 50
    queries: str = ""
    qrels: str = ""


class History(_Section, frozen=True):
    """Which bundles stay for a rollback: the latest, and the last of each of so many hours and days that have any."""

    latest: Annotated[int, Meta(ge=2, le=1000)] = 3
    hourly: Annotated[int, Meta(ge=0, le=1000)] = 3
    daily: Annotated[int, Meta(ge=0, le=1000)] = 7


class Schedule(_Section, frozen=True):
    at: Annotated[str, Meta(pattern=r"^(?:[01]?\d|2[0-3]):[0-5]\d\Z")] = "03:00"
    timezone: str = ""


class Settings(_Section, frozen=True):
    source: Source = field(default_factory=Source)
    engine: Engine = field(default_factory=Engine)
    knowledge: Knowledge = field(default_factory=Knowledge)
    site: Site = field(default_factory=Site)
    proxy: Proxy = field(default_factory=Proxy)
    models: Models = field(default_factory=Models)
    ranking: Ranking = field(default_factory=Ranking)
    search: Search = field(default_factory=Search)
    rerank: Rerank = field(default_factory=Rerank)
    server: Server = field(default_factory=Server)
    keys: Keys = field(default_factory=Keys)
    events: Events = field(default_factory=Events)
    refresh: Refresh = field(default_factory=Refresh)
    history: History = field(default_factory=History)
    schedule: Schedule = field(default_factory=Schedule)


def node_urls(urls: Iterable[str], section: str) -> tuple[str, ...]:
    """A URL is never repeated in a message, since it may hold a secret."""
    cleaned = tuple(dict.fromkeys(url.strip().rstrip("/") for url in urls))
    if any("@" in url for url in cleaned):
        prefix = f"MOOCSEARCH_{section.upper()}"
        raise SettingsError(
            f"The {section} URL holds a login, which would be stored. Set {prefix}_USERNAME and {prefix}_PASSWORD."
        )
    if not all(map(_NODE_URL.fullmatch, cleaned)):
        raise SettingsError(f"The {section} URL is not usable. Write http://HOST:PORT or https://HOST:PORT.")
    return cleaned


def load_settings(home: Home, *, rerank_url: str | None = None) -> Settings:
    settings = read_toml(home.settings_file, Settings, "setting", "docs/settings.md lists them all")
    if rerank_url is None:
        return settings
    return replace(settings, rerank=msgspec.convert(asdict(settings.rerank) | {"url": rerank_url}, Rerank))


@contextmanager
def remembering(home: Home, loaded: Settings, changed: Settings) -> Iterator[None]:
    """Stores what was changed in the loaded settings, unless the block fails.

    Comments stay, and so does any other setting that the operator has edited since they were loaded.
    """
    import tomlkit  # slow to import, and only indexing writes settings

    before = home.settings_file.read_text("utf-8-sig") if home.settings_file.exists() else ""
    document = tomlkit.parse(before)
    defaults, old, new = (msgspec.to_builtins(settings) for settings in (Settings(), loaded, changed))
    for name, section in new.items():
        for key, value in section.items():
            if value == old[name][key]:
                continue
            table: Any = document.setdefault(name, tomlkit.table())
            if value == defaults[name][key]:
                table.pop(key, None)
            else:
                table[key] = value
    write_atomically(home.settings_file, tomlkit.dumps(document).encode())
    try:
        yield
    except BaseException:
        write_atomically(home.settings_file, before.encode())
        raise

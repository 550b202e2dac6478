"""What a bundle is, and the check that its files are whole."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import msgspec
from zlib_ng import zlib_ng

from search_core.disk import sync
from search_core.errors import BundleError, PendingError
from search_core.home import write_atomically
from search_core.inference.card import ModelCard

FORMAT = 2
#: However small the catalogue, a match by meaning stands this many standard deviations above chance.
MIN_DEVIATIONS = 2.0
_FILE = "manifest.json"
REMEDY = "Run `moocsearch index` again, or `moocsearch rollback`."
#: What an early bundle lacks, by the names that replies and health checks give.
PENDING = {
    "meaning": "search by meaning",
    "topics": "topics and keyphrases",
    "similar": "similar courses",
    "paths": "learning paths",
    "concepts": "concepts",
}


class Calibration(msgspec.Struct, frozen=True):
    """The scales of this bundle's models on this catalogue, measured so that any model works untuned."""

    #: The mean and standard deviation of the cosine between a query and a course picked at random.
    cosine_mean: float
    cosine_spread: float
    #: The cosine at which a course matches by meaning alone.
    threshold: float
    #: The higher bar for a query that has no known word, which may be nonsense.
    nonsense_threshold: float
    #: The standard deviation of the cross-encoder's scores among a query's nearest courses.
    rerank_spread: float

    @property
    def floor(self) -> float:
        return self.cosine_mean + MIN_DEVIATIONS * self.cosine_spread


class MatcherCheck(msgspec.Struct, frozen=True):
    """Pair accuracy on held-out courses, without the matcher and with it."""

    before: float
    after: float
    kept: bool


class Fit(msgspec.Struct, frozen=True):
    """When topics, the link predictor and the matcher were last trained."""

    courses: int
    #: Courses added, changed or removed since.
    changes: int
    matcher: MatcherCheck | None


class Placement(msgspec.Struct, frozen=True):
    """The index on a cluster that belongs to a bundle."""

    urls: tuple[str, ...]
    product: str
    version: str
    #: Otherwise the bundle's own vectors are scanned.
    searches_vectors: bool
    index: str
    alias: str
    shards: int
    #: Whether it holds the mean of each course's vectors. With an earlier index, the bundle's vectors are scanned.
    has_means: bool = False

    def __str__(self) -> str:
        vectors = "" if self.searches_vectors else ", with the vectors in the bundle"
        return f"{self.product} {self.version} at {', '.join(self.urls)}{vectors}"


class MeilisearchKeys(msgspec.Struct, frozen=True):
    """How a Meilisearch index can be asked for a course, and those of its settings that a merged reply must keep."""

    primary_key: str
    #: The field that holds a course's id. If it is not the primary key, that is the id's SHA-1.
    id_field: str
    #: A filterable field that holds the id, or the primary key itself. Empty if there is none.
    filter_field: str
    #: Whether the index's ranking rules put a request's `sort` before relevance.
    sorts_first: bool
    #: No query gives or counts more hits than this.
    max_hits: int = 1000
    max_facet_values: int = 100
    #: `alpha` or `count` for each facet, and under `*` for the others.
    facet_order: dict[str, str] = {}
    #: Why no search of the index can be merged, as a sentence for `replay`. Empty if they can.
    obstacle: str = ""

    def key_of(self, course_id: str) -> str:
        if self.id_field == self.primary_key:
            return course_id
        return hashlib.sha1(course_id.encode(), usedforsecurity=False).hexdigest()


class SiteCopy(msgspec.Struct, frozen=True):
    """The site's index that a bundle's courses were read from."""

    #: The name that was given, first, and the other names of the same documents.
    names: tuple[str, ...]
    #: Changes whenever a document is written.
    fingerprint: str
    #: Whether they were read under a rule that tells which courses anyone may see. None is not recorded.
    public: bool | None = None
    #: Whether the operator wrote that rule. None is not recorded.
    own_rule: bool | None = None
    #: Changes only when something does that was copied.
    digest: str = ""
    #: The courses that fail that rule. Only the proxy searches them, where the site's own filters decide who sees them.
    private_ids: tuple[str, ...] = ()
    #: The fields of the site's documents that held titles.
    title_fields: tuple[str, ...] = ()
    meilisearch: MeilisearchKeys | None = None


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: str
    created: datetime
    sources: tuple[str, ...]
    courses: int
    stemmer: str
    embedder: ModelCard
    #: With none, the embedder reads the queries too.
    query_encoder: ModelCard | None = None
    cross_encoder: ModelCard | None
    multilingual: ModelCard | None = None
    calibration: Calibration
    fit: Fit
    #: None is the embedded engine.
    cluster: Placement | None = None
    site: SiteCopy | None = None
    #: Whether the engine has the words' exact forms. Without them, quotes and exclusions go by stems.
    exact_forms: bool = False
    #: The fields and columns that each have a field of their own in the engine.
    separate_fields: tuple[str, ...] = ()
    #: Of an early bundle, the keys of `PENDING`. It has no model, and `embedder` only names the one to come.
    pending: tuple[str, ...] = ()
    #: A digest of what the index run read, and the identities of the models that its settings asked for.
    inputs: str = ""
    exports: tuple[str, ...] = ()
    #: The number of the last edit that the index run took in.
    last_edit: int = 0
    #: The CRC-32 of each file.
    checksums: dict[str, int] = {}

    @property
    def query_model(self) -> ModelCard:
        return self.query_encoder or self.embedder

    def require(self, needed: str) -> None:
        """`needed` is a key of `PENDING`."""
        if needed in self.pending:
            raise PendingError(
                f"This catalogue is still being indexed, and has no {PENDING[needed]} yet. "
                "Wait for `moocsearch index` to end, or run it again if it was stopped."
            )


def in_words(pending: Iterable[str]) -> str:
    return ", ".join(PENDING.get(name, name) for name in pending)


class _AnyFormat(msgspec.Struct):
    format: int


def seal(manifest: Manifest, folder: Path) -> None:
    """Writes the manifest last. Afterwards the whole bundle is on the disk."""
    paths = [path for path in sorted(folder.rglob("*")) if path != folder / _FILE]
    # tantivy takes its locks whenever the index is opened.
    files = [path for path in paths if path.is_file() and path.suffix != ".lock"]
    checksums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    (folder / _FILE).write_bytes(_encoded(manifest, checksums))
    for path in (*paths, folder / _FILE, folder, folder.parent):
        sync(path)


def overwrite(folder: Path, files: dict[str, bytes]) -> None:
    """Replaces files of a sealed bundle. They go unchecked meanwhile, so the bundle opens wherever this stops."""
    manifest = read_manifest(folder)
    others = {name: checksum for name, checksum in manifest.checksums.items() if name not in files}
    write_atomically(folder / _FILE, _encoded(manifest, others))
    for name, content in files.items():
        write_atomically(folder / name, content)
    write_atomically(folder / _FILE, _encoded(manifest, others | {name: _checksum(folder / name) for name in files}))


def is_sealed(folder: Path) -> bool:
    return (folder / _FILE).exists()


def read_manifest(folder: Path) -> Manifest:
    try:
        content = (folder / _FILE).read_bytes()
        found = msgspec.json.decode(content, type=_AnyFormat).format
        if found > FORMAT:
            raise BundleError(
                f"Bundle {folder.name} has format {found}, and this moocsearch reads up to {FORMAT}. "
                "Upgrade moocsearch, or run `moocsearch index` again."
            )
        return msgspec.json.decode(content, type=Manifest)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        raise BundleError(f"Bundle {folder.name} has no readable manifest. {REMEDY}") from None


def verify(manifest: Manifest, folder: Path) -> None:
    for name, checksum in manifest.checksums.items():
        if not (folder / name).is_file() or _checksum(folder / name) != checksum:
            raise BundleError(f"Bundle {folder.name} is damaged: {name} is missing or changed. {REMEDY}")


def _encoded(manifest: Manifest, checksums: dict[str, int]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(msgspec.structs.replace(manifest, checksums=checksums)))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib_ng.crc32(block, checksum)
    return checksum

"""The Python API. Heavy imports wait until they are needed, so that `import moocsearch` and `--help` are quick."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import asdict, replace

from course_ranking.request import Request
from moocsearch.given_records import encode_record, storing
from moocsearch.installation import require_complete_install
from search_core.errors import UnauthorizedError
from search_core.home import Home
from search_core.settings import Engine, Settings, Source, load_settings
from search_service.path_request import PathRequest

if TYPE_CHECKING:
    from feedback_loop.reports import Report
    from indexer.build import IndexSummary
    from indexer.edits.editor import Editor
    from indexer.progress import Progress
    from learning_paths import planner
    from search_core.course import Course
    from search_core.edits.outcome import Outcome
    from search_service.concepts import CourseConcepts
    from search_service.keys import Keys
    from search_service.live import LiveSearcher
    from search_service.reply import Reply, Suggestion

PathLike = str | os.PathLike[str]
#: A course as in a JSON source.
Record = Mapping[str, Any]


def index(
    *sources: PathLike | Iterable[Record],
    home: PathLike | None = None,
    engine: str | None = None,
    site: PathLike | None = None,
    ca_file: PathLike | None = None,
    kb: Sequence[PathLike] | None = None,
    refit: bool = False,
    force: bool = False,
    mapping: Mapping[str, str] | None = None,
    group_by: Sequence[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: Progress | None = None,
) -> IndexSummary:
    """Builds and promotes a bundle. With no sources, reads again those that the home remembers, as it read them.

    A source is a path, a URL, or records as in a JSON file, which the home then keeps. `engine` is "embedded", or
    the URLs of a cluster's nodes joined by commas. `force` accepts a source that has lost most of its courses.
    """
    require_complete_install()
    from es_plugin.site.index import is_url
    from indexer.build import build_index
    from indexer.progress import Progress
    from promotion.runs import recording

    located, stored = Home.locate(home), ExitStack()
    named = [one for one in sources if isinstance(one, str | os.PathLike)]
    given = [one for one in sources if not isinstance(one, str | os.PathLike)]

    def with_options(settings: Settings) -> Settings:
        paths = tuple(str(one) if is_url(str(one)) else _absolute(one) for one in named)
        if given:
            paths += (str(stored.enter_context(storing(located, chain(*given)))),)
        paths = paths or settings.source.paths
        # Options remembered for one export would misread another.
        source = settings.source if paths == settings.source.paths or not settings.source.paths else Source()
        source = Source(
            paths=paths,
            map={**source.map, **(mapping or {})},
            group_by=source.group_by if group_by is None else tuple(filter(None, _many(group_by))),
            encoding=encoding or source.encoding,
            sheet=source.sheet if sheet is None else sheet,
        )
        chosen = asdict(settings.engine)
        if engine is not None:
            chosen["urls"] = () if engine.strip().lower() == "embedded" else tuple(engine.split(","))
        if ca_file is not None:
            chosen["ca_file"] = ca_file and _absolute(ca_file)
        settings = replace(settings, source=source, engine=Engine(**chosen))
        if site is not None:
            settings = replace(settings, site=replace(settings.site, profile=site_profile(site)))
        if ca_file is not None and any(map(is_url, paths)):
            settings = replace(settings, site=replace(settings.site, ca_file=chosen["ca_file"]))
        if kb is not None:
            files = tuple(map(_absolute, filter(None, [kb] if isinstance(kb, str | os.PathLike) else kb)))
            settings = replace(settings, knowledge=replace(settings.knowledge, files=files))
        return settings

    with recording(located, "index"), stored:
        return build_index(located, with_options, progress or Progress(), refit=refit, force=force)


def refresh(
    home: PathLike | None = None,
    *,
    queries: PathLike | None = None,
    qrels: PathLike | None = None,
    experiment: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Learns from the home's events, and promotes the result if it ranks better, or starts an `experiment` on it."""
    require_complete_install()
    from feedback_loop.refresh import run_refresh
    from indexer.progress import Progress
    from promotion.runs import recording

    located = Home.locate(home)
    given = {name: _absolute(path) for name, path in (("queries", queries), ("qrels", qrels)) if path}
    with recording(located, "refresh"):
        settings = load_settings(located)
        settings = replace(settings, refresh=replace(settings.refresh, **given))
        return run_refresh(located, settings, progress or Progress(), experiment=experiment)


def keys(home: PathLike | None = None) -> Keys:
    """Mints and revokes the home's search keys."""
    from search_service.keys import Keys

    located = Home.locate(home)
    located.state()  # a mistyped home must not seem to have revoked a key
    return Keys(located)


class Search:
    """Searches a home, following each new bundle. One instance can serve many threads.

    Without `warm` it opens sooner, and the first query that needs a table or a model waits for it.
    """

    def __init__(self, home: PathLike | None = None, *, rerank_url: str | None = None, warm: bool = True) -> None:
        from search_service.live import LiveSearcher

        located = Home.locate(home)
        self._live = LiveSearcher(located, load_settings(located, rerank_url=rerank_url), warm=warm)

    def with_key(self, key: str) -> Search:
        """The same searches as the key's holder would get. Each call checks the key."""
        from search_service.keys import KeyedSearcher

        keyed = copy.copy(self)
        keyed._live = KeyedSearcher(self._live, key)
        vars(keyed).pop("_editor", None)
        return keyed

    def search(
        self,
        text: str = "",
        *,
        size: int = 10,
        start: int = 0,
        filters: Sequence[str] = (),
        sort: str = "relevance",
        facets: Sequence[str] | None = None,
        group: bool = True,
        explain: bool = False,
        spell: bool = True,
        lang: str = "",
        require: Sequence[str] = (),
        facet_size: int | None = None,
        facet_query: str = "",
        stats: Sequence[str] = (),
    ) -> Reply:
        named = None if facets is None else _many(facets)
        request = Request(
            text,
            size,
            start,
            _many(filters),
            sort,
            named,
            group,
            explain,
            spell,
            lang,
            require=_many(require),
            facet_size=facet_size,
            facet_query=facet_query,
            stats=_many(stats),
        )
        return self._live.current().search(request)

    def suggest(self, text: str, size: int = 8, *, filters: Sequence[str] = ()) -> list[Suggestion]:
        return self._live.current().suggest(text, size, _many(filters))

    def course(self, course_id: str, *, filters: Sequence[str] = ()) -> Course:
        return self._live.current().course(course_id, _many(filters))

    def similar(self, course_id: str, size: int = 6, *, filters: Sequence[str] = ()) -> list[Course]:
        return self._live.current().similar(course_id, size, _many(filters))

    def path(
        self,
        target: str = "",
        *,
        goal: str = "",
        known: Sequence[str] = (),
        completed: Sequence[str] = (),
        filters: Sequence[str] = (),
    ) -> planner.Path:
        """To the course whose id is `target`, or else to the one that suits `goal` best."""
        from search_service.paths import plan

        return plan(self._live.current(), PathRequest(target, goal, _many(known), _many(completed), _many(filters)))

    def concepts(self, course_id: str, *, filters: Sequence[str] = ()) -> CourseConcepts:
        from search_service.concepts import explore

        return explore(self._live.current(), course_id, _many(filters))

    def put(self, course_id: str, record: Record | Course) -> Outcome:
        """Adds or replaces a course. When it returns, the edit is on the disk, and the next search has it."""
        return self._editor.put(str(course_id), _record(record))

    def delete(self, course_id: str) -> Outcome:
        return self._editor.delete(str(course_id))

    def edit(self, put: Iterable[Record | Course] = (), delete: Iterable[str] = ()) -> list[Outcome]:
        """A batch, which is stored whole or not at all."""
        deleted = [delete] if isinstance(delete, str) else list(map(str, delete))
        return self._editor.edit(list(map(_record, put)), deleted)

    @cached_property
    def _editor(self) -> Editor:
        from search_service.live import LiveSearcher

        if type(self._live) is not LiveSearcher:
            raise UnauthorizedError("A search key cannot change courses. Use the Search that `with_key` was called on.")
        return open_editor(self._live)


def open_editor(live: LiveSearcher) -> Editor:
    require_complete_install()
    from indexer.edits.editor import Editor

    return Editor(live.home, lambda: live.current().pipeline)


def _record(record: Record | Course) -> Any:
    """As JSON would carry it, so that a date or a NumPy number means here what it means in a file."""
    return msgspec.json.decode(encode_record(record))


def site_profile(site: PathLike) -> str:
    """The name of a built-in profile or the absolute path of a file, once it is known to load."""
    from es_plugin.site.profile import load_profile, profile_names

    if site:
        load_profile(str(site))
    return str(site) if not site or site in profile_names() else _absolute(site)


def _many(values: Sequence[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _absolute(path: PathLike) -> str:
    return str(Path(path).expanduser().absolute())

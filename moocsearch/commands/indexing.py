"""`index`, `status` and `rollback`."""

import time
from collections.abc import Mapping
from typing import Annotated

from typer import Argument, Option

from moocsearch import library
from moocsearch.commands.options import HomeOption, JsonOption, QuietOption, SiteOption
from moocsearch.commands.terminal import show, show_json
from moocsearch.plurals import counted
from search_core.errors import BadRequestError
from search_core.home import Home
from search_core.manifest import in_words, read_manifest, verify
from search_core.settings import load_settings


def index(
    sources: Annotated[
        list[str] | None,
        Argument(
            help="Files, folders, or the URL of a site's index. Without any, those of the last run.", show_default=False
        ),
    ] = None,
    engine: Annotated[
        str | None,
        Option(metavar="URL", help="A cluster's nodes, joined by commas, or `embedded`. The home remembers it."),
    ] = None,
    site: SiteOption = None,
    ca_file: Annotated[str | None, Option(metavar="FILE", help="The authority of the cluster's certificate.")] = None,
    kb: Annotated[
        list[str] | None, Option(metavar="FILE", help="A knowledge base to add. Repeats. The home remembers them.")
    ] = None,
    refit: Annotated[bool, Option("--refit", help="Train topics and the keyword models again.")] = False,
    force: Annotated[
        bool,
        Option("--force", help="Build even if nothing changed, or most courses or a column that hides some are lost."),
    ] = False,
    mapping: Annotated[
        list[str] | None, Option("--map", metavar="FIELD=COLUMN", help="Fill a field from a column. Repeats.")
    ] = None,
    group_by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Rows equal in these columns are runs of one course.")
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of text files.", show_default="UTF-8")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    quiet: QuietOption = False,
    home: HomeOption = None,
) -> None:
    """Build a bundle from a catalogue, and start serving from it."""
    from moocsearch.commands.progress import TerminalProgress

    started = time.monotonic()
    summary = library.index(
        *sources or (),
        home=home,
        engine=engine,
        site=site,
        ca_file=ca_file,
        kb=kb or None,
        refit=refit,
        force=force,
        mapping=dict(map(_pair, mapping or ())),
        group_by=group_by or None,
        encoding=encoding,
        sheet=sheet,
        progress=None if quiet else TerminalProgress(),
    )
    if quiet:
        return
    if summary.unchanged:
        show(f"Nothing has changed, so there is nothing to do. Bundle {summary.version} stays live.")
        return
    show(
        f"Indexed {counted(summary.courses, 'course')} in {time.monotonic() - started:.0f} s: "
        f"{summary.embedded:,} embedded, {summary.courses - summary.embedded:,} reused, {summary.removed:,} removed, "
        f"{counted(summary.skipped, 'row')} skipped. Bundle {summary.version} is live."
    )


def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show the served bundle, and check that its files are whole and its cluster answers."""
    from promotion.history import kept_manifests

    located = Home.locate(home)
    settings = load_settings(located)
    state = located.state()
    folder = located.bundle_folder(state.current)
    manifest = read_manifest(folder)
    verify(manifest, folder)
    facts = {
        "home": str(located.path),
        "bundle": manifest.version,
        "previous": state.previous,
        "created": manifest.created.isoformat(),
        "courses": manifest.courses,
        "sources": manifest.sources,
        "engine": str(manifest.cluster or "embedded"),
    }
    if manifest.site:
        from site_proxy.mode import read_mode

        facts |= {"site": settings.site.profile, "proxy": read_mode(located)}
    if manifest.cluster:
        from es_plugin.opening import open_engine
        from search_core.bundle import Bundle

        open_engine(Bundle(folder), settings.engine)
        facts |= {"index": manifest.cluster.index, "alias": manifest.cluster.alias}
    models = {
        "embedder": None if manifest.pending else manifest.embedder,
        "query_encoder": manifest.query_encoder,
        "cross_encoder": manifest.cross_encoder,
        "multilingual": manifest.multilingual,
    }
    earlier = kept_manifests(located)[1:]
    if as_json:
        history = [{"bundle": one.version, "courses": one.courses, "sources": one.sources} for one in earlier]
        show_json(facts | models | {"fit": manifest.fit, "history": history, "pending": manifest.pending})
        return
    if manifest.pending:
        facts["still to come"] = in_words(manifest.pending)
        facts["indexing"] = "under way" if located.is_being_changed() else "stopped: run `moocsearch index` to go on"
        _show_facts(facts)
        return
    facts["fitted"] = (
        f"on {counted(manifest.fit.courses, 'course')}, with {counted(manifest.fit.changes, 'change')} since"
    )
    if check := manifest.fit.matcher:
        verdict = "kept" if check.kept else "not kept"
        facts["matcher"] = f"{verdict}: held-out accuracy {check.after:.1%}, against {check.before:.1%} without it"
    _show_facts(facts | {name: card and card.label for name, card in models.items()})
    for number, one in enumerate(earlier):
        summary = f"{counted(one.courses, 'course')} from {', '.join(one.sources)}"
        show(f"{'' if number else 'history':<15}{one.version}  {summary}")


def rollback(
    bundle: Annotated[str | None, Argument(help="One that `status` lists.", show_default="the previous one")] = None,
    home: HomeOption = None,
) -> None:
    """Serve an earlier bundle again. A second rollback undoes the first."""
    from promotion.switching import roll_back

    state = roll_back(Home.locate(home), bundle)
    show(f"Bundle {state.current} is live, in place of {state.previous}.")


def _show_facts(facts: Mapping[str, object]) -> None:
    for name, value in facts.items():
        show(f"{name:<15}{', '.join(value) if isinstance(value, tuple) else value or 'none'}")


def _pair(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise BadRequestError(f"--map {text} names no column. Write FIELD=COLUMN, such as --map title=Name.")
    return field.strip(), column

"""`replay`."""

import asyncio
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument

from moocsearch.commands.options import HomeOption, JsonOption, SiteOption, UpstreamOption
from moocsearch.commands.proxying import site_of
from moocsearch.commands.terminal import show, show_json
from search_core.errors import SourceError
from search_core.home import Home
from search_core.settings import load_settings

if TYPE_CHECKING:
    from feedback_loop.shadow import Summary
    from search_core.bundle import Bundle

_WIDTH = 44
_HITS = 5
_PATIENCE = 60.0


def replay(
    files: Annotated[
        list[Path] | None, Argument(help="Requests as JSON or JSON Lines.", show_default="shadow mode's record")
    ] = None,
    upstream: UpstreamOption = None,
    site: SiteOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Report what the proxy changes for a site's searches."""
    from es_plugin.cluster.credentials import Credentials
    from es_plugin.site.index import is_meilisearch
    from feedback_loop import replay as replaying
    from feedback_loop.shadow import summarise
    from search_core.bundle import Bundle
    from site_proxy.comparison import SHADOW_FILE, Comparison
    from site_proxy.opening import open_gateway
    from site_proxy.upstream import Upstream

    located = Home.locate(home)
    settings, bundle = load_settings(located), Bundle.current(located)
    bundle.manifest.require("meaning")
    if not files and not (located.path / SHADOW_FILE).exists():
        raise SourceError("Nothing is recorded yet. Run `moocsearch proxy --shadow`, or name a file of requests.")
    records = [record for file in files or [located.path / SHADOW_FILE] for record in replaying.read_records(file)]
    try:
        comparisons = msgspec.convert([record for record in records if "added_ms" in record], list[Comparison])
        requests = msgspec.convert([record for record in records if "added_ms" not in record], list[replaying.Recorded])
    except msgspec.ValidationError as error:
        raise SourceError(f"A record is not a request ({error}). Give each a path and a body.") from None
    reasons: list[str] = []
    if requests:
        urls, profile = site_of(settings, upstream, site)
        login = Credentials(settings.site, "Bearer" if any(map(is_meilisearch, settings.source.paths)) else "ApiKey")
        patient = msgspec.structs.replace(settings, proxy=msgspec.structs.replace(settings.proxy, deadline=_PATIENCE))
        gateway = open_gateway(located, patient, profile, Upstream(urls, settings.site.ca_file, _PATIENCE, login))
        gateway.catalogue.load()
        replayed, reasons = asyncio.run(replaying.replay(requests, gateway))
        comparisons += replayed
    summary = summarise(comparisons, reasons)
    if as_json:
        show_json(summary)
    else:
        _show(summary, bundle)


def _show(summary: "Summary", bundle: "Bundle") -> None:
    for reason, count in summary.unchanged.items():
        show(f"Passed through          {count:,}: {reason}")
    if not summary.searches:
        show("No request would be changed.")
        return
    show(f"Searches rewritten      {summary.searches:,}")
    show(f"Empty searches rescued  {summary.rescued:,} of {summary.empty_before:,}")
    show(f"Spelling corrected      {summary.corrected:,}")
    if summary.overlap is not None:
        show(f"Overlap                 {summary.overlap:.0%} of the site's first ten stay in the first ten")
    show(f"Added time, median      {summary.median_added_ms:.1f} ms")
    show(f"Rejected by the cluster {summary.rejected:,}")

    def title(course_id: str | None) -> str:
        row = bundle.columns.row_of.get(course_id or "")
        return (course_id or "" if row is None else bundle.courses[row].title)[: _WIDTH - 2]

    for heading, examples in (("Rescued", summary.rescues), ("Changed most", summary.changes)):
        for one in examples:
            after = one.after or one.before
            show()
            show(f"{heading}: {one.text}" + (f" (read as {one.corrected})" if one.corrected else ""))
            show(f"  {f'Before: {one.before.total:,}':<{_WIDTH}}After: {after.total:,}")
            for old, new in zip_longest(one.before.ids[:_HITS], after.ids[:_HITS]):
                show(f"  {title(old):<{_WIDTH}}{title(new)}")

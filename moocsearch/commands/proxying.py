"""`proxy`, `switch` and `profile`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from moocsearch.commands.options import HomeOption, HostOption, PortOption, RerankOption, SiteOption, UpstreamOption
from moocsearch.commands.terminal import show
from moocsearch.logs import start_logging
from search_core.errors import SettingsError
from search_core.home import Home
from search_core.settings import Settings, load_settings, node_urls

if TYPE_CHECKING:
    from es_plugin.site.profile import Profile

_MIN_TOKEN = 16


def proxy(
    upstream: UpstreamOption = None,
    site: SiteOption = None,
    shadow: Annotated[bool, Option("--shadow", help="Serve the site's own results, and record ours.")] = False,
    port: PortOption = None,
    host: HostOption = None,
    rerank_url: RerankOption = None,
    home: HomeOption = None,
) -> None:
    """Stand between a site and its search engine, and improve its learners' searches."""
    from http_serving.server import listen, url_of
    from http_serving.supervisor import Assignment, Supervisor

    assignment = Assignment.of_this_process()
    located = Home.locate(home)
    settings = load_settings(located, rerank_url=rerank_url)
    own = settings.proxy.at(host, port)
    urls, profile = site_of(settings, upstream, site)
    token = os.environ.get("MOOCSEARCH_PROXY_TOKEN", "")
    if token and not own.aws_region:
        raise SettingsError(
            "MOOCSEARCH_PROXY_TOKEN guards nothing without proxy.aws_region. Set that, or unset the token."
        )
    if own.aws_region and len(token) < _MIN_TOKEN:
        raise SettingsError(
            "With proxy.aws_region, any caller would act as the proxy. "
            f"Set MOOCSEARCH_PROXY_TOKEN to a secret of {_MIN_TOKEN} characters or more, and give it to the site."
        )
    start_logging()
    if assignment:
        from moocsearch.proxy_worker import work

        work(assignment, located, settings, urls, profile, token, shadow=shadow)
        return
    options = {"--upstream": upstream, "--site": site, "--rerank-url": rerank_url, "--home": located.path}
    command = [sys.executable, "-m", "moocsearch", "proxy", *(["--shadow"] if shadow else [])]
    command += [f"{name}={value}" for name, value in options.items() if value]
    listener = listen(own)
    url = url_of(*listener.getsockname()[:2])
    if sys.stdout.isatty():  # a program that starts the proxy takes its first line to mean that it is ready
        show(f"Listening on {url}. Requests pass through unchanged while the models load.")
    raise Exit(Supervisor(command, listener).run(lambda: show(f"Serving on {url} for {urls[0]} (Ctrl+C stops)")))


def switch(
    mode: Annotated[Literal["on", "shadow", "off"], Argument(help="off passes every request through.")],
    home: HomeOption = None,
) -> None:
    """Switch the home's running proxies on, off or to shadow mode, from their next request."""
    from site_proxy.mode import write_mode

    located = Home.locate(home)
    if not located.settings_file.exists():
        raise SettingsError(f"{located.path} is no home, so no proxy would notice. Name the proxy's own with --home.")
    write_mode(located, mode)
    show(f"The proxy of {located.path} is now {'in shadow mode' if mode == 'shadow' else mode}.")


def profile(
    index: Annotated[str, Argument(metavar="URL", help="The site's index of courses.")],
    request: Annotated[Path, Option(metavar="FILE", help="One of the site's searches, or its body, as JSON.")],
    text: Annotated[str, Option(help="What the learner typed for that search.")] = "",
    home: HomeOption = None,
) -> None:
    """Print a draft profile for a site that has no built-in one."""
    from es_plugin.site.drafting import draft_profile
    from es_plugin.site.index import is_meilisearch, open_site_index
    from feedback_loop.replay import read_records
    from indexer.sources.names import recognise

    records = read_records(request)
    site = open_site_index(index, load_settings(Home.locate(home)).site, None)
    bodies = [record.get("body") or record.get("ndjson") or record for record in records]
    for line in draft_profile(
        site.name, site.field_paths(), None if is_meilisearch(index) else bodies, text, recognise
    ).splitlines():
        show(line)


def site_of(settings: Settings, upstream: str | None, site: str | None) -> tuple[tuple[str, ...], "Profile"]:
    """The cluster and the profile, which are those that the home was indexed with unless others are named."""
    from es_plugin.site.index import engine_url, is_url
    from es_plugin.site.profile import load_profile

    indexed = [engine_url(path) for path in settings.source.paths if is_url(path)]
    if not (urls := upstream.split(",") if upstream else indexed):
        raise SettingsError("The site's cluster is not known. Give its URL with --upstream.")
    if any("@" in url for url in urls):
        raise SettingsError("The upstream URL holds a login. Leave it out: each caller's own login is forwarded.")
    if not (name := site or settings.site.profile):
        raise SettingsError("The kind of site is not known. Give --site a profile; `moocsearch profile` drafts one.")
    return node_urls(urls, "upstream"), load_profile(name)

"""`proxy`, `switch` and `profile`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from moocsearch.commands.options import HomeOption, HostOption, PortOption, RerankOption, SiteOption, UpstreamOption
from moocsearch.commands.terminal import show
from moocsearch.logs import start_logging
from search_core.errors import SettingsError
from search_core.home import Home
from search_core.settings import Access, Settings, load_settings, node_urls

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
    """Stand between a site and its cluster, and improve its learners' searches."""
    from es_plugin.cluster.credentials import Credentials
    from feedback_loop.events.recorder import Recorder
    from http_serving.server import listen, run, share_one_heap
    from moocsearch.following import follow
    from site_proxy.app import ProxyApp
    from site_proxy.gateway import Gateway
    from site_proxy.upstream import Upstream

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
    listener = listen(own)  # the site's requests wait here while the models load, and none is refused
    start_logging()
    share_one_heap()
    identity = Credentials(Access(aws_region=own.aws_region)) if own.aws_region else None
    cluster = Upstream(urls, settings.site.ca_file, own.upstream_timeout, own.threads, identity)
    recorder = Recorder(located, settings).start()
    gateway = Gateway(located, settings, profile, cluster, shadow=shadow, record=recorder.searched)
    follow(located, gateway, own.follow_seconds)
    run(
        ProxyApp(gateway, cluster, token),
        own,
        listener,
        lambda url: show(f"Serving on {url} for {urls[0]} (Ctrl+C stops)"),
    )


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
    from es_plugin.site.index import SiteIndex
    from feedback_loop.replay import read_records
    from indexer.sources.names import field_of

    records = read_records(request)
    site = SiteIndex(index, load_settings(Home.locate(home)).site, None)
    bodies = [record.get("body") or record.get("ndjson") or record for record in records]
    for line in draft_profile(site.name, site.mapping(), bodies, text, field_of).splitlines():
        show(line)


def site_of(settings: Settings, upstream: str | None, site: str | None) -> tuple[tuple[str, ...], "Profile"]:
    """The cluster and the profile, which are those that the home was indexed with unless others are named."""
    from es_plugin.site.index import is_url
    from es_plugin.site.profile import load_profile

    indexed = [path.rstrip("/").rpartition("/")[0] for path in settings.source.paths if is_url(path)]
    if not (urls := upstream.split(",") if upstream else indexed):
        raise SettingsError("The site's cluster is not known. Give its URL with --upstream.")
    if any("@" in url for url in urls):
        raise SettingsError("The upstream URL holds a login. Leave it out: each caller's own login is forwarded.")
    if not (name := site or settings.site.profile):
        raise SettingsError("The kind of site is not known. Give --site a profile; `moocsearch profile` drafts one.")
    return node_urls(urls, "upstream"), load_profile(name)

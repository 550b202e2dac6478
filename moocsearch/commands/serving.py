"""`serve` and `demo`."""

import logging
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from moocsearch.commands.indexing import index
from moocsearch.commands.options import HomeOption, HostOption, PortOption
from moocsearch.commands.terminal import show
from search_core.errors import SettingsError
from search_core.home import Home
from search_core.sample import SAMPLE_FILE
from search_core.settings import Server, Settings, load_settings


def serve(port: PortOption = None, host: HostOption = None, home: HomeOption = None) -> None:
    """Serve the search pages and the JSON API."""
    located = Home.locate(home)
    settings = _settings(located, host, port)
    if settings.site.profile:
        from es_plugin.site.profile import load_profile

        if not load_profile(settings.site.profile).public:
            raise SettingsError(
                "This home may hold courses that only some of the site's users may see, and `serve` would show them "
                "to all. Use `moocsearch proxy`, or index with a profile whose `courses` are all public."
            )
    _serve(located, settings)


def demo(
    port: PortOption = None,
    host: HostOption = None,
    home: Annotated[
        Path, Option(envvar="MOOCSEARCH_HOME", metavar="DIR", help="The folder for the demo's bundles.")
    ] = Path("moocsearch-demo"),
) -> None:
    """Index a sample of invented courses, and serve it."""
    from moocsearch.web.server import listen

    located = Home.locate(home)
    settings = _settings(located, host, port)
    if any(Path(path).name != SAMPLE_FILE.name for path in settings.source.paths):
        raise SettingsError(f"{located.path} holds your own catalogue. Give the demo another --home.")
    if settings.server.title == Server().title:
        settings = replace(settings, server=replace(settings.server, title="Demo: invented courses"))
    listen(settings.server).close()  # a taken port should show before the slow part
    index([str(SAMPLE_FILE)], home=home)
    _serve(located, settings)


def _settings(home: Home, host: str | None, port: int | None) -> Settings:
    settings = load_settings(home)
    server = settings.server
    return replace(
        settings, server=replace(server, host=host or server.host, port=server.port if port is None else port)
    )


def _serve(home: Home, settings: Settings) -> None:
    from moocsearch.web.app import create_app
    from moocsearch.web.server import listen, run, share_one_heap
    from query_rewriter.live import LiveSearcher

    share_one_heap()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    app = create_app(LiveSearcher(home, settings, warm=True), settings.server)
    run(app, settings.server, listen(settings.server), lambda url: show(f"Serving on {url} (Ctrl+C stops)"))

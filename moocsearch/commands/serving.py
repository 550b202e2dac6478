"""`serve`, `demo` and `rerank-server`."""

import os
import secrets
import threading
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from moocsearch.commands.indexing import index
from moocsearch.commands.options import HomeOption, HostOption, PortOption, RerankOption
from moocsearch.commands.terminal import complain, show
from moocsearch.logs import start_logging
from search_core.errors import SettingsError
from search_core.home import Home
from search_core.sample import SAMPLE_FILE
from search_core.settings import Server, Settings, load_settings


def serve(
    search: Annotated[bool, Option(help="Without it, only events and the console are served.")] = True,
    port: PortOption = None,
    host: HostOption = None,
    rerank_url: RerankOption = None,
    home: HomeOption = None,
) -> None:
    """Serve the search pages, the JSON API and the operator's console."""
    located = Home.locate(home)
    located.await_first_bundle(complain)  # whose run also writes the settings
    settings = _settings(located, host, port, rerank_url)
    if search and settings.site.profile:
        from es_plugin.site.profile import load_profile
        from search_service.public import NOT_PUBLIC

        if not load_profile(settings.site.profile).public:
            raise SettingsError(NOT_PUBLIC)
    _serve(located, settings, public=search)


def demo(
    port: PortOption = None,
    host: HostOption = None,
    home: Annotated[
        Path, Option(envvar="MOOCSEARCH_HOME", metavar="DIR", help="The folder for the demo's bundles.")
    ] = Path("moocsearch-demo"),
) -> None:
    """Index a sample of invented courses, and serve it."""
    from http_serving.server import listen, url_of
    from moocsearch.web.console.access import TOKEN_VARIABLE, console_token

    own_token = console_token()
    located = Home.locate(home)
    settings = _settings(located, host, port)
    if any(Path(path).name != SAMPLE_FILE.name for path in settings.source.paths):
        raise SettingsError(f"{located.path} holds your own catalogue. Give the demo another --home.")
    if settings.server.title == Server().title:
        settings = replace(settings, server=replace(settings.server, title="Demo: invented courses"))
    listen(settings.server).close()  # a taken port should show before the slow part
    index([str(SAMPLE_FILE)], home=home)
    with listen(settings.server) as listener:  # the console's URL needs the port that 0 stands for
        host, port = listener.getsockname()[:2]
    os.environ[TOKEN_VARIABLE] = token = own_token or secrets.token_urlsafe(16)
    url = f"{url_of(host, port)}{settings.server.url_prefix.rstrip('/')}/console"
    show(f"Console on {url} with " + (f"your {TOKEN_VARIABLE}" if own_token else f"the token {token}"))
    _serve(located, replace(settings, server=settings.server.at(host, port)))


def rerank_server(
    model: Annotated[
        str | None, Option(metavar="NAME", help="A cross-encoder's hub name or folder.", show_default="the home's")
    ] = None,
    port: PortOption = None,
    host: HostOption = None,
    home: HomeOption = None,
) -> None:
    """Serve the relevance model in the shapes of TEI and Cohere, on a GPU if there is one."""
    from http_serving.server import listen, run, share_one_heap
    from rerank_server.app import create_app
    from rerank_server.client import TOKEN_VARIABLE
    from rerank_server.service import Service
    from search_core.inference.device import choose_device

    located = Home.locate(home)
    settings = load_settings(located)
    own = settings.rerank.at(host, port)
    listen(own).close()  # a taken port should show before the slow part
    start_logging()
    share_one_heap()
    service = Service(located, settings, choose_device(settings.models.device), model or "")
    service.follow()
    what = f"{service.loaded.card.name} on {service.device}"
    app = create_app(service, own, os.environ.get(TOKEN_VARIABLE, ""))
    run(app, own, listen(own), lambda url: show(f"Serving on {url} with {what} (Ctrl+C stops)"))


def _settings(home: Home, host: str | None, port: int | None, rerank_url: str | None = None) -> Settings:
    settings = load_settings(home, rerank_url=rerank_url)
    return replace(settings, server=settings.server.at(host, port))


def _serve(home: Home, settings: Settings, *, public: bool = True) -> None:
    from feedback_loop.events.recorder import Recorder
    from feedback_loop.experiments.watching import watch
    from http_serving.server import listen, run, share_one_heap
    from moocsearch.web.app import create_app
    from search_service.live import LiveSearcher

    start_logging()
    share_one_heap()
    live = LiveSearcher(home, settings, warm=True)
    recorder = Recorder(home, settings).start()
    app = create_app(live, recorder, public=public)
    threading.Thread(target=watch, args=(home, recorder.log, live.current), daemon=True).start()
    run(app, settings.server, listen(settings.server), lambda url: show(f"Serving on {url} (Ctrl+C stops)"))

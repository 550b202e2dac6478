"""Fills a cluster, and runs a proxy in this process."""

import http.client
import json
import re
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from es_plugin.site.profile import load_profile
from http_serving.server import HttpServer, listen
from search_core.home import Home
from search_core.settings import load_settings
from site_proxy.app import ProxyApp
from site_proxy.gateway import HEADER
from site_proxy.opening import open_gateway
from site_proxy.upstream import Upstream
from tests.site_proxy.platforms import COURSES, PLATFORMS


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def ids(self):
        return [hit["_id"] for hit in self.json["hits"]["hits"]]

    @property
    def total(self):
        return self.json["hits"]["total"]["value"]

    @property
    def label(self):
        return self.headers.get(HEADER, "")

    @property
    def rewritten(self):
        return self.label.startswith("query_id=")

    @property
    def timeless(self):
        return self.status, re.sub(rb'"took":\d+', b"", self.content)


def call(url, target, body=None, method="POST", headers=None):
    """Sends the target as it is written. A list goes as lines of JSON."""
    if isinstance(body, dict | list):
        body = "".join(json.dumps(line) + "\n" for line in (body if isinstance(body, list) else [body])).encode()
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        connection.request(method, target, body, {"Content-Type": "application/json", **(headers or {})})
        reply = connection.getresponse()
        return Answer(reply.status, reply.headers, reply.read())


def fill(cluster, index, profile, courses=COURSES, alias=None):
    platform = PLATFORMS[profile]
    call(cluster, f"/{index}", method="DELETE")
    definition = {"mappings": {"properties": platform.properties}, "aliases": {alias: {}} if alias else {}}
    assert call(cluster, f"/{index}", definition, "PUT").status == 200
    lines = [line for one in courses for line in ({"index": {"_id": one.id}}, platform.document(one))]
    assert not call(cluster, f"/{index}/_bulk?refresh=true", lines).json["errors"]


@dataclass(frozen=True)
class Site:
    cluster: str
    index: str
    home: Path
    proxy: str

    def search(self, body, parameters=""):
        return call(self.proxy, f"/{self.index}/_search{parameters}", body)

    def direct(self, body, parameters=""):
        return call(self.cluster, f"/{self.index}/_search{parameters}", body)


@contextmanager
def proxying(folder, *urls, profile="openedx", identity=None, token="", loaded=True, shadow=False, record=id, **proxy):
    """Gives the proxy's URL and its gateway. The deadline is long, so that a busy machine changes no result."""
    home = Home.locate(folder)
    settings = load_settings(home)
    settings = replace(settings, proxy=replace(settings.proxy, **{"port": 0, "deadline": 60, "threads": 2} | proxy))
    upstream = Upstream(urls, "", 120, identity)
    gateway = open_gateway(home, settings, load_profile(profile), upstream, shadow=shadow, record=record)
    if loaded:
        gateway.catalogue.load()
    with running(ProxyApp(gateway, token), settings.proxy, upstream) as url:
        yield url, gateway


@contextmanager
def running(app, settings, lifespan=None):
    """Gives the URL of the application, on our server in this process."""
    listener = listen(settings)
    url, server = f"http://127.0.0.1:{listener.getsockname()[1]}", HttpServer(app, settings, listener, lifespan)
    thread = threading.Thread(target=server.serve, daemon=True)
    thread.start()
    try:
        yield url
    finally:
        server.stop()
        server.stop()
        thread.join()

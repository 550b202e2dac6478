"""Runs real applications against an engine, directly and through `moocsearch proxy`, for tests and benchmarks."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import urllib3

from tests.applications.environments import python_of

#: Starts the name of each index, so that an engine can be shared with other tests.
PREFIX = "campus"
MOOCSEARCH = (sys.executable, "-m", "moocsearch")
#: Richie's states, best first, as days from today: enrolment opens and closes, and the run starts and ends.
STATES = {
    "open": (-60, 30, -30, 60),
    "upcoming": (-60, 30, 20, 60),
    "archived, open": (-90, 30, -60, -30),
    "announced": (10, 30, 20, 60),
    "upcoming, closed": (-60, -10, 20, 60),
    "running, closed": (-60, -10, -30, 60),
    "archived": (-400, -330, -360, -300),
}


@dataclass(frozen=True)
class Listing:
    """A course as a site's staff would enter it."""

    id: str
    title: str
    description: str
    org: str
    code: str = ""
    state: str = "open"
    listed: bool = True

    def entry(self):
        days = zip(("enrollment_start", "enrollment_end", "start", "end"), STATES[self.state], strict=True)
        return asdict(self) | {"days": dict(days)}


@dataclass(frozen=True)
class Results:
    #: The ids of the listings.
    ids: list[str]
    total: int
    #: The count beside each organisation's name, where it is not 0.
    orgs: dict[str, int]


class Refused(Exception):
    """The application answered a search with an error."""


@dataclass(frozen=True)
class Engine:
    url: str
    #: Only Meilisearch has one.
    key: str = ""

    @classmethod
    def on_meilisearch(cls, server):
        """With a key such as Tutor makes, which reaches only the site's own indices."""
        rights = {"actions": ["*"], "indexes": [f"{PREFIX}_*"], "expiresAt": None}
        master = {"Authorization": f"Bearer {server.key}"}
        return cls(server.url, urllib3.request("POST", f"{server.url}/keys", json=rights, headers=master).json()["key"])


@dataclass(frozen=True)
class Application:
    process: subprocess.Popen
    #: From the application's own id of a course to its listing's. All the processes of a site share it.
    listed_as: dict[str, str] = field(default_factory=dict)

    def call(self, function, *arguments):
        print(json.dumps([function, arguments]), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or '{"error": "the application has ended"}')
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["value"]

    def reply(self, function, *arguments):
        status, reply = self.call(function, *arguments)
        if status != 200:
            raise Refused(f"{arguments}: {status} {reply}")
        return reply

    def write(self, function, listings):
        keys = self.call(function, [listing.entry() for listing in listings])
        self.listed_as.update(zip(keys, (listing.id for listing in listings), strict=True))

    def key_of(self, listing_id):
        return next(key for key, value in reversed(self.listed_as.items()) if value == listing_id)

    def publish(self, *listings):
        self.write("publish", listings)

    def withdraw(self, listing_id):
        self.call("withdraw", self.key_of(listing_id))


class Richie(Application):
    environment, program, profile = "richie", "richie_site.py", "richie"

    @staticmethod
    def source(engine):
        return f"{engine.url}/{PREFIX}_courses"

    def install(self, listings, pages=True):
        self.write("install" if pages else "index_without_pages", listings)

    def rebuild(self, _listings):
        """Richie reads them from its database."""
        self.call("rebuild")

    def restore(self, listing):
        self.call("restore", self.key_of(listing.id))

    def search(self, text, size=10, page=0, org=None, facets=False, **parameters):
        """Richie's facets take most of a search's time, so they are asked for only when wanted."""
        parameters |= {"query": text, "limit": size, "offset": page * size} | ({} if facets else {"scope": "objects"})
        if org:
            known = self.reply("get", "organizations/", {"limit": 100})["objects"]
            parameters["organizations"] = next(one["id"] for one in known if one["title"] == org)
        reply = self.reply("get", "courses/", parameters)
        facet = reply["filters"]["organizations"]["values"] if "filters" in reply else []
        return Results(
            [self.listed_as[course["id"]] for course in reply["objects"]],
            reply["meta"]["total_count"],
            {value["human_name"]: value["count"] for value in facet if value["count"]},
        )


class EdxSearch(Application):
    environment, program, profile = "edx-search", "edx_site.py", "openedx"

    @staticmethod
    def source(engine):
        return f"{engine.url}/{'indexes/' if engine.key else ''}{PREFIX}_course_info"

    def install(self, listings):
        self.write("rebuild", listings)

    rebuild = install

    def restore(self, listing):
        self.publish(listing)

    def search(self, text, size=10, page=0, org=None, facets=True, view="course_discovery"):
        """Its views always count the facets."""
        form = {"search_string": text, "page_size": size, "page_index": page} | ({"org": org} if org else {})
        reply = self.reply("search", view, form)
        ids = [self.listed_as[hit["data"]["id"]] for hit in reply["results"]]
        return Results(ids, reply["total"], reply["aggs"].get("org", {}).get("terms", {}) if facets else {})


#: Each application with its engine. Richie needs scripts and stemmers, which the local Elasticsearch builds lack.
SITES = {
    "richie": (Richie, "opensearch-2-minimal"),
    "edx-elasticsearch": (EdxSearch, "elasticsearch-7"),
    "edx-meilisearch": (EdxSearch, "meilisearch"),
}


@dataclass(frozen=True)
class Site:
    """Two processes of one application, with the same data and settings but for the engine's address."""

    direct: Application
    proxied: Application
    home: Path
    proxy_url: str

    def switch(self, mode):
        subprocess.run([*MOOCSEARCH, "switch", mode, "--home", self.home], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def site(kind, engine, folder, home, listings, **install):
    """Fills the application's index, copies it into the home, and starts a proxy.

    The copy does not follow the site, and the deadline is long, so that a busy machine changes no result.
    """
    login = os.environ | ({"MOOCSEARCH_SITE_API_KEY": engine.key} if engine.key else {})
    with ExitStack() as running:
        direct = kind(running.enter_context(_program(kind, engine, folder)))
        direct.install(listings, **install)
        home.mkdir(parents=True, exist_ok=True)
        (home / "moocsearch.toml").write_text("[proxy]\nfollow_seconds = 0\ndeadline = 60\n")
        index = [*MOOCSEARCH, "index", kind.source(engine), "--site", kind.profile, "--home", home]
        subprocess.run(index, check=True, env=login, stdout=subprocess.DEVNULL)
        url = running.enter_context(_proxy(home, login))
        proxied = kind(running.enter_context(_program(kind, Engine(url, engine.key), folder)), direct.listed_as)
        _wait_until_ready(url)
        yield Site(direct, proxied, home, url)


@contextmanager
def _started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def _program(kind, engine, folder):
    # -E keeps this checkout, and the libraries beside it, out of the application's path.
    command = [python_of(kind.environment), "-E", Path(__file__).with_name("programs") / kind.program]
    environment = {"ENGINE_URL": engine.url, "ENGINE_KEY": engine.key, "INDEX_PREFIX": PREFIX}
    return _started(command, stdin=subprocess.PIPE, cwd=folder, env=environment)


@contextmanager
def _proxy(home, environment):
    with _started([*MOOCSEARCH, "proxy", "--port", "0", "--home", home], env=environment) as process:
        url = next((found[1] for line in process.stdout if (found := re.match(r"Serving on (\S+)", line))), None)
        if not url:
            raise RuntimeError("the proxy ended before it listened")
        yield url


def _wait_until_ready(url):
    deadline = time.monotonic() + 300
    while (health := urllib3.request("GET", f"{url}/_moocsearch/healthz", timeout=300).json())["status"] != "ok":
        if time.monotonic() > deadline:
            raise RuntimeError(f"the proxy is not ready: {health}")
        time.sleep(0.2)

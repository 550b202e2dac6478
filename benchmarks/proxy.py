"""The proxy's added time, with a real catalogue in indices shaped as Open edX's and Richie's."""

import argparse
import http.client
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.served import indexed, learner_queries, milliseconds, served, summary
from es_plugin.cluster.bulk import apply_all
from es_plugin.cluster.connection import Connection
from es_plugin.local.node import Node
from search_core.bundle import Bundle
from search_core.course import Course
from search_core.home import Home
from search_core.settings import Proxy, Settings, Site, remembering

BLOCK = 25
JSON = {"Content-Type": "application/json"}


def openedx_document(course: Course) -> dict:
    content = {"display_name": course.title, "overview": course.description, "number": course.code}
    own = {"number": course.code, "org": list(course.org), "language": "en", "modes": ["audit"]}
    return own | {"content": content, "enrollment_start": "2020-01-01T00:00:00+00:00", "catalog_visibility": "both"}


def load(cluster: Connection, index: str, mapping: Path, documents: dict[str, dict]) -> None:
    definition = {key: value for key, value in json.loads(mapping.read_text()).items() if key != "aliases"}
    cluster.call("indices.create", index=index, body=definition)
    actions = ({"_id": key, "_source": document} for key, document in documents.items())
    apply_all(cluster, index, actions, "did not take every course ({}).")
    cluster.call("indices.refresh", index=index)


def asker(connection: http.client.HTTPConnection, request: dict, path: str, *, rewritten: bool = False) -> Callable:
    """Sends a site's recorded request with another text in it."""
    body = json.dumps(request["body"])

    def ask(text: str) -> bytes:
        # Sites drop or escape the characters of the query syntax, each in its own way.
        text = "".join(letter for letter in text if letter not in '=><!(){}[]^"~*:\\/&|?')
        connection.request(
            "POST", path, body.replace(json.dumps(request["typed_text"]), json.dumps(text)).encode(), JSON
        )
        response = connection.getresponse()
        content = response.read()
        if rewritten and "reason=" in response.getheader("X-Moocsearch", ""):
            raise RuntimeError(f"{text!r} fell back: {response.getheader('X-Moocsearch')}")
        return content

    return ask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds queries/")
    parser.add_argument(
        "sites", type=Path, help="a folder that holds edx-search/ and richie/, with mappings and requests"
    )
    parser.add_argument("--home", type=Path, required=True, help="a home with the courses indexed; it is not changed")
    parser.add_argument("--queries", type=int, default=150)
    arguments = parser.parse_args()
    home, sites = Home.locate(arguments.home), arguments.sites
    courses = list(Bundle.current(home).courses)
    edx = json.loads((sites / "edx-search/request_1_discovery_page2.json").read_text())
    richie = json.loads((sites / "richie/request_1_search_with_facets.json").read_text())
    richie_course = json.loads((sites / "richie/docs.json").read_text())[0]["_source"]

    def richie_document(course: Course) -> dict:
        texts = {"title": {"en": course.title}, "description": {"en": course.description}, "code": course.code}
        return {key: value for key, value in richie_course.items() if key not in ("complete", "introduction")} | texts

    with ExitStack() as stack:
        node = Node("opensearch-3", Path(stack.enter_context(tempfile.TemporaryDirectory())), heap="2g")
        stack.enter_context(node.running())
        cluster = Connection([node.url], Site())
        cluster.call("cluster.health", wait_for_status="yellow")
        for name, script in json.loads((sites / "richie/stored_scripts_standins.json").read_text()).items():
            cluster.call("put_script", id=name, body=script)
        load(cluster, "course_info", sites / "edx-search/mapping.json", {c.id: openedx_document(c) for c in courses})
        load(cluster, "richie_courses", sites / "richie/mapping.json", {c.id: richie_document(c) for c in courses})
        proxies = {}
        for profile, index in (("openedx", "course_info"), ("richie", "richie_courses")):
            own = shutil.copytree(home.path, Path(stack.enter_context(tempfile.TemporaryDirectory())) / "home")
            with remembering(Home(own), Settings(), Settings(proxy=Proxy(follow_seconds=0, deadline=10))):
                print(f"{profile}: {indexed(own, f'{node.url}/{index}', '--site', profile)[1]}", flush=True)
            proxies[profile] = stack.enter_context(served(own, "proxy"))
        api, direct = stack.enter_context(served(home.path)), http.client.HTTPConnection("127.0.0.1", node.port)
        for server in proxies.values():
            server.connection.close()  # a server drops a connection that has long been idle

        page = "/course_info/_search?size=20"
        turns = {
            "our API": api.search,
            "Open edX, direct": asker(direct, edx, page),
            "Open edX, rewritten": asker(proxies["openedx"].connection, edx, page, rewritten=True),
            "Richie, direct": asker(direct, richie, richie["path"]),
            "Richie, rewritten": asker(proxies["richie"].connection, richie, richie["path"], rewritten=True),
        }
        texts = learner_queries(arguments.data)
        warm_up, texts = texts[arguments.queries :], texts[: arguments.queries]
        for name, ask in turns.items():
            milliseconds(ask, warm_up[:BLOCK] if "Richie" in name else warm_up * 2)
        for server in (*proxies.values(), api):
            server.connection.close()
        times = defaultdict(list)
        for start in range(0, len(texts), BLOCK):
            for name, ask in turns.items():
                times[name] += milliseconds(ask, texts[start : start + BLOCK][: 10 if "Richie" in name else BLOCK])
        for name, taken in times.items():
            print(f"{name:<23}{summary(taken)}, {np.median(taken) / np.median(times['our API']):.2f} x our API")


if __name__ == "__main__":
    main()

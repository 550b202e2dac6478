"""Times searches through HTTP with and without a search key, and a new tenant's first search.

The tenants are simulated: each is the courses of some providers.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

import moocsearch
from benchmarks.served import Served, learner_queries, served, summary
from search_core.bundle import Bundle
from search_core.home import Home

NO_KEY = "no key"


def timed(server: Served, text: str, key: str) -> float:
    """In milliseconds."""
    started, headers = time.perf_counter(), {"Authorization": f"Bearer {key}"} if key else {}
    server.connection.request("GET", f"/api/search?{urlencode({'q': text})}", headers=headers)
    reply = server.connection.getresponse().read()
    if b'"degraded":[]' not in reply[-100:]:
        raise RuntimeError(f"{text!r} was not answered in full: {reply[-200:]!r}")
    return (time.perf_counter() - started) * 1000


def uncached_copy(source: Home, folder: Path) -> Path:
    """The served bundle alone, in a home that may get a secret and that remembers no reply."""
    version = source.state().current
    shutil.copytree(source.bundle_folder(version), Home(folder).bundle_folder(version))
    shutil.copy(source.state_file, folder)
    Home(folder).settings_file.write_text("[search]\ncache_hits = 0\n")
    return folder


def compare(server: Served, keys: dict[str, str], texts: list[str]) -> None:
    """The first to search for a text fills caches for the rest, so each key is timed on texts that all have seen."""
    times: dict[str, list[float]] = {name: [] for name in keys}
    for key in keys.values():
        for text in texts:
            timed(server, text, key)
    chance = np.random.default_rng(0)
    jobs = [(name, text) for name in keys for text in texts] * 3
    for at in chance.permutation(len(jobs)):
        name, text = jobs[at]
        times[name].append(timed(server, text, keys[name]))
    for name, own in times.items():
        print(f"{name:32} {summary(own)}, {np.median(own) / np.median(times[NO_KEY]) - 1:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with queries/mooc_learner_queries.txt")
    parser.add_argument("--home", help="an indexed home, of which a copy is served on the embedded engine")
    parser.add_argument("--queries", type=int, default=400)
    parser.add_argument("--tenants", type=int, default=300)
    arguments = parser.parse_args()
    texts = learner_queries(arguments.data)

    with tempfile.TemporaryDirectory() as folder:
        home = uncached_copy(Home.locate(arguments.home), Path(folder))
        columns, mint = Bundle.current(Home(home)).columns, moocsearch.keys(home).mint
        sizes = np.bincount(columns.values_of("org", np.arange(len(columns.ids)))[0])
        order = np.argsort(-sizes, kind="stable").tolist()
        orgs = [f"org:{columns.labels['org'][at]}" for at in order]
        small = min(20, len(orgs) - 1)
        keys = {
            NO_KEY: "",
            "key with no filter": mint("all"),
            f"key that hides {sizes[order[small]]:,} courses": mint([f"-{orgs[small]}"]),
            f"key that shows {sizes[order[0]]:,} courses": mint([orgs[0]]),
            f"key that shows {sizes[order[small]]:,} courses": mint([orgs[small]]),
        }
        with served(home) as server:
            compare(server, keys, texts[: arguments.queries])
            print(f"Before new tenants: {server.report()}")
            for name, sign in (("of one provider", ""), ("of all but one", "-")):
                new = [mint([f"{sign}{org}"]) for org in orgs[small + 1 :][: arguments.tenants]]
                firsts = [timed(server, text, key) for key, text in zip(new, texts, strict=False)]
                print(f"First search, tenant {name}: {summary(firsts)}; {server.report()}")


if __name__ == "__main__":
    main()

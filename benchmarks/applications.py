"""What the proxy does to relevance behind real Richie and real edx-search, on a real catalogue.

The catalogue is every course that has a grade, and then others drawn at random. Richie's courses are given states at
random. Its index is filled with documents in its indexer's shape, without CMS pages, and its real API view is asked.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import ir_measures
import numpy as np

from es_plugin.local.node import Meilisearch, Node
from feedback_loop.judgements import Judgements, read_judgements
from tests.applications.sites import SITES, STATES, Engine, Listing, Refused, Richie, Site, site

#: The percentage of Richie's courses in each of STATES.
STATE_SHARES = (40, 10, 10, 10, 5, 5, 20)
LOSS = 0.1


def catalogue(file: Path, judged: set[str], least: int) -> list[Listing]:
    rows = [json.loads(line) for line in file.read_text("utf-8").split("\n") if line]
    others = [row for row in rows if row["id"] not in judged]
    rows = [row for row in rows if row["id"] in judged]
    rows += random.Random(0).sample(others, min(len(others), max(0, least - len(rows))))
    # An engine breaks ties by the order of indexing, and the file is in order of platform.
    random.Random(0).shuffle(rows)
    return [Listing(row["id"], row["title"], row["description"], row["org"] or "None", row["code"]) for row in rows]


def in_mixed_states(listings: list[Listing]) -> list[Listing]:
    states = random.Random(1).choices(list(STATES), STATE_SHARES, k=len(listings))
    return [replace(listing, state=state) for listing, state in zip(listings, states, strict=True)]


@contextmanager
def running(build: str) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory() as folder:
        server = Meilisearch(Path(folder)) if build == "meilisearch" else Node(build, Path(folder))
        with server.running():
            yield Engine.on_meilisearch(server) if isinstance(server, Meilisearch) else Engine(server.url)


def first_ten(started: Site, texts: dict[str, str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Without the proxy and with it. A text that the application refuses by itself finds nothing either way."""
    own, ours = {}, {}
    for key, text in texts.items():
        try:
            own[key] = started.direct.search(text).ids
        except Refused:
            own[key] = ours[key] = []
        else:
            ours[key] = started.proxied.search(text).ids
    return own, ours


def ndcg(rankings: dict[str, list[str]], judgements: Judgements) -> np.ndarray:
    run = {key: {course: -float(rank) for rank, course in enumerate(hits)} for key, hits in rankings.items() if hits}
    found = {one.query_id: one.value for one in ir_measures.iter_calc([ir_measures.nDCG @ 10], judgements.grades, run)}
    return np.array([found.get(key, 0.0) for key in rankings])


def judged_share(rankings: dict[str, list[str]], judgements: Judgements) -> float:
    return np.mean([course in judgements.grades[key] for key, hits in rankings.items() for course in hits])


def report_relevance(started: Site, listings: dict[str, Listing], field: str, judgements: Judgements) -> None:
    own, ours = first_ten(started, judgements.queries)
    before, after = ndcg(own, judgements), ndcg(ours, judgements)
    losers = [at for at in np.argsort(after - before) if before[at] - after[at] > LOSS]
    print(
        f"  {field}: nDCG@10 {before.mean():.3f} off, {after.mean():.3f} on ({(after - before).mean():+.3f}); "
        f"{len(losers)} of {len(own)} queries lose over {LOSS}; "
        f"judged {judged_share(own, judgements):.0%} off, {judged_share(ours, judgements):.0%} on"
    )
    for at in losers:
        key = list(own)[at]
        print(f"    {judgements.queries[key]!r}: {before[at]:.2f} to {after[at]:.2f}")
        for name, hits in (("off", own[key]), ("on", ours[key])):
            grades = "".join(str(judgements.grades[key].get(course, "?")) for course in hits)
            shown = "; ".join(f"{listings[course].title[:50]} ({listings[course].state})" for course in hits[:3])
            print(f"      {name:<4}grades {grades:<11}{shown}")


def report_titles(started: Site, listings: dict[str, Listing], count: int) -> None:
    sample = random.Random(2).sample(sorted(listings), min(count, len(listings)))
    own, ours = first_ten(started, {key: listings[key].title for key in sample})
    first = [key for key in sample if own[key][:1] == [key]]
    moved = [key for key in first if ours[key][:1] != [key]]
    print(
        f"  exact titles: of {len(sample)}, the site puts {len(first)} first, and {len(first) - len(moved)} of those "
        f"stay first; {sum(ours[key][:1] == [key] for key in sample)} are first through the proxy"
    )
    for key in moved:
        leaders = [f"{listings[course].title!r} ({listings[course].state})" for course in ours[key][:1]]
        print(f"    {listings[key].title!r} ({listings[key].state}) gives way to {''.join(leaders) or 'nothing'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds courses/")
    parser.add_argument("--work", type=Path, required=True, help="keeps the homes, so that a rerun embeds nothing")
    parser.add_argument("--sites", nargs="+", choices=SITES, default=list(SITES))
    parser.add_argument("--courses", type=int, default=2000, help="the least number")
    parser.add_argument("--queries", type=int, help="use only the first few, and their courses")
    parser.add_argument("--titles", type=int, default=300)
    arguments = parser.parse_args()
    data, work = arguments.data / "courses", arguments.work.resolve()

    judgements = {
        field: read_judgements(data / "queries.jsonl", data / "qrels/test.tsv", field) for field in ("text", "misspelt")
    }
    keys = list(judgements["text"].queries)[: arguments.queries]
    judged = {course for key in keys for course in judgements["text"].grades[key]}
    courses = catalogue(data / "catalogue.jsonl", judged, arguments.courses)
    print(f"{len(courses)} courses, {len(judged)} of them with a grade", flush=True)

    for name in arguments.sites:
        (kind, build), home = SITES[name], work / name
        listings, options = (in_mixed_states(courses), {"pages": False}) if kind is Richie else (courses, {})
        if not home.exists() and (earlier := next(work.glob("*/bundles"), None)):
            shutil.copytree(earlier.parent, home)  # for its vectors
        with (
            running(build) as engine,
            tempfile.TemporaryDirectory() as folder,
            site(kind, engine, Path(folder), home, listings, **options) as started,
        ):
            print(f"{name}, on {build}")
            by_id = {listing.id: listing for listing in listings}
            for field, every in judgements.items():
                queries = {key: every.queries[key] for key in keys if key in every.queries}
                report_relevance(started, by_id, field, replace(every, queries=queries))
            report_titles(started, by_id, arguments.titles)


if __name__ == "__main__":
    main()
